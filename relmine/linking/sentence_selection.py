"""Selecting the sentences that a tagger has to read."""

import re
from bisect import bisect_left
from collections import Counter
from operator import itemgetter

from relmine.lang.language import Language
from relmine.linking.passage import Link, Passage

_ANAPHOR_DISTANCE = 3  # sentences after a name that are searched for a pronoun or a description
_MAX_NAME_WORDS = 2  # A longer run of capitalized words may be two names: "Norva CEO Ada Voss".
_WORD = re.compile(r"[^\W\d_]+")


def select_sentences(passage: Passage, min_mention_count: int, language: Language) -> list[int]:
    """Return the indices of the sentences that may have `min_mention_count` mentions.

    Also return those with a name that another sentence may refer to: by a pronoun, a description,
    one of its words or its initials. A pronoun counts as a mention after a name or a title.
    """
    text, sentence_count = passage.text, len(passage.sentence_starts)
    if not min_mention_count:
        return list(range(sentence_count))
    spans = [passage.get_sentence_span(index) for index in range(sentence_count)]
    has_anaphor = [bool(language.pronoun_pattern.search(text, *span)) for span in spans]
    word_counts = Counter(_WORD.findall(f"{text} {passage.title or ''}".upper()))
    selected, has_referent = [], bool(passage.title)
    for index, (start, end) in enumerate(spans):
        first, last = (bisect_left(passage.links, edge, key=itemgetter(0)) for edge in (start, end))
        links = passage.links[first:last]
        runs = _find_capitalized_runs(text, start, end, links, language)
        linked_words = [
            word
            for link in links
            for word in _WORD.findall(text, link.start, link.end)
            if not word.islower() and word.lower() not in language.value_parser.calendar_words
        ]
        words = [*linked_words, *(word for run in runs for word in run)]
        mention_count = len(links) + sum(1 + (len(run) > _MAX_NAME_WORDS) for run in runs)
        if words and (
            mention_count + (has_referent and has_anaphor[index]) >= min_mention_count
            or any(has_anaphor[index + 1 : index + 1 + _ANAPHOR_DISTANCE])
            or any(word_counts[word.upper()] > 1 for word in words)
            or (len(words) > 1 and "".join(word[0] for word in words).upper() in word_counts)
        ):
            selected.append(index)
        has_referent |= bool(words)
    return selected


def _find_capitalized_runs(
    text: str, start: int, end: int, links: list[Link], language: Language
) -> list[list[str]]:
    """Return the runs of adjacent capitalized words that are outside `links`."""
    runs: list[list[str]] = []
    previous_end = -2
    gap_starts, gap_ends = (
        [start, *(link.end for link in links)],
        [*(link.start for link in links), end],
    )
    for gap in zip(gap_starts, gap_ends, strict=True):
        for word in _WORD.finditer(text, *gap):
            lower = word[0].lower()
            is_acronym = len(lower) > 1 and word[0].isupper()  # "US"
            if word[0].islower() or lower in language.value_parser.calendar_words:
                continue
            if lower in language.function_words and not is_acronym:
                continue
            if word.start() == previous_end + 1 and text[previous_end] == " ":
                runs[-1].append(word[0])
            else:
                runs.append([word[0]])
            previous_end = word.end()
    return runs
