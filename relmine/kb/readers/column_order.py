"""Checking that three columns with no header are head, relation and tail, in that order."""

import re
from collections.abc import Sequence
from math import log2
from statistics import fmean, mode

# Words that end a predicate, as in `born_in`, or start one, as in `hasChild`.
_PREDICATE_SYNTAX = re.compile(
    r"(is|was|has|had|are|can) .+|.+ (of|in|by|for|to|at|with|on|from|as|into|after|a|an)|is|isa|a"
    r"|rel(ation)?( ?\d+)?"
)
# Common predicates that `_PREDICATE_SYNTAX` does not match.
_PREDICATE_WORDS = frozenset(
    """
    acquire advise adviser advisor affect affiliation age alias antonym area author award bind
    birth birthplace born bought brand brother built capital category cause ceo child citizenship
    class client colleague competitor composer country creator customer date daughter death
    developer director education effect employer father founder friend gender genre headquarters
    holonym husband hypernym hyponym indication industry inhibit investor label language leader led
    location made maker manager manufacturer member mentor meronym met mother name nationality
    occupation own owner parent partner place population position president prevent producer
    profession publisher religion residence rival role sibling sister sold son spouse subsidiary
    supplier supply synonym taught title treat type vendor wife won wrote
    """.split()  # noqa: SIM905
)
_PROPERTY_ID = re.compile(
    r"(.*[/:])?(P[1-9]\d{0,3}|(RO|BFO)[_:]\d+)|(/[a-z_.]+){3,}|.*/(ontology|property|prop)/[a-z].*"
)
_VALUE = re.compile(r"[-+]?\d[\d.,:/ -]*")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{4}")
_NUMBERED_ID = re.compile(r"(\D{0,12})(\d+)")
_CODE = re.compile(r"[A-Z]\w*[A-Z]\w*")
_MIN_MARGIN = 0.2
_MAX_TIE_ROW_COUNT = 3  # Up to this number of rows, the documented order breaks a tie.


def is_head_relation_tail(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the second cell of `rows` is the relation, and no other is as likely.

    A relation column is spelt like predicates, has few distinct values, and shares none of them
    with the other columns. Heads and tails often have the same shape, unlike the relation.

    >>> is_head_relation_tail([["Ada", "works_for", "Norva"]])
    True
    >>> is_head_relation_tail([["Ada", "Norva", "works_for"]])
    False
    """
    columns = [set(column) for column in zip(*rows, strict=True)]
    # Relations and entities are numbered separately, so equal numbers are no evidence.
    is_numbered = all(cell.isdigit() for values in columns for cell in values)
    scores = []
    for index, values in enumerate(columns):
        shared = set() if is_numbered else values & (columns[index - 1] | columns[index - 2])
        scores.append(fmean(map(_score_spelling, values)) - len(shared) / len(values))
    # The distinct values of the first and the third column, relative to the second, in bits.
    first_ratio, third_ratio = (log2(len(columns[index]) / len(columns[1])) for index in (0, 2))
    shapes = [mode(map(_get_shape, column)) for column in zip(*rows, strict=True)]
    min_ratio = 4.5 if shapes[2] == "lowercase" else 1.5
    is_name = scores[1] < 0.5 and shapes[1] == "capitalized"
    if is_name and third_ratio < min_ratio and fmean(map(str.istitle, columns[1])) > 0.5:
        return False  # Proper names, as in `Ada,Norva,Oslo` or `Ada,Norva,engineer`.
    for index in range(3):
        if shapes[index - 1] == shapes[index - 2] != shapes[index]:
            scores[index] += _score_outlier_column(index, columns[index], shapes[index - 1])
    if all(map(_DATE.fullmatch, columns[0])):
        return False  # The tail comes first, as in `1950-03-12,born,Ada`.
    # One head often has many relations, so the first ratio is the weaker evidence.
    first_margin = scores[1] - scores[0] + 0.25 * first_ratio
    third_margin = scores[1] - scores[2] + 0.4 * third_ratio
    if len(columns[0]) == len(columns[1]) == 1:
        first_margin += _MIN_MARGIN  # One head and one relation: the documented order decides.
    return min(first_margin, third_margin) >= (
        0 if len(rows) <= _MAX_TIE_ROW_COUNT else _MIN_MARGIN
    )


def has_predicate_syntax(cell: str) -> bool:
    """Return whether `cell` has a form that only predicates have: `born_in`, `hasChild`, `P19`."""
    return bool(_PROPERTY_ID.fullmatch(cell) or _PREDICATE_SYNTAX.fullmatch(_split_words(cell)))


def _get_shape(cell: str) -> str:
    """Return the kind of id or word that `cell` is.

    >>> _get_shape("e12") == _get_shape("e7") != _get_shape("r7"), _get_shape("Ada")
    (True, 'capitalized')
    """
    if numbered := _NUMBERED_ID.fullmatch(cell):
        return f"id {numbered[1]}" if numbered[1] or len(cell) > 2 else "small number"
    if any(map(str.isdigit, cell[:200])):
        return "id"
    return "lowercase" if cell[:1].islower() else "capitalized" if cell[:1].isupper() else "other"


def _score_outlier_column(index: int, values: set[str], other_shape: str) -> float:
    """Return the evidence that the only column without `other_shape` is the relation.

    An outer column of names or words is no evidence, as in `Ada,hobby,chess`.
    """
    if other_shape.startswith("id"):
        return 2
    is_code = other_shape == "lowercase" and all(map(_CODE.fullmatch, values))
    return 0.75 * (index == 1 or is_code)


def _split_words(cell: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", _get_local_name(cell)).strip().lower()


def _get_local_name(cell: str) -> str:
    return re.split(r"[/#:](?=\w)", cell)[-1]


def _score_spelling(cell: str) -> float:
    """Return how much `cell` resembles a predicate: -1 for a number, 0 for a name, up to 2."""
    cell = cell[:200].strip("<>")
    if _VALUE.fullmatch(cell):
        return -1
    words = _split_words(cell).split()
    if not words or has_predicate_syntax(cell) or words[-1] in _PREDICATE_WORDS:
        return 2
    is_lowercase = _get_local_name(cell).lstrip("_")[:1].islower()
    is_verb = len(words) == 1 and bool(re.search(r"\w\w(ed|[^aious]s)$", words[0]))
    return 0.75 * is_lowercase + 0.75 * is_verb
