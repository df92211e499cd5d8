"""Synonyms and generic words, learned from the names of a large terminology such as MeSH."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import permutations

from relmine.lang.rules import NameRules

_MIN_SYNONYM_ENTITIES = 3
_GENERIC_ENTITY_FRACTION, _MIN_GENERIC_ENTITIES = 0.015, 100


class Terminology:
    def __init__(self, names: Mapping[int, set[str]], rules: NameRules) -> None:
        """`names` has the lower-case names of each entity that is a common noun."""
        self._abstract_noun, plural_suffix = rules.abstract_noun, rules.plural_suffix
        substitution_counts: Counter[tuple[str, str]] = Counter()
        last_word_counts: Counter[str] = Counter()
        for entity_names in names.values():
            phrases = [name.split() for name in entity_names if " " in name and "," not in name]
            last_word_counts.update({words[-1].removesuffix(plural_suffix) for words in phrases})
            words_by_context = defaultdict(set)
            for words in (words for words in phrases if len(words) <= 3):
                for index, word in enumerate(words):
                    words_by_context[index, *words[:index], *words[index + 1 :]].add(word)
            substitution_counts.update(
                {pair for words in words_by_context.values() for pair in permutations(words, 2)}
            )
        # A word that ends many names, such as "syndrome", names a class and not an entity.
        threshold = max(_GENERIC_ENTITY_FRACTION * len(names), _MIN_GENERIC_ENTITIES)
        self.generic_words = {
            word + suffix
            for word, entity_count in last_word_counts.items()
            if entity_count > threshold
            for suffix in ("", plural_suffix)
        }
        # Synonyms replace each other in the names of several entities: "renal" and "kidney".
        self._synonyms = defaultdict(list)
        for (word, synonym), entity_count in sorted(substitution_counts.items()):
            if (
                entity_count >= _MIN_SYNONYM_ENTITIES
                and len(synonym) > 3
                and word[:-2] != synonym[: len(word) - 2]
            ):
                self._synonyms[word].append(synonym)

    def generate_paraphrases(self, name: str) -> Iterator[str]:
        """Yield `name` with a synonym for one word, and "anxiety" for "anxiety disorder"."""
        words = name.split()
        if 2 <= len(words) <= 3 and "," not in name:
            for index, word in enumerate(words):
                for synonym in self._synonyms.get(word, ()):
                    yield " ".join([*words[:index], synonym, *words[index + 1 :]])
        if (
            len(words) == 2
            and words[1] in self.generic_words
            and self._abstract_noun.fullmatch(words[0])
        ):
            yield words[0]
