"""German. Luxembourgish shares its capitalization."""

from relmine.lang.language import Language


class German(Language):
    capitals_mark_names = False  # Every noun is capitalized.
