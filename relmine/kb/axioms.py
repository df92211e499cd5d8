"""Fetching the statements that describe an ontology's properties and classes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from relmine.execution.database import Database, Table, create_table, create_view, drop_tables
from relmine.kb.tables import TripleTables
from relmine.kb.triples import OWL, RDF
from relmine.kb.vocabulary import Vocabulary

SIGNATURE_KINDS = ("domains", "ranges", "domain_alternatives", "range_alternatives")
OBJECT_PROPERTY_TYPES = [
    f"{OWL}{name}Property"
    for name in ("Object", "Symmetric", "Asymmetric", "Transitive", "InverseFunctional")
]
_PROPERTY_TYPES = [
    *OBJECT_PROPERTY_TYPES,
    *(f"{OWL}{name}Property" for name in ("Datatype", "Annotation", "Functional")),
    RDF + "Property",
]
_PROPERTY_LINKS = ("superproperties", "equivalent_properties", "inverses")
_CLASS_LINKS = ("superclasses", "equivalents", "unions", "intersections", "first", "rest")
_SYMMETRIC_KINDS = ("equivalent_properties", "inverses", "equivalents")


@dataclass
class Axioms:
    """An index of statements. A kind is a key of [axioms] or [predicates] in vocabulary.toml."""

    property_ids: list[str] = field(default_factory=list)
    instance_types: list[str] = field(default_factory=list)  # empty if there is no domain or range
    _objects: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, rows: Iterable[tuple[str, str, str]]) -> None:
        """Add (subject, kind, object) rows."""
        for subject, kind, value in rows:
            if value not in (values := self._objects[subject, kind]):
                values.append(value)

    def get_objects(self, subject: str, *kinds: str) -> list[str]:
        return [value for kind in kinds for value in self._objects.get((subject, kind), ())]

    def list_members(self, subject: str, kind: str) -> list[str]:
        """Return the items of the RDF lists that are the objects of `subject`."""
        members, visited, stack = [], set(), self.get_objects(subject, kind)
        while stack:
            if (node := stack.pop()) not in visited:
                visited.add(node)
                members += self.get_objects(node, "first")
                stack += self.get_objects(node, "rest")
        return members


def fetch_axioms(db: Database, raw: TripleTables, vocabulary: Vocabulary) -> Axioms:
    """Return the axioms of the declared properties, and of the classes that can constrain them."""
    triples = f"{raw.triples} JOIN {raw.predicates} USING (p)"
    # An OBO [Typedef] has no IRI, and defines no relation without facts.
    rows = db.execute(
        f"""
        SELECT s FROM (SELECT s FROM {triples} WHERE role = 'types' AND o IN ?::TEXT[]
                       UNION SELECT s FROM {raw.axioms} WHERE kind IN {SIGNATURE_KINDS})
        WHERE regexp_matches(s, '^(/|[a-z]+:/|urn:)') ORDER BY s
        """,
        [_PROPERTY_TYPES],
    ).fetchall()
    axioms = Axioms([property_id for (property_id,) in rows])
    if not rows:
        return axioms

    predicates = [row[0] for row in db.execute(f"SELECT id FROM {raw.predicates}").fetchall()]
    links = create_table(
        db,
        "axiom_links",
        f"""
        WITH links AS (
            FROM {raw.axioms} WHERE kind IN {_CLASS_LINKS}
            UNION ALL SELECT s, role, o FROM {triples}
                      WHERE role IN {(*_PROPERTY_LINKS, "equivalents")}
            UNION ALL SELECT s, 'superclasses', o FROM {triples} WHERE id IN ?::TEXT[])
        FROM links UNION ALL SELECT o, kind, s FROM links WHERE kind IN {_SYMMETRIC_KINDS}
        """,
        [list(filter(vocabulary.subclass_predicates.match, predicates))],
    )
    details = create_view(
        db,
        "axiom_details",
        f"""
        SELECT *, '' AS tag FROM {raw.axioms} WHERE kind NOT IN {_CLASS_LINKS}
        UNION ALL SELECT s, role, o, tag FROM {triples} WHERE role IN ('names', 'types', 'retired')
        """,
    )
    rows = _fetch_reachable(db, links, details, axioms.property_ids, _PROPERTY_LINKS)
    axioms.add(rows)
    if class_ids := [value for _, kind, value in rows if kind in SIGNATURE_KINDS]:
        query = f"SELECT DISTINCT o FROM {triples} WHERE role = 'types' ORDER BY o"
        axioms.instance_types += [row[0] for row in db.execute(query).fetchall()]
        class_ids += axioms.instance_types
        axioms.add(_fetch_reachable(db, links, details, class_ids, _CLASS_LINKS))
    db.execute(f"DROP VIEW {details}")
    drop_tables(db, links)
    return axioms


def _fetch_reachable(
    db: Database, links: Table, details: Table, ids: list[str], kinds: tuple[str, ...]
) -> list[tuple[str, str, str]]:
    """Return the statements about `ids`, and about all that they reach by links of `kinds`."""
    return db.execute(
        f"""
        WITH RECURSIVE edges AS (FROM {links} WHERE kind IN {kinds}),
        reachable AS (SELECT unnest(?::TEXT[]) AS s
                      UNION SELECT o FROM edges JOIN reachable USING (s))
        SELECT s, kind, o FROM (SELECT *, '' AS tag FROM edges UNION ALL FROM {details})
        SEMI JOIN reachable USING (s) ORDER BY s, kind, tag = '', tag, o
        """,
        [ids],
    ).fetchall()
