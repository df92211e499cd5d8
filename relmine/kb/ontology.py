"""The relations that an ontology's properties define, and the constraints on their arguments."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from relmine.data.relations import Relation, check_description, get_last_segment, match_relations
from relmine.execution.database import Database
from relmine.kb.axioms import fetch_axioms
from relmine.kb.class_reasoner import ClassReasoner
from relmine.kb.iris import get_namespace
from relmine.kb.properties import ArgumentClass, Property, build_properties
from relmine.kb.signatures import RoleConstraint
from relmine.kb.tables import TripleTables
from relmine.kb.vocabulary import Vocabulary, normalize_schema_org
from relmine.lang.language import get_language
from relmine.lang.rules import ArgumentNames

MAX_DEFAULT_RELATIONS = 50  # A larger ontology is a vocabulary to choose from.


class Ontology:
    """The declared properties of a KB. Most KBs have none."""

    def __init__(self, db: Database, raw: TripleTables, vocabulary: Vocabulary, lang: str) -> None:
        axioms = fetch_axioms(db, raw, vocabulary)
        self._vocabulary, self._reasoner = vocabulary, ClassReasoner(axioms, vocabulary)
        self._language = get_language(lang)
        self.properties = build_properties(axioms, self._reasoner, vocabulary)
        self.relation_ids = [key for key, entry in self.properties.items() if entry.is_relation]

    @property
    def is_large(self) -> bool:
        return len(self.relation_ids) > MAX_DEFAULT_RELATIONS

    def rename_predicates(self, db: Database, raw: TripleTables) -> None:
        """Give a table's relation, such as "works for", the IRI of the property that it names."""
        if not self.properties:
            return
        relations = [self.properties[key].relation for key in self.relation_ids]
        ids_by_iri = {normalize_schema_org(key): key for key in self.relation_ids}
        query = f"SELECT id FROM {raw.predicates} WHERE role = 'relations'"
        for (name,) in db.execute(query).fetchall():
            if get_namespace(name):
                iri = ids_by_iri.get(normalize_schema_org(name), name)
            else:
                matches = match_relations(name, relations)
                iri = matches[0].id if len(matches) == 1 else name
            if iri != name and name not in self.properties:
                db.execute(f"UPDATE {raw.predicates} SET id = ? WHERE id = ?", [iri, name])

    def select_default_ids(self, stated_ids: Iterable[str]) -> list[str]:
        """Return the properties to learn whatever their facts. `stated_ids` are those with facts.

        Beside facts, a property needs a domain or a range. Of equivalent or inverse properties,
        only one is selected.
        """
        if self.is_large:
            return []
        stated, selected = set(stated_ids), set[str]()

        def get_priority(key: str) -> tuple[bool, ...]:
            relation = self.describe_relation(self.properties[key].relation)
            return key not in stated, not relation.descriptions, not relation.ontology_descriptions

        for key in sorted(self.relation_ids, key=get_priority):
            entry = self.properties[key]
            is_candidate = not stated or (entry.has_signature and not entry.is_term)
            if is_candidate and (selected | stated).isdisjoint(entry.synonym_ids):
                selected.add(key)
        return sorted(selected)

    def build_relations(
        self, stated: Mapping[str, Relation], default_ids: list[str], requested_names: Sequence[str]
    ) -> dict[str, Relation]:
        """Return the `stated` relations, which have facts, then the default and requested ones."""
        ids = default_ids.copy()
        declared = [self.properties[key].relation for key in self.relation_ids]
        for name in map(self._vocabulary.expand_name, requested_names):
            if not match_relations(name, stated.values()):
                ids += [relation.id for relation in match_relations(name, declared)]
                ids += [key for key in self.relation_ids if normalize_schema_org(key) == name]
        added = {key: self.properties[key].relation for key in ids if key not in stated}
        return {key: self.describe_relation(value) for key, value in {**stated, **added}.items()}

    def describe_relation(self, relation: Relation) -> Relation:
        """Add the label and the descriptions of its property, if it has one."""
        if not (entry := self.properties.get(relation.id)):
            return relation
        head, tail = map(self._get_argument_names, (entry.domain, entry.range))
        descriptions, rewritten = [], []
        for comment in entry.comments:
            with suppress(ValueError):
                descriptions.append(check_description(" ".join(comment.split())))
            if claim := self._language.rewrite_comment(comment, head, tail):
                rewritten.append(claim)
        has_label = relation.label != get_last_segment(relation.id)
        return replace(
            relation,
            label=relation.label if has_label else entry.relation.label,
            descriptions=tuple(descriptions),
            ontology_descriptions=tuple(dict.fromkeys(rewritten)),
        )

    def list_constraints(self, relation_ids: Iterable[str]) -> list[RoleConstraint]:
        """Return the domains and ranges. An object property's range at least excludes values."""
        return [
            self._build_constraint(entry, role_index, argument_class)
            for entry in filter(None, map(self.properties.get, relation_ids))
            for role_index, argument_class in enumerate((entry.domain, entry.range))
            if not argument_class.is_text
            and (argument_class.unions or (role_index == 1 and entry.is_object_property))
        ]

    def get_range_datatypes(self, relation_ids: Iterable[str]) -> dict[str, list[str]]:
        entries = filter(None, map(self.properties.get, relation_ids))
        return {e.relation.id: list(e.range.datatypes) for e in entries if e.range.datatypes}

    def _build_constraint(
        self, entry: Property, role_index: int, argument_class: ArgumentClass
    ) -> RoleConstraint:
        types = [self._reasoner.classify_types(union) for union in argument_class.unions]
        mention_types = argument_class.mention_types
        return RoleConstraint(
            entry.relation.id,
            role_index,
            None if mention_types is None else sorted(mention_types),
            [member_types for member_types, _ in types],
            [excluded_types for _, excluded_types in types],
        )

    def _get_argument_names(self, argument_class: ArgumentClass) -> ArgumentNames:
        class_names = self._reasoner.list_names(argument_class.ancestor_ids)
        return ArgumentNames(class_names, argument_class.mention_types or ())
