"""Detect a mention that is only the possessor of the subject: "Voss's son was born in Oslo"."""

import re

from relmine.lang.en.syntax import ADVERB, FINITE_VERB, PAST_VERB, build_alternation

_NOUN = rf"(?i:{build_alternation('relational_nouns').removesuffix('\\b')}s?)(?![\w-])"
_FUNCTION_WORD = build_alternation(
    "prepositions", "determiners", "conjunctions", "auxiliaries", "subordinators"
)
_MODIFIERS = rf"(?:(?!{_FUNCTION_WORD})[\w-]+\ ){{0,3}}?"
# The name or description of the possessed entity: "daughter Mira", "daughter, a painter,".
_APPOSITION = r"(?:\ [A-Z][\w.'’-]*+)*+(?:\ \([^()]{1,60}\))?(?:,\ [^,;]{1,60},|,)?"
_PREDICATE = (
    rf"(?:\ {ADVERB})?\ (?P<predicate>(?:{FINITE_VERB}|{PAST_VERB}|(?:live|work|own|run|come)\b).*)"
)
_POSSESSIVE = re.compile(rf"['’]s?\ {_MODIFIERS}{_NOUN}{_APPOSITION}{_PREDICATE}", re.VERBOSE)
# These predicates apply to the possessed noun, whatever it is.
_BIOGRAPHICAL = re.compile(
    rf"""['’]s?\ {_MODIFIERS}(?!family)[a-z-]+{_APPOSITION}
        \ (?P<predicate>(?:(?:was|were)\ (?:born|educated|founded)|died|married|graduated)\b.*)""",
    re.VERBOSE,
)
# "The son of" as a subject, or in apposition to one.
_OF_PHRASE = re.compile(rf"(?:^|[,.] )(?:(?i:the|an?) )?(?:[a-z]+ )?{_NOUN} of (?:the )?$")
_PREDICATE_AFTER_OF_PHRASE = re.compile(
    rf"(?:,(?:\ [A-Z][\w.'’-]*+)++,?|,)?{_PREDICATE}", re.VERBOSE
)
# A copula whose complement names the possessed entity: "is Ada", "were the painters Ada and Ben".
_IDENTIFICATION = re.compile(
    rf"""(?:ha(?:s|d|ve)\ been|is|are|was|were|include[sd]?|became|remain(?:s|ed)?|named|called)\b
        (?: .*(?:,|\ and|known\ as)\ $  # the last name of a list
          | (?!\ (?:{ADVERB}\ )?(?!named|called|noted|famed|renowned|retired){PAST_VERB}\ $)
            (?!.*\b{build_alternation("prepositions")})
        )""",
    re.VERBOSE,
)
# After one of these, the rest of the sentence can be about the possessor again.
_NEW_SUBJECT = re.compile(
    r"\b(?:he|she|him|her|his|they|them|where|when|while|but|and the)\b|[;:]|\. [A-Z]"
)


def is_about_possessed_noun(before: str, between: str) -> bool:
    """Return whether the second mention is in a predicate whose subject the first one possesses.

    `before` is the text before the first mention, and `between` the text between the two.

    >>> is_about_possessed_noun("", "'s son was born in ")
    True
    >>> is_about_possessed_noun("", "'s son is ")
    False
    """
    if between.startswith(("'", "’")):
        if before.endswith(" and "):  # "Voss and her husband founded": both are the subject.
            return False
        match = _POSSESSIVE.match(between) or _BIOGRAPHICAL.match(between)
    elif len(between) < 60 and before.endswith((" of ", " of the ")) and _OF_PHRASE.search(before):
        match = _PREDICATE_AFTER_OF_PHRASE.match(between)
    else:
        return False
    if match is None:
        return False
    predicate = match["predicate"]
    return not (_IDENTIFICATION.match(predicate) or _NEW_SUBJECT.search(predicate))
