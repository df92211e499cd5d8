"""The types of mentions, and the spans that a tagger returns."""

from collections.abc import Callable
from typing import NamedTuple

PERSON, ORGANIZATION, LOCATION = "person", "organization", "location"
OTHER = "other"  # any other name, such as that of a work, a product, an event or a language
# A date or a number has the type "date" or "number". Any other string is a type of the KB.
NAME_TYPES = (PERSON, ORGANIZATION, LOCATION, OTHER)


class TaggedSpan(NamedTuple):
    """A name that a tagger found in one of its input texts."""

    text_index: int
    start: int
    end: int
    type: str | None = None  # None from a tagger without types


type TagTexts = Callable[[list[str]], list[TaggedSpan]]
