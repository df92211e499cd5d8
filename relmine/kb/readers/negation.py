"""Columns that indicate whether a row's triple is false, such as KGX's `negated`."""

import re
from typing import NamedTuple

from relmine.storage.delimited import normalize_header

_NEGATION_KEY = re.compile("(is)?(negated|negation|negative|false)|neg|not")
_AFFIRMATION_KEY = re.compile("(is)?(true|valid|correct)|truth|holds|label")
_QUALIFIER_KEY = re.compile("qualifier|polarity|assertion")
_NEGATING_WORD = re.compile(r"(not|neg|negated|negative|absent)\b")
_TRUE_VALUES = {"true", "t", "yes", "y", "1", "1.0", "+1", "wahr", "vrai"}
_FALSE_VALUES = {"false", "f", "no", "n", "0", "0.0", "-1", "falsch", "faux"}
_MISSING_VALUES = {"", "na", "n/a", "nan", "null", "none"}


class NegationColumn(NamedTuple):
    column_index: int
    header: str
    true_negates: bool

    def negates_row(self, cells: list[str]) -> bool:
        """Return whether the row `cells` is negated. Raise `ValueError` for an unknown value."""
        value = cells[self.column_index].lower() if self.column_index < len(cells) else ""
        if _NEGATING_WORD.match(value) or value in (
            _TRUE_VALUES if self.true_negates else _FALSE_VALUES
        ):
            return True
        if self.true_negates and value not in _FALSE_VALUES and value not in _MISSING_VALUES:
            raise ValueError(f'"{self.header}" must be true or false, not "{value}".')
        return False


def find_negation_column(index: int, header: str, values: set[str]) -> NegationColumn | None:
    """Return the column at `index` if `header` and its lower-case `values` make it one."""
    key, non_missing = normalize_header(header), values - _MISSING_VALUES
    if _NEGATION_KEY.fullmatch(key):
        return NegationColumn(index, header, True)
    is_boolean = bool(non_missing) and non_missing <= _TRUE_VALUES | _FALSE_VALUES
    if _QUALIFIER_KEY.fullmatch(key) or (is_boolean and _AFFIRMATION_KEY.fullmatch(key)):
        return NegationColumn(index, header, False)
    return None
