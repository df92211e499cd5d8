"""The hashes that identify a fact: its exact key, and aliases that survive renaming.

An annotation is stored under `build_aliases(fact)`. It applies to a later fact if any of that
fact's `KeyMatcher.build_lookup_keys` is among them. Two KB entities with one name and different
local ids never match. An entity whose only identity is its name matches any entity with that name.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import product
from urllib.parse import unquote

from relmine.data.records import Entity, Fact
from relmine.data.relations import Relation
from relmine.kb.iris import NEW_ENTITY_NAMESPACE
from relmine.storage.hashing import hash_text

# Diacritics, apostrophes, the soft hyphen and zero-width characters.
_IGNORED = re.compile(r"[\u0300-\u036f'`\u2018\u2019\u02bb\u02bc\xad\u200b-\u200f\u2060\ufeff]")
_SEPARATORS = re.compile(r"(?:[\s_\u2010-\u2015-]|[.,](?!\d))+")


def normalize_name(name: str) -> str:
    """Remove differences of case, diacritics, apostrophes, hyphens and spacing.

    >>> normalize_name("SEÁN O’BRIEN-LEE, Jr."), normalize_name("C++ 1.5")
    ('sean obrien lee jr', 'c++ 1.5')
    """
    decomposed = unicodedata.normalize("NFKD", name.replace("\xb4", "'")).casefold()
    return _SEPARATORS.sub(" ", _IGNORED.sub("", decomposed)).strip()


@lru_cache(4096)
def normalize_relation(relation_id: str) -> str:
    """Remove the namespace. A Freebase path is kept, since its last segment is ambiguous.

    >>> normalize_relation("https://example.org/v2#bornIn"), normalize_relation("born_in")
    ('bornin', 'bornin')
    """
    local_id = _get_local_id(relation_id) if ":" in relation_id else relation_id
    return normalize_name(local_id).replace(" ", "")


def get_entity_key(entity: Entity) -> str:
    """Return the id or else the name. Loading extracted RDF into the KB does not change it."""
    key = entity.id or entity.name
    return (
        unquote(key.removeprefix(NEW_ENTITY_NAMESPACE))
        if key.startswith(NEW_ENTITY_NAMESPACE)
        else key
    )


def build_exact_keys(fact: Fact, is_symmetric: bool) -> list[str]:
    """Return the key of `fact` and, if `is_symmetric`, the key with head and tail swapped."""
    pair = [get_entity_key(fact.head), get_entity_key(fact.tail)]
    pairs = (pair, pair[::-1]) if is_symmetric else (pair,)
    return [_hash_key(json.dumps([fact.relation, *ordered])) for ordered in pairs]


def build_aliases(fact: Fact) -> set[str]:
    """Return the keys under which an annotation of `fact` is stored, including the exact one."""
    heads = build_stored_tokens(fact.head)
    tails = build_stored_tokens(fact.tail, fact.tail_kind)
    relations = {fact.relation, normalize_relation(fact.relation)}
    return {*build_exact_keys(fact, False), *_hash_product(relations, heads, tails)}


def build_stored_tokens(entity: Entity, kind: str = "entity") -> set[str]:
    """Return the entity's component of `build_aliases`."""
    if kind != "entity":
        return {f"value:{get_entity_key(entity)}"}
    name = normalize_name(entity.name)
    if not entity.id or entity.id.startswith(NEW_ENTITY_NAMESPACE):
        return {f"mention:{name}"}
    if normalize_name(entity.id) == name:
        return {f"name:{name}"}
    return {f"label:{name}", f"id:{_get_local_id(entity.id)} {name}"}


def build_lookup_tokens(
    entity: Entity, kind: str = "entity", mention_texts: Iterable[str] = ()
) -> set[str]:
    """Return the stored tokens that `entity` matches. `mention_texts` are its surface forms."""
    if kind != "entity":
        return build_stored_tokens(entity, kind)
    name = normalize_name(entity.name)
    tokens = {f"mention:{name}", f"name:{name}"}
    tokens.update(f"mention:{normalize_name(text)}" for text in mention_texts)
    if entity.id and normalize_name(get_entity_key(entity)) != name:
        return tokens | {f"id:{_get_local_id(entity.id)} {name}"}
    return tokens | {f"label:{name}"}


class KeyMatcher:
    """Builds the lookup keys of facts whose relations are `relations`."""

    def __init__(self, relations: Collection[Relation]) -> None:
        self._symmetric_ids = {relation.id for relation in relations if relation.symmetric}
        self._name_counts = Counter(normalize_relation(relation.id) for relation in relations)

    def build_exact_keys(self, fact: Fact) -> list[str]:
        return build_exact_keys(fact, fact.relation in self._symmetric_ids)

    def get_relation_token(self, relation_id: str) -> str:
        """Return the id without its namespace, unless only that distinguishes two relations."""
        name = normalize_relation(relation_id)
        return relation_id if self._name_counts[name] > 1 else name

    def build_lookup_keys(self, fact: Fact) -> list[str]:
        """Return every alias whose annotation applies to `fact`, starting with the exact keys."""
        heads = build_lookup_tokens(fact.head, "entity", _list_mention_texts(fact, "head"))
        tails = build_lookup_tokens(fact.tail, fact.tail_kind, _list_mention_texts(fact, "tail"))
        relations = [self.get_relation_token(fact.relation)]
        aliases = set(_hash_product(relations, heads, tails))
        if fact.relation in self._symmetric_ids:
            aliases.update(_hash_product(relations, tails, heads))
        return [*self.build_exact_keys(fact), *sorted(aliases)]


def _list_mention_texts(fact: Fact, role: str) -> Iterator[str]:
    """Yield the text of each mention of the head or the tail, and the name of its antecedent."""
    for evidence in fact.evidence:
        yield evidence.text[slice(*getattr(evidence, role))]
        if antecedent := evidence.antecedents.get(role):
            yield antecedent.name


def _get_local_id(identifier: str) -> str:
    return unquote(re.split(r"[/#:]", identifier.rstrip("/#"))[-1])


def _hash_product(*token_sets: Iterable[str]) -> Iterator[str]:
    return (_hash_key("\0".join(tokens)) for tokens in product(*token_sets))


def _hash_key(text: str) -> str:
    """The leading letter stops a spreadsheet from parsing the hash as a number."""
    return "f" + hash_text(text, 9).hex()
