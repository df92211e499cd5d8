"""Finding text that is likely to state a relation, from the words of its label and descriptions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from relmine.data.relations import Relation, fill_description
from relmine.lang.language import Language

_MIN_WORD_LENGTH, _MIN_STEM_LENGTH, _SUFFIX_LENGTH = 3, 4, 2  # characters


def list_keywords(relation: Relation, language: Language) -> list[str]:
    """Return the stems of the content words of `relation`. A stem is a truncated word.

    >>> from relmine.lang.language import get_language
    >>> relation = Relation("r", "birthPlace", descriptions=("{head} was raised in {tail}.",))
    >>> list_keywords(relation, get_language("en"))
    ['birt', 'plac', 'rais']
    """
    descriptions = (*relation.descriptions, *relation.ontology_descriptions)
    label = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", relation.label)
    text = " ".join([label, *(fill_description(text, " ", " ") for text in descriptions)])
    words = set(re.findall(rf"[^\W\d_]{{{_MIN_WORD_LENGTH},}}", text.lower()))
    words -= language.function_words
    return sorted({word[: max(len(word) - _SUFFIX_LENGTH, _MIN_STEM_LENGTH)] for word in words})


class KeywordMatcher:
    """Matches the keywords of several relations in one pass, at the start of a word."""

    def __init__(self, keyword_lists: Sequence[Iterable[str]]) -> None:
        self._list_indices: dict[str, set[int]] = defaultdict(set)
        for index, keywords in enumerate(keyword_lists):
            for keyword in keywords:
                self._list_indices[keyword].add(index)
        # The pattern matches the shortest keyword, which stands for those that it is a prefix of.
        keywords = sorted(self._list_indices)
        for keyword in keywords:
            prefix = next(filter(keyword.startswith, keywords))
            self._list_indices[prefix] |= self._list_indices[keyword]
        self._pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, keywords))})")

    def count_matches(self, text: str) -> dict[int, int]:
        """Return the number of matches in `text`, by the index of each list that has any.

        >>> KeywordMatcher([["work"], ["born"], ["workm"]]).count_matches("Workmen at work")
        {0: 2, 2: 2}
        """
        counts: dict[int, int] = {}
        for keyword in self._pattern.findall(text.lower()) if self._list_indices else ():
            for index in self._list_indices[keyword]:
                counts[index] = counts.get(index, 0) + 1
        return counts
