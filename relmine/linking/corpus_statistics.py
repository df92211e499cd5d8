"""Statistics of words and names, computed from a sample of the corpus."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from relmine.corpus.sentences import flatten_text
from relmine.data.records import Document
from relmine.lang.language import Language, get_language
from relmine.linking.entity_graph import EntityGraph
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.matcher import Matcher, fold_name
from relmine.linking.passage import MID_SENTENCE_WORD, is_quoted
from relmine.linking.variants import is_mostly_upper_case, recase_name

SAMPLE_LENGTH = 4 << 20  # characters

_MID_SENTENCE = re.compile(r"[\w,] ")
_MIN_TYPE_VOTES = 20
_BLOCK_LENGTH = 2000  # characters; two occurrences in one block are near each other
_MIN_CHANCE_MATCHES = 20  # distinct names
_MIN_SUPPORT = 0.1  # the support of one neighbor of degree 100

type NameOccurrence = tuple[int, int, list[int]]  # start, end, and the indices of the names


def sample_text(documents: Iterable[Document], lang: str) -> str:
    """Return the first `SAMPLE_LENGTH` characters of the flattened `documents`."""
    texts, length = [], 0
    for document in documents:
        texts.append(flatten_text(document, lang)[: SAMPLE_LENGTH - length])
        length += len(texts[-1]) + 1
        if length >= SAMPLE_LENGTH:
            break
    return "\n".join(texts)


def compute_word_statistics(sample: str) -> tuple[list[str], dict[str, int]]:
    """Return the common words, and each capitalized word's count, from mid-sentence use only."""
    counts = Counter(MID_SENTENCE_WORD.findall(sample))
    common_words = [
        word
        for word, count in counts.items()
        if word.islower() and 3 * count >= counts[word.capitalize()]
    ]
    proper_words = {word: count for word, count in counts.items() if word[0].isupper()}
    return sorted(common_words), dict(sorted(proper_words.items()))


def find_first_names(labels: Iterable[str]) -> set[str]:
    """Return the first words that several people's `labels` share."""
    counts = Counter(recase_name(label).partition(" ")[0] for label in labels if " " in label)
    return {word for word, count in counts.items() if count > 1}


def find_name_occurrences(
    text: str, names: Sequence[str], language: Language
) -> list[NameOccurrence]:
    """Match the capitalized `names` in `text`. Short acronyms match only as written."""
    words = set(re.findall(r"\w+", text.lower()))
    acronyms: dict[str, list[int]] = {}
    other_names: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        if name[0].isupper() and words.issuperset(re.findall(r"\w+", name.lower())):
            if _is_short_acronym(name):
                acronyms.setdefault(name, []).append(index)
            elif name.lower() not in language.function_words:
                other_names.setdefault(fold_name(name), []).append(index)
    return Matcher(acronyms, other_names).find_matches(text)


def classify_types(
    text: str, occurrences: list[NameOccurrence], names: Sequence[str], types: Sequence[int]
) -> tuple[set[int], set[int]]:
    """Return the types whose capitalized names `text` has in lower case, and in quotes.

    The first are terms, such as "Heart Failure"; the second are titles of works. `types` has the
    type of each name, and every name that occurs votes. A film called "Heat" is outvoted by the
    other films or, in a small KB, by all the other names.
    """
    lower_case_balances: Counter[tuple[str, int]] = Counter()
    quoted_balances: Counter[tuple[str, int]] = Counter()
    is_upper_case_kb = is_mostly_upper_case(names)
    for start, end, indices in occurrences:
        name = names[indices[-1]]
        if name.isupper() and (_is_short_acronym(name) or not is_upper_case_kb):
            continue
        typed_name = name, types[indices[-1]]
        if text[start].islower():
            lower_case_balances[typed_name] += 1
        elif " " in text[start:end]:
            lower_case_balances[typed_name] -= 1
            quoted_balances[typed_name] += 1 if is_quoted(text, start, end) else -1
        elif _MID_SENTENCE.fullmatch(text, max(start - 2, 0), start):
            lower_case_balances[typed_name] -= 1

    votes, positive_votes = _count_votes_by_type(lower_case_balances)
    has_majority = positive_votes.total() >= max(2 * votes.total() / 3, 2)
    terms = {
        type_id
        for type_id in set(types)
        if (
            positive_votes[type_id] >= 0.9 * votes[type_id] > 0
            and votes[type_id] >= _MIN_TYPE_VOTES
        )
        or (has_majority and 2 * positive_votes[type_id] >= votes[type_id])
    }
    votes, positive_votes = _count_votes_by_type(quoted_balances)
    return terms, {
        type_id
        for type_id, count in positive_votes.items()
        if type_id >= 0 and 3 * count >= max(votes[type_id], 12)
    }


def is_open_domain(text: str, occurrences: list[NameOccurrence], gazetteer: Gazetteer) -> bool:
    """Return whether the KB's names often match `text` by chance, independent of the KB's size.

    The evidence is the names with another evident meaning: common words, first names and short
    acronyms. One is corroborated if it occurs near another name of its entity, or near an entity
    with which it has a training fact. A name that is a function word counts as a chance match.
    """
    entities, graph = gazetteer.name_entities, EntityGraph(gazetteer)
    homographs = {word.capitalize() for word in gazetteer.common_words}
    homographs |= find_first_names(gazetteer.labels[person] or "" for person in gazetteer.people)
    terms = set(gazetteer.any_case)
    block_entities: defaultdict[int, set[int]] = defaultdict(set)
    homograph_blocks: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
    for start, end, indices in occurrences:
        span_text, entity, block = text[start:end], entities[indices[0]], start // _BLOCK_LENGTH
        is_alias = gazetteer.names[indices[0]] != gazetteer.labels[entity]
        if (_is_short_acronym(span_text) and is_alias) or (
            span_text in homographs and entity not in terms
        ):
            is_testable = is_alias or graph.get_degree(entity) > 0
            if is_testable and _MID_SENTENCE.fullmatch(text, max(start - 2, 0), start):
                homograph_blocks[span_text, entity].add(block)
        elif len(indices) == 1 and (entity in terms or not span_text.islower()):
            block_entities[block].add(entity)
    corroborated_count = sum(
        any(
            entity in block_context or graph.compute_support(entity, block_context) >= _MIN_SUPPORT
            for block_context in map(block_entities.__getitem__, blocks)
        )
        for (_, entity), blocks in homograph_blocks.items()
    )
    function_words = get_language(gazetteer.lang).function_words
    chance_count = len(homograph_blocks) - corroborated_count
    chance_count += len(function_words.intersection(map(str.lower, gazetteer.names)))
    return chance_count >= max(_MIN_CHANCE_MATCHES, corroborated_count)


def _is_short_acronym(name: str) -> bool:
    return len(name) <= 3 and name.isupper()


def _count_votes_by_type(balances: Counter[tuple[str, int]]) -> tuple[Counter[int], Counter[int]]:
    """Return the number of names of each type, and the number with a positive balance."""
    positive_votes = Counter(type_id for (_, type_id), balance in balances.items() if balance > 0)
    return Counter(type_id for _, type_id in balances), positive_votes
