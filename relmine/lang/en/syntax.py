"""English word lists, and clause detection from surface patterns without a parser."""

import re
import tomllib
from importlib.resources import files

WORDS: dict[str, frozenset[str]] = {
    name: frozenset(words.split())
    for name, words in tomllib.loads(
        files(__package__).joinpath("syntax.toml").read_text("utf-8")
    ).items()
}


def build_alternation(*list_names: str) -> str:
    """Return a regular expression that matches one whole word of the named lists."""
    words = sorted(word for name in list_names for word in WORDS[name])
    return rf"(?:{'|'.join(map(re.escape, words))})\b"


ADVERB = r"(?:\w+ly|also|later|then|now|still|first|soon|once|never|often|already|since)\b"
PAST_VERB = rf"(?:[a-z-]{{2,}}ed\b|{build_alternation('irregular_past_verbs')})"
_AUXILIARY = build_alternation("auxiliaries")
_PRESENT_VERB = (
    rf"(?!{build_alternation('sentence_starters', 'prepositions')})[a-z]+[^\Wsu]s(?:\ |\.?$)"
)
# A past form before "by" is a participle: "a film directed by".
FINITE_VERB = rf"(?:{_AUXILIARY}|{PAST_VERB}(?!\ by\b)|{_PRESENT_VERB})"

_NAME_WORD = r"(?!(?:In|On|At|For|With|By|Of)\b)[^\W\da-z][\w'’&-]*+(?:(?<!\w{5})\.[\w.]*+)?"
_SUBJECT_AND_VERB = re.compile(
    rf"""{_NAME_WORD} (?:\ (?:{build_alternation("name_particles")}\ )?{_NAME_WORD}){{0,5}}+
        (?:(?<=['’]s)(?:\ [a-z]+){{1,2}}?)?
        (?:,\ [^,.]{{1,80}},|\ \([^()]{{1,80}}\))?
        (?:\ {ADVERB})?\ {FINITE_VERB}""",
    re.VERBOSE,
)
_MAIN_VERB = re.compile(
    rf"""\b{_AUXILIARY} | \b(?:{_NAME_WORD}|he|she|it|they|we),?(?:\ {ADVERB})?\ {FINITE_VERB}
       | \b(?:[Tt]he|[Hh]is|[Hh]er|[Ii]ts)\ [a-z]+\ {PAST_VERB}(?!\ by\b)""",
    re.VERBOSE,
)


def starts_clause(text: str, offset: int = 0) -> bool:
    """Return whether a capitalized subject and its verb start at `offset`.

    >>> starts_clause("Norva was sold."), starts_clause("Norva in June.")
    (True, False)
    """
    return _SUBJECT_AND_VERB.match(text, offset, offset + 200) is not None


def has_main_verb(text: str) -> bool:
    """Return whether `text` has an auxiliary, or a verb directly after a subject."""
    return _MAIN_VERB.search(text) is not None


def is_sentence_starter(word: str) -> bool:
    """Return whether `word` is a capitalized function word, such as "The" or "However"."""
    return word.istitle() and word.lower() in WORDS["sentence_starters"]


def is_title_case(text: str) -> bool:
    """Return whether every word of `text` is capitalized, apart from short function words."""
    return not any(
        word.islower() and (len(word) > 4 or word not in _TITLE_FUNCTION_WORDS)
        for word in text.split()
    )


_TITLE_FUNCTION_WORDS = WORDS["prepositions"].union(
    WORDS["determiners"], WORDS["conjunctions"], WORDS["name_particles"]
)
