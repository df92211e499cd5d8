"""Compare the text at an annotation's offsets with the name that the annotation quotes."""

import re

# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[^\W_\u2e80-\u9fff]+|[^\W_]")


def is_span_of(span_text: str, name: str) -> bool:
    """Whether `span_text` is `name` or some of its words, in any case and tokenisation.

    >>> [is_span_of(text, "O'Neil Ltd.") for text in ("o ' neil Ltd", "O'Neil", "Neil Ltd. is")]
    [True, True, False]
    """
    return (
        span_text == name
        or "".join(_split_words(span_text)) == "".join(_split_words(name))
        or contains_words(name, span_text)
    )


def contains_words(text: str, phrase: str) -> bool:
    """Whether the words of `phrase` occur consecutively in `text`."""
    return f" {' '.join(_split_words(phrase))} " in f" {' '.join(_split_words(text))} "


def _split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
