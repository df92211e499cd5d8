"""Parsing of dates and numbers, shared by knowledge bases and text."""

import re
from collections.abc import Collection, Iterator
from decimal import Context, Decimal

from babel import Locale, UnknownLocaleError

from relmine.data.errors import RelmineError
from relmine.lang.rules import ValueWords

DATE, NUMBER = "date", "number"

type Value = tuple[str, str]  # a kind and a canonical form

_DECIMAL_CONTEXT = Context(prec=100)
_MONTH_LENGTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_FIRST_GREGORIAN_CENTURY = 2000  # The Julian calendar, with its leap day in 1900, is older.


def parse_locale(lang: str) -> Locale:
    try:
        return Locale.parse(lang.replace("-", "_"))
    except (ValueError, UnknownLocaleError) as error:
        raise RelmineError(
            f'"{lang}" is not a language code. Give --lang one such as en, de or zh.'
        ) from error


def format_number(number: Decimal) -> str:
    """Return the canonical form of `number`.

    >>> format_number(Decimal("+1.50e3"))
    '1500'
    """
    return f"{number.normalize(_DECIMAL_CONTEXT):f}" if number else "0"


def build_date(year: int, month: int = 0, day: int | None = None) -> Value | None:
    """Return a day, a month, or a year, which is a number. Return None if it does not exist.

    A negative year is BC, and there is no year 0. Julian leap days are valid.

    >>> build_date(-44, 3, 15), build_date(874, 6), build_date(874), build_date(1950, 2, 30)
    (('date', '-0044-03-15'), ('date', '0874-06'), ('number', '874'), None)
    """
    if not year or not 0 <= month <= 12:
        return None
    prefix = f"{year:0{4 + (year < 0)}d}-{month:02d}"
    if day is None:
        return (DATE, prefix) if month else (NUMBER, str(year))
    is_leap = (year + (year < 0)) % 4 == 0 and (
        year < _FIRST_GREGORIAN_CENTURY or year % 100 != 0 or year % 400 == 0
    )
    if not month or not 1 <= day <= _MONTH_LENGTHS[month - 1] - (month == 2 and not is_leap):
        return None
    return DATE, f"{prefix}-{day:02d}"


def _join_alternatives(words: Collection[str]) -> str:
    """Return a regular expression for any of `words`, longest first, with optional spaces."""
    escaped = map(re.escape, sorted(words, key=lambda word: (-len(word), word)))
    return re.sub(r"\\ |[\xa0\u202f]", r"\\s?", "|".join(escaped)) or "(?!)"


