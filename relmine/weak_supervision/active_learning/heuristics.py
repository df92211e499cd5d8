"""Ranking cells before a student has any label: near mentions and a description's words."""

import re

import numpy as np

from relmine.data.bags import FloatArray
from relmine.lang.language import Language
from relmine.weak_supervision.active_learning.cells import CandidateCells

_KEYWORD_BONUS = 2.5
_MARGIN = 40  # characters before and after the pair in which a keyword counts
_DISTANCE_OFFSET = 20  # characters


def compute_heuristic_scores(
    cells: CandidateCells, descriptions: list[list[str]], language: Language
) -> FloatArray:
    """Return (cells,) unnormalised log-probabilities."""
    patterns = [
        _compile_keywords([relation.label, *entry], language)
        for relation, entry in zip(cells.relations, descriptions, strict=True)
    ]
    texts, spans = cells.bags.sentences["text"].to_pylist(), np.sort(cells.spans, axis=1)
    columns = (cells.relation, cells.bags.sentence[cells.instance], spans[:, 0], spans[:, 3])
    has_keyword = np.fromiter(
        (
            bool(patterns[relation].search(texts[sentence], start - _MARGIN, end + _MARGIN))
            for relation, sentence, start, end in np.stack(columns, axis=1).tolist()
        ),
        np.bool_,
    )
    distances = spans[:, 2] - spans[:, 1] + _DISTANCE_OFFSET
    return np.asarray(_KEYWORD_BONUS * has_keyword - 2 * np.log(distances), np.float32)


def _compile_keywords(phrases: list[str], language: Language) -> re.Pattern[str]:
    """Match the start of each content word of `phrases`, so that other endings match too."""
    words = re.findall(r"[^\W\d_]{3,}", re.sub(r"{\w+}", "", " ".join(phrases)).lower())
    stems = {word[: max(4, len(word) - 3)] for word in words if word not in language.function_words}
    return re.compile(rf"\b(?:{'|'.join(sorted(stems)) or '(?!)'})", re.IGNORECASE)
