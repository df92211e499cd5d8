"""Rewriting a text to the spelling that cased recognisers are trained on. Offsets are unchanged."""

import re

from tokenizers import Tokenizer

_UPPER_CASE_RUN = re.compile(r"\b[^\W\d_a-z]{2,}(?:[-,.'’ ]+[^\W\d_a-z]+)*\b")
_LETTERS = re.compile(r"[^\W\d_]+")
_MAX_ACRONYM_LENGTH = 4
_FREQUENT_WORD_FRACTION = 0.1  # of the vocabulary, whose ids are in order of frequency
_COMPOUND = re.compile(r"\b(\w++ )?(\w++)-([^\W\d_]{3,})\b(?!-)")
_MAX_SYLLABLE_LENGTH = 4  # as in "Ban Ki-moon"


def rewrite_text(text: str, tokenizer: Tokenizer) -> str:
    """Recase runs of upper-case words, and split compounds such as "Lyon-based".

    A cased tokenizer splits the former into letters, and CoNLL-2003 labels the latter as MISC.
    """
    recased_text = _UPPER_CASE_RUN.sub(lambda run: _recase_run(run[0], tokenizer), text)
    return _COMPOUND.sub(_split_compound, recased_text)


def _recase_run(run: str, tokenizer: Tokenizer) -> str:
    """Return `run` in title case, with frequent words in lower case. Acronyms are unchanged."""

    def recase_word(word: re.Match[str]) -> str:
        lower, title = word[0].lower(), word[0].title()
        if word.start() == 0 or (len(lower) == 1 and run.startswith(".", word.end())):
            return title
        if run[word.start() - 1] in "'’" and len(lower) == 1:
            return lower
        max_rank = tokenizer.get_vocab_size(False) * _FREQUENT_WORD_FRACTION
        is_frequent = _get_rank(lower, tokenizer) < min(_get_rank(title, tokenizer), max_rank)
        return lower if is_frequent and len(lower) > 1 else title

    if not run.isupper() or max(map(len, _LETTERS.findall(run))) <= _MAX_ACRONYM_LENGTH:
        return run
    recased_run = _LETTERS.sub(recase_word, run)
    return recased_run if len(recased_run) == len(run) else run


def _get_rank(word: str, tokenizer: Tokenizer) -> float:
    """Return the token id of `word`, or infinity if the vocabulary does not have it whole."""
    encoding = tokenizer.encode(f" {word}", add_special_tokens=False)
    return float(encoding.ids[0] if len(encoding) == 1 and word in encoding.tokens[0] else "inf")


def _split_compound(match: re.Match[str]) -> str:
    previous_word, name, suffix = match.groups("")
    may_be_given_name = previous_word[:1].isupper() and len(suffix) <= _MAX_SYLLABLE_LENGTH
    if name[0].isupper() and suffix.islower() and not may_be_given_name:
        return f"{previous_word}{name} {suffix}"
    return match[0]
