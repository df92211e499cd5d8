"""An ontology's properties, each with its relation, domain and range."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_

from relmine.data.mention_types import NAME_TYPES
from relmine.data.relations import Relation, get_last_segment
from relmine.kb.axioms import OBJECT_PROPERTY_TYPES, Axioms
from relmine.kb.class_reasoner import TEXT, ClassReasoner, ClassUnion, find_reachable, is_blank
from relmine.kb.triples import OWL, XSD
from relmine.kb.vocabulary import Vocabulary
from relmine.lang.identifiers import split_camel_case
from relmine.lang.values import DATE, NUMBER

# For the head and the tail, the axioms that all apply, and those of which one applies.
_ROLE_KINDS = (("domains", "domain_alternatives"), ("ranges", "range_alternatives"))


@dataclass(frozen=True)
class ArgumentClass:
    """A domain or a range: the intersection of `unions`, or any entity if that is empty."""

    unions: tuple[ClassUnion, ...]
    label: str
    # None if no class could be mapped to mention types. Empty if the classes contradict each other.
    mention_types: frozenset[str] | None
    ancestor_ids: frozenset[str]  # the classes of `unions`, and their superclasses
    datatypes: tuple[str, ...]  # the XSD datatypes for dates and numbers among `unions`

    @property
    def is_text(self) -> bool:
        return self.mention_types == frozenset({TEXT})


@dataclass(frozen=True)
class Property:
    relation: Relation
    domain: ArgumentClass
    range: ArgumentClass
    comments: list[str]
    synonym_ids: list[str]  # its equivalent and inverse properties, which have the same facts
    is_relation: bool  # false for an annotation, or a deprecated or text-valued property
    is_object_property: bool
    is_term: bool  # whether it belongs to a terminology such as OBO

    @property
    def has_signature(self) -> bool:
        return bool(self.domain.unions or self.range.unions)


def build_properties(
    axioms: Axioms, reasoner: ClassReasoner, vocabulary: Vocabulary
) -> dict[str, Property]:
    """Return the declared properties by id, except those for names, types and housekeeping."""
    return {
        key: _build_property(key, axioms, reasoner, vocabulary)
        for key in axioms.property_ids
        if vocabulary.get_role(key) == "relations"
    }


def _build_property(
    key: str, axioms: Axioms, reasoner: ClassReasoner, vocabulary: Vocabulary
) -> Property:
    types = set(axioms.get_objects(key, "types"))
    domain, range_class = (
        _build_argument_class(_list_unions(key, role_index, axioms, reasoner), reasoner)
        for role_index in range(2)
    )
    name = get_last_segment(key)
    is_symmetric = OWL + "SymmetricProperty" in types
    inverse_ids = [other for other in axioms.get_objects(key, "inverses") if not is_blank(other)]
    relation = Relation(
        key,
        next(iter(axioms.get_objects(key, "names")), split_camel_case(name)).strip() or name,
        symmetric=is_symmetric or name.lower() in vocabulary.symmetric_relations or None,
        inverse_of=min(inverse_ids, default=None),
        single_valued=OWL + "FunctionalProperty" in types or None,
        transitive=OWL + "TransitiveProperty" in types or None,
    )
    is_object_property = not types.isdisjoint(OBJECT_PROPERTY_TYPES)
    if OWL + "DatatypeProperty" in types and not is_object_property:
        has_valid_range = not {DATE, NUMBER}.isdisjoint(range_class.mention_types or ())
    else:
        has_valid_range = not range_class.is_text
    is_deprecated = bool(axioms.get_objects(key, "successors")) or (
        "true" in axioms.get_objects(key, "retired") or OWL + "DeprecatedProperty" in types
    )
    return Property(
        relation,
        domain,
        range_class,
        axioms.get_objects(key, "comments"),
        find_reachable(
            [key], lambda node: axioms.get_objects(node, "equivalent_properties", "inverses")
        )[1:],
        is_relation=has_valid_range and not (is_deprecated or OWL + "AnnotationProperty" in types),
        is_object_property=is_object_property,
        is_term=vocabulary.is_term(key),
    )


def _list_unions(
    key: str, role_index: int, axioms: Axioms, reasoner: ClassReasoner
) -> list[ClassUnion]:
    """Return a role's own constraints, and those that other properties pass on to it."""

    def list_sources(state: tuple[str, int]) -> Iterator[tuple[str, int]]:
        node, role = state
        for other in axioms.get_objects(node, "superproperties", "equivalent_properties"):
            yield other, role
        for other in axioms.get_objects(node, "inverses"):
            yield other, 1 - role
        if OWL + "SymmetricProperty" in axioms.get_objects(node, "types"):
            yield node, 1 - role

    sources = find_reachable([(key, role_index)], list_sources)
    classes = [
        value for node, role in sources for value in axioms.get_objects(node, _ROLE_KINDS[role][0])
    ]
    # schema.org's alternatives are not axioms, so the nearest list replaces the others.
    alternatives = (axioms.get_objects(node, _ROLE_KINDS[role][1]) for node, role in sources)
    union = reasoner.expand_union(next(filter(None, alternatives), ()))
    return list(dict.fromkeys(filter(None, [*reasoner.expand_intersection(classes), union])))


def _build_argument_class(unions: list[ClassUnion], reasoner: ClassReasoner) -> ArgumentClass:
    def is_subsumed(union: ClassUnion, other: ClassUnion) -> bool:
        return all(not set(other).isdisjoint(reasoner.list_ancestors(key)) for key in union)

    for union in reversed(unions.copy()):
        if any(other != union and is_subsumed(other, union) for other in unions):
            unions.remove(union)
    type_sets = []
    for union in unions:
        class_types = [reasoner.get_mention_types(key) for key in union]
        types = frozenset[str]().union(*class_types)
        # An unmapped class is ignored beside mapped ones. Beside datatypes, it allows any name.
        if types - {TEXT} and types.isdisjoint(NAME_TYPES) and not all(class_types):
            types |= set(NAME_TYPES)
        if types - {TEXT} or all(class_types):
            type_sets.append(types - {TEXT} or types)
    labels = [" or ".join(map(reasoner.get_label, union)) for union in unions]
    ancestors = [
        ancestor for union in unions for key in union for ancestor in reasoner.list_ancestors(key)
    ]
    return ArgumentClass(
        tuple(unions),
        " and ".join(f"({text})" if " or " in text and labels[1:] else text for text in labels),
        reduce(and_, type_sets) if type_sets else None,
        frozenset(key for key in ancestors if not is_blank(key)),
        tuple(
            key
            for key in dict.fromkeys(ancestors)
            if key.startswith(XSD) and TEXT not in reasoner.get_mention_types(key)
        ),
    )
