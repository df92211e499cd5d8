"""Loading a knowledge base into a database."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from relmine.data.progress import Progress
from relmine.data.relations import Relation
from relmine.data.settings import Settings
from relmine.execution.database import Database, count_rows, drop_tables
from relmine.kb.cleaning import clean_graph
from relmine.kb.conventions import resolve_values
from relmine.kb.declared_types import check_declared_types
from relmine.kb.entailment import Entailment, add_entailed_facts
from relmine.kb.entities import create_kb_tables
from relmine.kb.graph import build_graph, drop_graph
from relmine.kb.inputs import KbInputs, read_inputs
from relmine.kb.ontology import Ontology
from relmine.kb.ontology_notes import generate_constraint_notes
from relmine.kb.readers import list_kb_suffixes
from relmine.kb.relations import define_relations, describe_relations
from relmine.kb.signatures import (
    RoleConstraint,
    count_violations,
    remove_overridden,
    save_constraints,
)
from relmine.kb.tables import KbTables
from relmine.kb.terms import fetch_rdf_terms
from relmine.kb.triples import BadLines
from relmine.kb.vocabulary import Vocabulary
from relmine.lang.values import parse_locale
from relmine.storage.decompression import build_changed_error
from relmine.storage.discovery import find_files
from relmine.storage.files import get_file_version
from relmine.storage.paths import PathLike

if TYPE_CHECKING:
    import rdflib

type KbSource = PathLike | rdflib.Graph  # a file, a directory or an in-memory graph
type KbSources = KbSource | Iterable[KbSource]


@dataclass(frozen=True)
class KnowledgeBase:
    """A loaded KB. Its entities and facts remain in the database that was passed to `load_kb`."""

    tables: KbTables
    relations: dict[str, Relation]
    # For each relation in the settings, the KB relations that are merged into it.
    configured_relations: dict[str, list[Relation]]
    ontology: Ontology
    ontology_ids: list[str]  # the properties that are learned by default, even without facts
    constraints: list[RoleConstraint]  # the domains and ranges that the settings do not override
    vocabulary: Vocabulary
    files: list[Path]
    stats: dict[str, int]
    bad_lines: BadLines
    other_languages: dict[str, int]  # the number of skipped names, by language tag
    entailments: list[Entailment]
    file_versions: dict[Path, tuple[int, float]]  # recorded before the files were read

    def check_unchanged(self) -> None:
        """Raise if one of `files` has changed since `load_kb` started."""
        for path, version in self.file_versions.items():
            if get_file_version(path) != version:
                raise build_changed_error(path)

    def save_schema(self, db: Database, relation_ids: list[str], directory: Path) -> None:
        """Write the RDF terms, domains and ranges that the output for `relation_ids` must use."""
        constraints = [entry for entry in self.constraints if entry.relation in relation_ids]
        save_constraints(constraints, directory)
        range_ids = [entry.relation for entry in constraints if entry.role_index == 1]
        ranges = self.ontology.get_range_datatypes(range_ids)
        fetch_rdf_terms(db, self.tables, relation_ids, ranges).save(directory)

    def find_relation(self, name: str) -> Relation:
        """Return the relation whose id, prefixed name, last segment or label is `name`."""
        return self.vocabulary.find_relation(name, self.relations.values())


def load_kb(
    db: Database,
    sources: KbSources,
    settings: Settings,
    lang: str,
    strict: bool,
    progress: Progress,
    name_files: Sequence[Path] = (),
    requested_relations: Sequence[str] = (),
) -> KnowledgeBase:
    """Load `sources` into `db`, which afterwards has no new table besides the result's `tables`.

    `name_files` list entities without facts. `requested_relations` may name properties that have
    only entailed facts.
    """
    parse_locale(lang)  # Reject an unknown language before reading.
    vocabulary = Vocabulary(settings)
    source_names = (name for entry in settings.relations.values() for name in entry.sources)
    requested_names = [*requested_relations, *settings.relations, *source_names]
    inputs = _find_inputs(sources, name_files)
    file_versions = {path: get_file_version(path) for path in [*inputs.files, *name_files]}

    raw, buffer, bad_lines = read_inputs(
        db, inputs, settings.columns, vocabulary, lang, strict, progress
    )
    ontology = Ontology(db, raw, vocabulary, lang)
    ontology.rename_predicates(db, raw)
    literal_values, source_literals = resolve_values(db, raw, lang, bad_lines, buffer.paths)
    graph, text_count = build_graph(db, raw, literal_values, lang)
    drop_tables(db, raw.triples, raw.axioms, literal_values)
    properties = ontology.properties.values()
    cleaning = clean_graph(db, graph, raw.listed_ids, vocabulary, requested_names, properties)
    has_only_foreign_names = buffer.other_languages and not count_rows(db, graph.labels)
    tables = create_kb_tables(db, raw, graph, cleaning, source_literals, vocabulary)
    if has_only_foreign_names:  # Names derived from ids would hide a wrong `lang`.
        db.execute(f"DELETE FROM {tables.names}; UPDATE {tables.entities} SET name = NULL")

    stated_count = count_rows(db, tables.facts)
    entailments = add_entailed_facts(
        db, tables, graph, cleaning.tables.schema_nodes, vocabulary, requested_names
    )
    entailed_count = count_rows(db, tables.facts) - stated_count
    relations = describe_relations(db, graph, tables.facts, vocabulary)
    ontology_ids = ontology.select_default_ids(relations)
    relations = ontology.build_relations(relations, ontology_ids, requested_names)
    drop_graph(db, graph)
    drop_tables(db, raw.listed_ids, *astuple(cleaning.tables))
    check_declared_types(db, tables, settings.relations, vocabulary)
    relations, configured_relations = define_relations(
        db, tables, relations, settings.relations, vocabulary
    )
    constraints = remove_overridden(
        ontology.list_constraints(relations), relations, settings.relations, vocabulary
    )
    violation_counts = count_violations(db, tables, constraints)

    entity_rows = f"{tables.entities} WHERE kind = 'entity'"
    stats = {
        "triples": buffer.triple_count,
        "skipped": bad_lines.count,
        "skipped_files": inputs.skipped_file_count,
        "skipped_negated_facts": buffer.negated_count + cleaning.negated_count,
        "skipped_wiki_pages": cleaning.wiki_page_count,
        "skipped_triples_about_the_schema": cleaning.schema_triple_count,
        "skipped_triples_of_unlabelled_nodes": cleaning.unlabeled_triple_count,
        "housekeeping_triples": buffer.ignored_count,
        "text_values": buffer.text_count + text_count,
        "names_in_other_languages": buffer.other_languages.total(),
        "entities": count_rows(db, entity_rows),
        "named_entities": count_rows(db, f"{entity_rows} AND name IS NOT NULL"),
        "names": count_rows(db, tables.names),
        "facts": count_rows(db, tables.facts),
        "facts_implied_by_the_schema": entailed_count,
        "relations": len(relations),
    }
    if ontology.properties:
        stats |= {
            "skipped_properties": len(
                ontology.properties.keys() - ontology.relation_ids - relations.keys()
            ),
            "facts_outside_the_domain_or_range": sum(violation_counts.values()),
        }
    bad_lines.report(progress)
    for note in generate_constraint_notes(ontology, constraints, violation_counts):
        progress.note(note)
    kb = KnowledgeBase(
        tables=tables,
        relations=relations,
        configured_relations=configured_relations,
        ontology=ontology,
        ontology_ids=ontology_ids,
        constraints=constraints,
        vocabulary=vocabulary,
        files=list(file_versions),
        stats=stats,
        bad_lines=bad_lines,
        other_languages=dict(buffer.other_languages.most_common()),
        entailments=entailments,
        file_versions=file_versions,
    )
    kb.check_unchanged()
    return kb


def _find_inputs(sources: KbSources, name_files: Sequence[Path]) -> KbInputs:
    is_single = isinstance(sources, str | os.PathLike) or hasattr(sources, "triples")
    items: list[KbSource] = [sources] if is_single else list(sources)  # type: ignore[list-item, arg-type]
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    graphs = [item for item in items if not isinstance(item, str | os.PathLike)]
    files, skipped_files = find_files(paths, list_kb_suffixes())
    return KbInputs(files, graphs, name_files, len(skipped_files))