class ValueParser:
    """Finds one language's dates and numbers, and converts each to its canonical form."""

    def __init__(self, locale: Locale, words: ValueWords) -> None:
        calendar_locales = parse_locale(words.calendar_locale), locale
        self._months = {
            name.rstrip(".").lower(): number
            for source in calendar_locales
            for context in ("format", "stand-alone")
            for width in ("wide", "abbreviated")
            for number, name in source.months[context][width].items()
            if not name[0].isdigit()
        } | dict(words.month_abbreviations)
        self.calendar_words = {
            name.lower()
            for names in (locale.months, locale.days)
            for name in names["format"]["wide"].values()
        }
        self.weekdays = {
            name.rstrip(".").lower()
            for source in calendar_locales
            for width in ("wide", "abbreviated")
            for name in source.days["format"][width].values()
        }
        self.magnitude_exponents = words.magnitude_exponents
        symbols = locale.number_symbols["latn"]
        self._group_separator = symbols["group"].replace("\u202f", "\xa0")
        self.decimal_separator: str = symbols["decimal"]
        bc, ad = (
            f"(?-i:{_join_alternatives({*names, locale.eras['abbreviated'][era]})})"
            for era, names in enumerate((words.bc_eras, words.ad_eras))
        )
        # The era of a range applies to both years: "480-412 BC".
        range_word = _join_alternatives(words.range_words)
        self._bc_range = re.compile(rf"\s?(?:[-–—]|{range_word})\s?\d{{1,4}}\s?{bc}(?!\w)")
        self._bc_suffix = re.compile(rf"{bc}$")
        self._pattern = self._compile_pattern(words, bc, ad)

    def _compile_pattern(self, words: ValueWords, bc: str, ad: str) -> re.Pattern[str]:
        """Return a pattern with a named group for each format. `bc` and `ad` match the eras."""
        is_space = self._group_separator == "\xa0"
        group = "[ \xa0\u202f]" if is_space else re.escape(self._group_separator)
        next_word = _join_alternatives(words.words_after_short_year)
        short_year = rf"[1-9]\d\d(?=\s*(?:$|[^\w\s%-])|\s+(?-i:[A-Z]|(?:{next_word})\b))"
        year = (
            rf"((?!{words.false_bc_year})\d{{1,4}}\s?{bc}|\d{{4}}"
            rf"|\d{{1,3}}\s?{ad}|{ad}\s?\d{{1,4}}|{short_year})"
        )
        month = rf"\b({_join_alternatives(self._months)})\.?"
        day = rf"(\d\d?)(?:{_join_alternatives(words.ordinal_suffixes)}|\.)?"
        separator = rf"(?:\s+(?:{_join_alternatives(words.date_prepositions)})\s+|,?\s+|-)"
        homograph = _join_alternatives(words.month_homographs)
        formats = {
            "ymd": r"(\d{4})(?:[-/.]|年|년\s)(\d\d?)(?:[-/.]|月|월\s)(\d\d?)[日일]?",
            "dmy": rf"{day}{separator}{month}{separator}{year}",
            "mdy": rf"{month}\s+{day},?\s+{year}",
            "dmy_dots": r"(\d\d?)\.\s?(\d\d?)\.\s?(\d{4})",
            "my": rf"(?-i:(?!(?:{homograph})\b)){month}{separator}{year}",
            "ym": r"(\d{4})(?:年|년\s)(\d\d?)[月월]",
            "y": rf"(?!{words.false_bc_year})([1-9]\d{{0,5}}(?:{group}\d{{3}})?\s?{bc})",
            NUMBER: rf"-?(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d{{0,29}}|0)"
            rf"(?:{re.escape(self.decimal_separator)}\d{{1,30}})?"
            rf"(?: (?:{_join_alternatives(words.magnitude_exponents)}))?",
        }
        any_format = "|".join(f"(?P<{name}>{pattern})" for name, pattern in formats.items())
        # A cheap lookahead rejects most offsets. It is faster without a nested alternation.
        after_month = "".join(rf"{re.escape(word)}\s|" for word in words.date_prepositions)
        return re.compile(
            rf"(?<![a-z\d])(?<!\d[.,/])(?=[-\d]|\w[^\s\d]{{0,20}}+\s*+(?:{after_month}\d|{ad}))"
            rf"(?:{any_format})(?![a-z\d]|[.,/]\d)",
            re.IGNORECASE,
        )

    def find_values(
        self, text: str, kinds: Collection[str] = (DATE, NUMBER)
    ) -> Iterator[tuple[int, int, str, str]]:
        """Yield the start, end, kind and value of each date and number whose kind is in `kinds`.

        If `kinds` has numbers only, a date yields its year.

        >>> from relmine.lang.language import get_language
        >>> parser = get_language("en").value_parser
        >>> [value for *_, value in parser.find_values("On March 12, 1950 it had 1,200.5.")]
        ['1950-03-12', '1200.5']
        """
        for match in self._pattern.finditer(text):
            if not (value := self._parse_match(match)):
                continue
            if value[0] in kinds:
                yield match.start(), match.end(), *value
            elif value[0] == DATE and NUMBER in kinds:
                start, end = _get_field_spans(match)["y"]
                yield start, end, NUMBER, str(self._parse_year(text[start:end]))

    def parse_value(self, text: str) -> Value | None:
        """Return the kind and value if all of `text` is a date or a number."""
        match = self._pattern.fullmatch(text)
        return self._parse_match(match) if match else None

    def _parse_match(self, match: re.Match[str]) -> Value | None:
        if match.lastgroup == NUMBER:
            if match[0].isdigit() and self._bc_range.match(match.string, match.end()):
                return build_date(-int(match[0]))
            digits = match[0].lower().replace(self._group_separator, "")
            words = digits.replace(self.decimal_separator, ".").split()
            exponents = self.magnitude_exponents
            exponent = exponents[words.pop()] if words[-1] in exponents else 0
            return NUMBER, format_number(Decimal("".join(words)).scaleb(exponent, _DECIMAL_CONTEXT))
        fields = {
            name: match.string[slice(*span)] for name, span in _get_field_spans(match).items()
        }
        month = fields.get("m", "0")
        month_number = int(month) if month.isdigit() else self._months.get(month.lower(), -1)
        day = int(fields["d"]) if "d" in fields else None
        return build_date(self._parse_year(fields["y"]), month_number, day)

    def _parse_year(self, text: str) -> int:
        year = int(re.sub(r"\D", "", text))
        return -year if self._bc_suffix.search(text) else year


def _get_field_spans(match: re.Match[str]) -> dict[str, tuple[int, int]]:
    """Return the spans of "y", "m" and "d". The name of a date's group gives their order."""
    _, *spans = (span for span in match.regs[1:] if span[0] >= 0)
    return dict(zip(str(match.lastgroup), spans, strict=False))
