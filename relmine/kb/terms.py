"""The KB's original RDF terms, saved so that the RDF output uses the same IRIs and datatypes.

Loading normalizes ids and values. `RdfTerms` stores only the terms that `kb.iris` cannot derive.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Self

import pyoxigraph as ox

from relmine.data.errors import RelmineError
from relmine.execution.database import Database, Table
from relmine.kb.id_expressions import build_canonical_id_sql
from relmine.kb.iris import (
    build_iri,
    build_literal,
    convert_date,
    expand_datatype,
    format_value,
    get_value_category,
    parse_iri,
)
from relmine.kb.tables import KbTables
from relmine.kb.triples import NODE, XSD
from relmine.lang.values import DATE, NUMBER

RDF_TERMS_FILENAME = "rdf_terms.json"

# Matches nearly all terms of a dump: blank nodes, and IRIs that `build_iri` is known to restore.
_DERIVABLE_IRI = (
    r"^(_:|urn:relmine:|http://rdf\.freebase\.com/ns/[mg]\.\w+$"
    r"|https?://(www\.wikidata|dbpedia)\.org/([^\[\]#%]|%[0-9A-F]{2})*$)"
)
_WELL_FORMED_IRI = r"^https?://[\w.-]+(/[\w./:()',~-]*)?(#[\w./:-]*)?$"


def record_iris(
    db: Database, batch: Table, source_iris: Table, expand_predicate: Callable[[str], str]
) -> None:
    """Insert the IRIs of the triples in `batch` into `source_iris`, unless they are derivable."""
    predicates = [iri for (iri,) in db.execute(f"SELECT DISTINCT p FROM {batch}").fetchall()]
    db.execute(
        f"""
        INSERT INTO {source_iris}
        SELECT DISTINCT {build_canonical_id_sql("iri")}, iri
        FROM (SELECT s AS iri FROM {batch} UNION ALL SELECT o FROM {batch} WHERE kind = {NODE})
        WHERE NOT regexp_matches(iri, ?)
              AND (contains(iri, '/rdf.freebase.com/') OR NOT regexp_matches(iri, ?))
        UNION ALL SELECT unnest(?::TEXT[]), unnest(?::TEXT[])
        """,
        [_DERIVABLE_IRI, _WELL_FORMED_IRI, [*map(expand_predicate, predicates)], predicates],
    )


@dataclass(frozen=True)
class RdfTerms:
    """The content of `RDF_TERMS_FILENAME`. A tag is a datatype IRI or a language such as "@en"."""

    iris: dict[str, str] = field(default_factory=dict)  # by entity id or relation id
    # By relation id, then by "day", "month" or "number": the most frequent datatype.
    datatypes: dict[str, dict[str, str]] = field(default_factory=dict)
    # By relation id, then by value: the lexical form and tag, if not derivable.
    literals: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    ranges: dict[str, list[str]] = field(default_factory=dict)  # declared datatypes, by relation id

    def get_iri(self, identifier: str) -> ox.NamedNode:
        return parse_iri(self.iris.get(identifier, "")) or build_iri(identifier)

    def get_literal(self, relation: str, value: str, kind: str) -> ox.Literal:
        """Return the KB's literal for `value`, or else one with the datatype of `relation`.

        A declared range takes precedence over the datatypes of the KB's literals.
        """
        ranges = self.ranges.get(relation, [])
        original = self.literals.get(relation, {}).get(value)
        if original and (not ranges or original[1] in ranges):
            return _build_tagged_literal(*original)
        conversions = [(value, name) for name in ranges]
        conversions += [(convert_date(value, name), name) for name in ranges]
        for converted, name in conversions:
            converted_kind = DATE if converted.count("-", 1) else NUMBER
            if lexical := format_value(converted, converted_kind, name, relation):
                return _build_tagged_literal(lexical, name)
        datatypes = self.datatypes.get(relation, {})
        # A number is a year if the relation has dates only.
        year_datatype = XSD + "gYear" if datatypes and NUMBER not in datatypes else None
        for datatype in (
            datatypes.get(get_value_category(value, kind)),
            *datatypes.values(),
            year_datatype,
        ):
            if datatype and (lexical := format_value(value, kind, datatype, relation)):
                return _build_tagged_literal(lexical, datatype)
        return build_literal(value, kind)

    def save(self, directory: Path) -> None:
        """Write the terms to `directory`, unless all are derivable."""
        if any(vars(self).values()):
            content = json.dumps(vars(self), ensure_ascii=False, separators=(",", ":"))
            (directory / RDF_TERMS_FILENAME).write_text(content, "utf-8")

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load from a model directory or from a run's `tables` directory."""
        try:
            return cls(**json.loads((directory / RDF_TERMS_FILENAME).read_bytes()))
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, TypeError) as error:
            raise RelmineError(f"{directory / RDF_TERMS_FILENAME} is damaged ({error}).") from error

    def select(self, entity_ids: Iterable[str], relation_ids: list[str]) -> Self:
        """Return only the terms of `entity_ids` and `relation_ids`."""
        ids = chain(entity_ids, relation_ids)
        return type(self)(
            {key: self.iris[key] for key in ids if key in self.iris},
            {key: self.datatypes[key] for key in relation_ids if key in self.datatypes},
            {key: self.literals[key] for key in relation_ids if key in self.literals},
            {key: self.ranges[key] for key in relation_ids if key in self.ranges},
        )


