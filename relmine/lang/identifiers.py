"""Splitting the name of a class or a property into words."""

import re

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def split_camel_case(name: str) -> str:
    """Return the words of a camelCase `name` in lower case. Acronyms keep their case.

    >>> [*map(split_camel_case, ("worksFor", "hasCEO", "P19", "part_of"))]
    ['works for', 'has CEO', 'P19', 'part_of']
    """
    words = _WORD_BOUNDARY.split(name)
    if len(words) == 1:
        return name
    return " ".join(word if word.isupper() and len(word) > 1 else word.lower() for word in words)


def normalize_identifier(name: str) -> str:
    return split_camel_case(name).replace("_", " ").lower()
