"""Dates and numbers in the notations of spreadsheets, databases and XML Schema.

A cell such as `48.000` or `03-04-2011` has one interpretation for each convention.
"""

import re
from decimal import Decimal

from relmine.kb.iris import has_year_zero
from relmine.kb.triples import XSD
from relmine.lang.values import (
    NUMBER,
    Value,
    ValueParser,
    build_date,
    format_number,
)

DECIMAL_POINT, DECIMAL_COMMA = "decimal point", "decimal comma"
DAY_FIRST, MONTH_FIRST = "day first", "month first"
DOTTED_DAY_FIRST = "day.month.year"  # a default, unlike the order with slashes or hyphens
SEASON, NOT_A_VALUE = "season", ("entity", "")
ANY_CONVENTION = "any"  # The interpretation is no evidence of a convention.

# The value under each matching convention. None is a date that does not exist.
type Interpretations = dict[str, Value | None]

# A cheap filter for RE2: text of any other shape is not a date or a number.
# A counted repetition of \pL would take 0.1 s to compile, in each query.
VALUE_PATTERN = (
    r"^[(']?[-+−]?(?:(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3})\pZ?-?)?[.,]?\p{Nd}.{0,40}$"
    r"|^(?:\pL+, )?\pL\pL+(?:(?:[.,]? |-)\d.{0,25}| (?:of|de) \d{4})$"
)