def fetch_rdf_terms(
    db: Database, tables: KbTables, relation_ids: list[str], ranges: Mapping[str, list[str]] = {}
) -> RdfTerms:
    """Return the terms of the loaded KB's entities, and of the relations in `relation_ids`."""
    iris = db.execute(
        f"""
        SELECT id, min(iri) FROM {tables.source_iris}
        WHERE id IN (SELECT id FROM {tables.entities} UNION ALL SELECT unnest(?::TEXT[]))
        GROUP BY id ORDER BY id
        """,
        [relation_ids],
    ).fetchall()
    terms = RdfTerms(
        {key: iri for key, iri in iris if parse_iri(iri) not in (None, build_iri(key))},
        ranges=dict(ranges),
    )
    # A derived relation (a mediator path, a subproperty, a query) uses its source's literals.
    rows = db.execute(
        f"""
        SELECT * FROM (
            SELECT facts.relation, value, kind, lexical, tag, fact_count
            FROM (SELECT relation, tail, count(*) AS fact_count FROM {tables.facts}
                  WHERE relation IN ?::TEXT[] GROUP BY ALL) AS facts
            JOIN {tables.entities} ON entity = tail AND kind <> 'entity'
            JOIN {tables.source_literals} AS literals ON value = id
            QUALIFY 1 = row_number() OVER (
                PARTITION BY facts.relation, value
                ORDER BY facts.relation <> literals.relation,
                         NOT ends_with(facts.relation, literals.relation),
                         frequency DESC, tag, lexical))
        WHERE tag IS NOT NULL ORDER BY ALL
        """,
        [relation_ids],
    ).fetchall()
    frequencies: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for relation, value, kind, _, tag, fact_count in rows:
        if not tag.startswith("@"):
            category = get_value_category(value, kind)
            frequencies[relation, category][expand_datatype(tag)] += fact_count
    for (relation, category), counts in frequencies.items():
        terms.datatypes.setdefault(relation, {})[category] = counts.most_common(1)[0][0]
    for relation, value, kind, lexical, tag, _ in rows:
        original = [lexical, expand_datatype(tag)]
        if terms.get_literal(relation, value, kind) != _build_tagged_literal(*original):
            terms.literals.setdefault(relation, {})[value] = original
    return terms


def _build_tagged_literal(lexical: str, tag: str) -> ox.Literal:
    try:
        if tag.startswith("@"):
            return ox.Literal(lexical, language=tag[1:])
        return ox.Literal(lexical, datatype=ox.NamedNode(tag))
    except ValueError:  # The lenient readers accept a malformed tag.
        return ox.Literal(lexical, datatype=ox.NamedNode(XSD + "string"))
