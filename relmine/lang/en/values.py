"""The words of English dates and numbers."""

from relmine.lang.rules import ValueWords

VALUE_WORDS = ValueWords(
    magnitude_exponents={"thousand": 3, "million": 6, "billion": 9, "trillion": 12},
    calendar_locale="en",
    month_abbreviations={"sept": 9},
    month_homographs=("may", "march"),
    bc_eras=("BC", "BCE", "B.C.", "B.C.E."),
    ad_eras=("AD", "CE", "A.D.", "C.E."),
    false_bc_year=r"(?:19|20)\d\d BC (?-i:[A-Z])",  # British Columbia: "the 2014 BC Games"
    # "er" and "de" are for "1er mars" and "12 de marzo": these words are every language's default.
    ordinal_suffixes=("st", "nd", "rd", "th", "er"),
    date_prepositions=("of", "de"),
    range_words=("to",),
    words_after_short_year=(
        *("a", "after", "an", "and", "as", "at", "by", "during", "from", "he", "in", "is", "it"),
        *("near", "on", "or", "she", "the", "they", "to", "until", "was", "when", "while", "with"),
    ),
)
