"""Detection of URLs and email addresses, which contain no mentions."""

import re
from typing import NamedTuple

_HINT = re.compile(r"\.(?:[a-z]{2}|COM\b|ORG\b|(?<=10\.)\d{4,9}/)")
_LABEL = r"[A-Za-z\d\xc0-\u024f_-]++"
_COMMON_TLD = r"(?:com|org|net|edu|gov|info|biz|io|ai|uk|eu|de|fr|ch|ca|au|jp|cn|ru|br|nl|COM|ORG)"
_PATH = r"[^\s<>\"\u3000-\u303f\uff01-\uff20]*"
# Every alternative starts at the beginning of a run of its characters, so the search is linear.
_ADDRESS = re.compile(
    rf"""
    (?<![A-Za-z\d+])
      (?: [A-Za-z][A-Za-z\d+]*+:// | (?i:mailto:|urn:|www\.) | 10\.\d{{4,9}}/ ) {_PATH}
    | (?<![A-Za-z\d\xc0-\u024f_.%+'-]) [A-Za-z\d\xc0-\u024f_.%+'-]++ @ {_LABEL} (?:\.{_LABEL})++
    | (?<![A-Za-z\d\xc0-\u024f_.-]) (?:{_LABEL}\.)+
      (?: (?!js/)(?:{_COMMON_TLD}|[a-z]{{2}}|example) (?::\d+)? /{_PATH}
        | (?P<domain>{_COMMON_TLD}) (?![\w-]) )
    """,
    re.VERBOSE,
)
_TOKEN_END = re.compile(r"\s|\Z")


class Address(NamedTuple):
    start: int
    end: int
    is_domain: bool  # a bare domain, which may itself be a name: "Booking.com"


def find_addresses(text: str) -> list[Address]:
    """Return the addresses in `text`, in order.

    >>> text = "See https://example.org/Oslo or write to ada@example.org."
    >>> [text[start:end] for start, end, _ in find_addresses(text)]
    ['https://example.org/Oslo', 'ada@example.org']
    """
    hints = [hint.start() for hint in _HINT.finditer(text)]
    if "://" in text or "@" in text:
        hints = sorted(hints + [hint.start() for hint in re.finditer("://|@", text)])
    addresses: list[Address] = []
    end = 0
    for hint in hints:  # `_ADDRESS` is slow, so it searches only the tokens that have a hint.
        if hint >= end:
            start = max(end, text.rfind(" ", end, hint), text.rfind("\n", end, hint))
            end = next(_TOKEN_END.finditer(text, hint)).start()
            matches = _ADDRESS.finditer(text, start, end)
            addresses += [Address(*match.span(), bool(match["domain"])) for match in matches]
    return addresses
