"""Reasoning about an ontology's classes: subsumption, unions, exclusion and mention types."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

from relmine.data.mention_types import NAME_TYPES
from relmine.data.relations import get_last_segment
from relmine.kb.axioms import SIGNATURE_KINDS, Axioms
from relmine.kb.iris import get_namespace
from relmine.kb.triples import RDFS
from relmine.kb.vocabulary import Vocabulary, normalize_schema_org
from relmine.lang.identifiers import normalize_identifier
from relmine.lang.language import get_language
from relmine.lang.values import DATE, NUMBER

TEXT = "text"  # the mention type of a datatype that is neither a date nor a number

type ClassUnion = tuple[str, ...]  # an argument must belong to one of these classes


def find_reachable[T](ids: Iterable[T], get_neighbors: Callable[[T], Iterable[T]]) -> list[T]:
    """Return `ids` and their transitive closure, in breadth-first order. Cycles are allowed."""
    reached = list(dict.fromkeys(ids))
    visited = set(reached)
    for node in reached:
        neighbors = [key for key in dict.fromkeys(get_neighbors(node)) if key not in visited]
        visited.update(neighbors)
        reached += neighbors
    return reached


def is_blank(node: str) -> bool:
    return node.startswith("_:")


class ClassReasoner:
    def __init__(self, axioms: Axioms, vocabulary: Vocabulary) -> None:
        self._axioms, self._vocabulary = axioms, vocabulary
        self._language = get_language("en")  # That of most class names, whatever the text's is.
        self._implied_superclasses: dict[str, list[str]] = defaultdict(list)
        self._add_implied_superclasses()
        self.list_ancestors = cache(self._list_ancestors)
        self.get_mention_types = cache(self._compute_mention_types)
        self.classify_types = cache(self._classify_types)

    def get_label(self, class_id: str) -> str:
        return next(iter(self._axioms.get_objects(class_id, "names")), get_last_segment(class_id))

    def list_names(self, class_ids: Iterable[str]) -> list[str]:
        """Return the labels and local names of `class_ids` and of their superclasses."""
        ancestors = {key for class_id in class_ids for key in self.list_ancestors(class_id)}
        return sorted(name for key in ancestors for name in self._list_own_names(key))

    def expand_intersection(self, nodes: Iterable[str]) -> list[ClassUnion]:
        """Return the unions that an instance of all `nodes` belongs to, except trivial ones."""

        def list_operands(node: str) -> list[str]:
            return self._axioms.list_members(node, "intersections") if is_blank(node) else []

        operands = [key for key in find_reachable(nodes, list_operands) if not list_operands(key)]
        return [union for key in operands if (union := self.expand_union([key]))]

    def expand_union(self, nodes: Iterable[str]) -> ClassUnion:
        """Return the named classes of the union of `nodes`, or () if it can contain any entity."""

        def list_alternatives(node: str) -> list[str]:
            if not is_blank(node):
                return []
            # The first named operand of an intersection stands for it, and contains it.
            bounds = [key for key in self._list_superclasses(node) if not is_blank(key)]
            return self._axioms.list_members(node, "unions") or bounds[:1]

        leaves = [
            key for key in find_reachable(nodes, list_alternatives) if not list_alternatives(key)
        ]
        is_trivial = any(
            is_blank(key) or self._vocabulary.is_universal_class(key) for key in leaves
        )
        return () if is_trivial else tuple(leaves)

    def _list_own_names(self, class_id: str) -> list[str]:
        if is_blank(class_id):
            return []
        return [*self._axioms.get_objects(class_id, "names"), get_last_segment(class_id)]

    def _list_superclasses(self, node: str) -> list[str]:
        return [
            *self._axioms.get_objects(node, "superclasses", "equivalents"),
            *self._axioms.list_members(node, "intersections"),
            *self._implied_superclasses.get(node, ()),
        ]

    def _list_ancestors(self, class_id: str) -> list[str]:
        """Return `class_id` and its superclasses, the nearest first."""
        return find_reachable([class_id], self._list_superclasses)

    def _add_implied_superclasses(self) -> None:
        """Link each member of a named union to it, and each type to the class that it names.

        A table gives a type by name, and schema.org's classes have an http and an https IRI.
        """
        axioms = self._axioms
        roots = (axioms.get_objects(key, *SIGNATURE_KINDS) for key in axioms.property_ids)
        nodes = find_reachable(
            [*(node for nodes in roots for node in nodes), *axioms.instance_types],
            lambda node: [*self._list_superclasses(node), *axioms.list_members(node, "unions")],
        )
        ids_by_name = defaultdict(list)
        for node in nodes:
            if not is_blank(node) or axioms.get_objects(node, "equivalents"):
                for member in axioms.list_members(node, "unions"):
                    self._implied_superclasses[member].append(node)
            if get_namespace(node):
                for name in {*map(normalize_identifier, self._list_own_names(node))}:
                    ids_by_name[name].append(node)
                ids_by_name[normalize_schema_org(node)].append(node)
        for key in axioms.instance_types:
            name = normalize_schema_org(key) if get_namespace(key) else normalize_identifier(key)
            self._implied_superclasses[key] += ids_by_name.get(name, ())

    def _compute_mention_types(self, class_id: str) -> frozenset[str]:
        """Return the mention types of the instances of `class_id`, or none if they are unknown."""
        definitions = [
            class_id,
            *filter(is_blank, self._axioms.get_objects(class_id, "equivalents")),
        ]
        members = [key for node in definitions for key in self._axioms.list_members(node, "unions")]
        member_types = (self._classify_ancestors(key) for key in members)
        return frozenset().union(*member_types) or self._classify_ancestors(class_id)

    def _classify_ancestors(self, class_id: str) -> frozenset[str]:
        """The nearest well-known superclasses give the types, and head nouns can narrow them."""
        ancestors = self.list_ancestors(class_id)
        known = {key: self._vocabulary.get_class_mention_types(key) for key in ancestors}
        known = {key: names for key, names in known.items() if names}
        nearest = known.copy()
        for key in known:
            if key in nearest:
                for ancestor in self.list_ancestors(key)[1:]:
                    nearest.pop(ancestor, None)
        types = frozenset[str]().union(*nearest.values())
        if not types.issubset(NAME_TYPES):
            return types & {DATE, NUMBER} or frozenset({TEXT})
        if not types and RDFS + "Datatype" in self._axioms.get_objects(class_id, "types"):
            return frozenset({TEXT})
        for key in reversed(ancestors):
            # A term such as "plant organ" is no name, and a well-known class needs no guess.
            if not (key in known or self._vocabulary.is_term(key)):
                names = self._list_own_names(key)
                noun_types = next(
                    filter(None, map(self._language.classify_class_name, names)), types
                )
                if not types or (not known and any(map(self._language.is_basic_class, names))):
                    types = noun_types
                types = types & noun_types or types
        return types

    def _classify_types(self, union: ClassUnion) -> tuple[list[str], list[str]]:
        """Return the instances' types that are subclasses of `union`, and those that exclude it."""
        member_types, excluded_types = [], []
        for type_id in self._axioms.instance_types:
            if not set(union).isdisjoint(self.list_ancestors(type_id)):
                member_types.append(type_id)
            elif all(self._is_excluded(type_id, class_id) for class_id in union):
                excluded_types.append(type_id)
        return member_types, excluded_types

    def _is_excluded(self, type_id: str, class_id: str) -> bool:
        """Return whether `type_id`, which is not a subclass of `class_id`, rules it out.

        A superclass does not. A type of another vocabulary does only by its mention types.
        """
        ancestors = self.list_ancestors(type_id)
        # A name in a table stands for the class that it matches.
        aliases = [type_id] if get_namespace(type_id) else ancestors[:2]
        if not set(aliases).isdisjoint(self.list_ancestors(class_id)):
            return False
        if any(map(self._vocabulary.is_universal_class, aliases)):
            return False
        if get_namespace(class_id) in map(get_namespace, ancestors):
            return True
        first, second = map(self.get_mention_types, (type_id, class_id))
        return bool(first and second) and first.isdisjoint(second)
