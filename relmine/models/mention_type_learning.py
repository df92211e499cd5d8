"""Learning which mention types a relation's arguments have, from noisy types."""

import numpy as np
from scipy.special import bdtrc

from relmine.data.bags import BoolArray, IntArray
from relmine.models.mention_type_mask import (
    DATE_INDEX,
    FIRST_NAME_INDEX,
    NUMBER_INDEX,
    UNKNOWN_INDEX,
    YEAR_INDEX,
)

_CONFUSION_RATE = 0.05  # the assumed fraction of names that get one particular wrong type
_SIGNIFICANCE_LEVEL = 0.09  # low enough that a single name never passes
_MIN_YEAR_FRACTION = 0.8  # If fewer of a relation's numbers look like years, none is one.


def learn_allowed_types(
    entity_types: IntArray, arguments: IntArray, type_count: int, relation_count: int
) -> BoolArray:
    """Return the (types, relations) mask of one role.

    `arguments` has distinct (entity, relation index) rows: an entity has one type, right or wrong,
    so its further facts are no further evidence.
    """
    counts = np.zeros((type_count + 1, relation_count), np.int64)  # `UNKNOWN_INDEX` is the last row
    np.add.at(counts, (entity_types[arguments[:, 0]], arguments[:, 1]), 1)
    value_counts, name_counts = counts[:FIRST_NAME_INDEX], counts[FIRST_NAME_INDEX:UNKNOWN_INDEX]
    # A minority of untyped arguments among values are dates that the KB reader could not parse.
    value_totals, name_totals = value_counts.sum(0), name_counts.sum(0)
    name_totals += counts[UNKNOWN_INDEX] * (name_totals + counts[UNKNOWN_INDEX] >= value_totals)
    allows_values, allows_names = _select_types(np.stack([value_totals, name_totals]))
    value_mask = _select_value_types(value_counts) & allows_values
    return np.concatenate([value_mask, _select_types(name_counts) & allows_names])


def _select_types(counts: IntArray) -> BoolArray:
    """Allow each column's most frequent types, and those too frequent to be tagging errors.

    >>> _select_types(np.array([[7, 6, 7700, 0], [1, 2, 300, 0]])).tolist()
    [[True, True, True, True], [False, True, False, True]]
    """
    p_values = bdtrc(counts - 1, counts.sum(0), _CONFUSION_RATE)
    return np.asarray((counts == counts.max(0)) | (p_values < _SIGNIFICANCE_LEVEL))


def _select_value_types(counts: IntArray) -> BoolArray:
    """Years count as dates or as numbers, and are allowed with either."""
    date_counts, number_counts, year_counts = counts[[DATE_INDEX, NUMBER_INDEX, YEAR_INDEX]]
    are_years_dates = year_counts >= _MIN_YEAR_FRACTION * (year_counts + number_counts)
    date_counts = date_counts + year_counts * are_years_dates
    number_counts = number_counts + year_counts * ~are_years_dates
    allows_dates, allows_numbers = _select_types(np.stack([date_counts, number_counts]))
    return np.stack([allows_dates, allows_numbers, allows_dates | allows_numbers])
