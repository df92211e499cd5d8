import pytest

from relmine.lang.language import get_language


@pytest.mark.parametrize(
    ("lang", "text", "value"),
    [
        ("en", "12 March 1950", "1950-03-12"),
        ("en", "March 12th, 1950", "1950-03-12"),
        ("en", "12-Mar-1950", "1950-03-12"),
        ("de", "12. März 1950", "1950-03-12"),
        ("de", "12.03.1950", "1950-03-12"),
        ("es", "12 de marzo de 1950", "1950-03-12"),
        ("zh", "1950年3月12日", "1950-03-12"),
        ("en", "1,234.50", "1234.5"),
        ("en", "3.5 million", "3500000"),
        ("de", "1.234,50", "1234.5"),
        ("fr", "1 234,5", "1234.5"),
    ],
)
def test_value_has_one_canonical_form(lang, text, value):
    assert get_language(lang).value_parser.parse_value(text)[1] == value


@pytest.mark.parametrize("text", ["007", "31 February 1950", "12b"])
def test_invalid_value_is_not_parsed(text):
    assert get_language("en").value_parser.parse_value(text) is None