_SPREADSHEET_ERROR = re.compile(
    r"#[¡¿]?[^\W\da-z][^\s!?a-z]{1,20}[!?]|#(?:N/[ABD]|NV|Н/Д|GETTING_DATA)|#{3,}|Err:\d{3}"
)
_TIME = re.compile(
    r"(?:(?:T|,? )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?: ?[-+]\d{2,4}| UTC)?)?"
    r"(?:Z|[-+]\d\d:\d\d)?$"
)
_XSD_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d\d?)?")
_ISO_DATE = re.compile(r"([-+]\d{4,16}|\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
_NUMERIC_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
# `4-Jul-71`, and `Jul-71` where the number cannot be a day.
_SHORT_YEAR = re.compile(r"(\d\d?[-/ ][^\W\d_]+\.?[-/ ]|[^\W\d_]+-(?=3[2-9]|[4-9]))(\d\d)")
_LAST_DAYS = re.compile(r"\b(?:29|30|31)\b")
_CURRENCY = r"(?:[A-Z]{0,2}\$|[£€¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL)"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?)(?:(?P<prefix>{_CURRENCY}) ?(?P<second_sign>-)?)?"
    r"(?P<digits>[\d.,'’ ]*\d)(?P<exponent>[eE][-+]\d\d?)?"
    rf"(?: (?P<scale>[a-z]+))?(?: ?(?P<suffix>{_CURRENCY}|%))?"
)
_DIGITS = {
    DECIMAL_POINT: re.compile(
        r"(0|[1-9]\d{0,29}|[1-9]\d{0,2}(?:[,'’ ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|)(?:\.(\d{1,30}))?"
    ),
    DECIMAL_COMMA: re.compile(r"(0|[1-9]\d{0,29}|[1-9]\d{0,2}(?:[.'’ ]\d{3})+)(?:,(\d{1,30}))?"),
}
_DOTTED_CONVENTIONS = {DAY_FIRST: DOTTED_DAY_FIRST, MONTH_FIRST: "month.day.year"}
# The minus sign, and the full-width forms. NFKC would also turn 10² into 102.
_TO_ASCII = {ord("−"): ord("-")} | {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_EXCEL_PIVOT_YEAR = 30  # Two-digit years are 1930 to 2029.


def is_spreadsheet_error(cell: str) -> bool:
    """Return whether `cell` is an error value of Excel, LibreOffice or Sheets, in any language.

    >>> [*map(is_spreadsheet_error, ["#DIV/0!", "#WERT!", "Err:502", "#MeToo!", "#1"])]
    [True, True, True, False, False]
    """
    return cell.startswith(("#", "Err:")) and bool(_SPREADSHEET_ERROR.fullmatch(cell))


def interpret_cell(text: str, datatype: str, relation: str, parser: ValueParser) -> Interpretations:
    """Return the interpretations of a cell or a literal, or none if it is not a date or a number.

    `datatype` is an IRI, or empty for a cell or a string.

    >>> from relmine.lang.language import get_language
    >>> interpret_cell("48.000", "", "area", get_language("en").value_parser)
    {'decimal point': ('number', '48'), 'decimal comma': ('number', '48000')}
    """
    text = " ".join(text.translate(_TO_ASCII).split())
    if text.startswith("'-"):  # The apostrophe keeps a spreadsheet from evaluating the cell.
        text = text[1:]
    if datatype and _XSD_NUMBER.fullmatch(text):
        return {ANY_CONVENTION: (NUMBER, format_number(Decimal(text)))}
    if text.isascii() and text.isdigit():  # A leading zero marks an id.
        return {ANY_CONVENTION: (NUMBER, text)} if _DIGITS[DECIMAL_POINT].fullmatch(text) else {}
    date_text = _TIME.sub("", text, count=1)
    if iso_date := _ISO_DATE.fullmatch(date_text):
        has_month, is_padded = iso_date[2], iso_date[1].lstrip("+-").startswith("0")
        if has_month or is_padded or date_text != text:
            return _interpret_iso_date(iso_date, text, datatype, relation)
    if numeric_date := _NUMERIC_DATE.fullmatch(date_text):
        return _interpret_numeric_date(*numeric_date.groups())
    if amounts := _interpret_amount(text, parser):
        return amounts
    if short_year := _SHORT_YEAR.fullmatch(date_text):
        date_text = f"{short_year[1].replace('/', ' ')}{_expand_year(short_year[2])}"
    first_word, _, rest = date_text.partition(", ")
    if first_word.lower() in parser.weekdays:
        date_text = rest
    if value := parser.parse_value(date_text):
        return {ANY_CONVENTION: value}
    # "31 February 1950" is a date that does not exist, not a name.
    with_valid_day, day_count = _LAST_DAYS.subn("28", date_text, count=1)
    return {ANY_CONVENTION: None} if day_count and parser.parse_value(with_valid_day) else {}


def _interpret_iso_date(
    match: re.Match[str], text: str, datatype: str, relation: str
) -> Interpretations:
    year, month, day = (int(part or 0) for part in match.groups())
    if match[2] and not match[3] and not datatype:
        return _interpret_year_and_month(year, month)
    if month > 12 or day > 31:
        return {}
    year -= year <= 0 and has_year_zero(relation, datatype)
    # Wikidata's RDF has no precision, and pads a year to midnight on 1 January.
    if datatype == XSD + "gYear" or text.endswith("-01-01T00:00:00Z"):
        month = day = 0
    if datatype == XSD + "gYearMonth":
        day = 0
    return {ANY_CONVENTION: build_date(year, month, day or None)}


def _interpret_year_and_month(year: int, month: int) -> Interpretations:
    """`4711-03` is a part number, `2013-14` is a season, and `2011-12` is a season or a month."""
    options: Interpretations = {}
    if year < 2100 and 1 <= month <= 12:
        options["month"] = build_date(year, month)
    if month == (year + 1) % 100:
        options[SEASON] = NOT_A_VALUE
    return options


def _interpret_numeric_date(first: str, separator: str, second: str, year: str) -> Interpretations:
    if len(year) == 2 and separator == "." and len(first + second) < 4:
        return {}  # a version number
    orders = {DAY_FIRST: (int(second), int(first)), MONTH_FIRST: (int(first), int(second))}
    dates = {order: build_date(_expand_year(year), *parts) for order, parts in orders.items()}
    valid: Interpretations = {order: value for order, value in dates.items() if value}
    if not valid:
        has_date_shape = len(year) == 4 and max(int(first), int(second)) <= 31
        return {ANY_CONVENTION: None} if has_date_shape else {}
    if int(first) == int(second):
        return {ANY_CONVENTION: valid[DAY_FIRST]}
    if separator == ".":
        return {_DOTTED_CONVENTIONS[order]: value for order, value in valid.items()}
    return valid


def _expand_year(year: str) -> int:
    if len(year) == 4:
        return int(year)
    return int(year) + (2000 if int(year) < _EXCEL_PIVOT_YEAR else 1900)


def _interpret_amount(text: str, parser: ValueParser) -> Interpretations:
    if re.fullmatch(r"\(.*[^\d].*\)", text):  # a negative in accounting format, but not "(1999)"
        text = "-" + text[1:-1]
    elif re.fullmatch(r".*[.,]\d+-", text):  # a trailing minus, but not the open range "1999-"
        text = "-" + text[:-1]
    if not (match := _AMOUNT.fullmatch(text)) or re.fullmatch(r"\+[\d ]{9,}", text):
        return {}  # The second shape is a telephone number.
    if match["scale"] and match["scale"] not in parser.magnitude_exponents:
        return {}
    sign = match["second_sign"] or match["sign"]
    exponent = int((match["exponent"] or "e0")[1:]) + parser.magnitude_exponents.get(
        match["scale"], 0
    )
    amounts: Interpretations = {}
    for convention, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(match["digits"]):
            digits = f"{re.sub(r'\D', '', parts[1]) or 0}.{parts[2] or 0}"
            amounts[convention] = NUMBER, format_number(Decimal(f"{sign}{digits}e{exponent}"))
    if len(distinct := set(amounts.values())) == 1:
        # Programs write scientific notation with a point in any locale.
        is_neutral = len(amounts) == 2 or match["exponent"]
        return {ANY_CONVENTION: distinct.pop()} if is_neutral else amounts
    if amounts and match["exponent"]:  # A mantissa has no thousands separator.
        return {ANY_CONVENTION: amounts[DECIMAL_COMMA if "," in text else DECIMAL_POINT]}
    if amounts and match["prefix"] in ("$", "US$", "£", "¥") and "," in text:
        return {ANY_CONVENTION: amounts[DECIMAL_POINT]}
    return amounts
