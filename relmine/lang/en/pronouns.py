"""English pronouns and descriptions, and the cues to their antecedents."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files

from relmine.lang.en.syntax import ADVERB, FINITE_VERB, PAST_VERB, WORDS, build_alternation
from relmine.lang.rules import Gender, PronounRules

_LISTS = tomllib.loads(files(__package__).joinpath("pronouns.toml").read_text("utf-8"))
_DESCRIPTION_TYPES = {
    noun: mention_type
    for mention_type, nouns in _LISTS["descriptions"].items()
    for noun in nouns.split()
}


def _get_genders(list_suffix: str) -> dict[str, Gender]:
    genders: tuple[Gender, ...] = ("feminine", "masculine")
    return {
        word: gender for gender in genders for word in _LISTS[f"{gender}_{list_suffix}"].split()
    }


def _join_words(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words))})"


_NOUN_GENDERS = _get_genders("nouns")
_PERSON_NOUN = _join_words([*_NOUN_GENDERS, *_LISTS["ungendered_nouns"].split()])
_FUNCTION_WORD = build_alternation("prepositions", "determiners", "conjunctions", "subordinators")
_PREDICATE = rf"(?: {ADVERB})? {FINITE_VERB}"
_MODIFIER = rf"(?!{_FUNCTION_WORD})[\w'’-]++"

# "It is hard to leave", "It was announced that", "It took years to build", "made it possible".
_EXPLETIVE = rf"""(?:\ {ADVERB})?(?:
    (?:['’]s|\ is|\ was|\ has\ been|\ (?:can|could|may|might|must|should|will|would)\ be|\ became)
    (?:\ [\w-]+){{1,4}}?\ (?:(?<!ed\ )(?<!next\ )(?<!close\ )(?<!home\ )to\ (?!the\b)[a-z]
                           |(?<=ed\ )that\b|(?:if|whether|how|why)\b)
  | (?:['’]s|\ is|\ was)\ (?:(?!an?\ |the\ )[\w-]+\ ){{1,3}}that\b
  | \ (?:is|was)\ (?:announced|confirmed|reported|revealed)\ [\w\ ,]{{0,30}}\bthat\b
  | \ (?:is|was)\ (?:not\ until|time|here|there|then|during)\b
  | \ (?:seem|appear|rain|snow)(?:s|ed)\b(?!\ [io]n\b) | \ (?:takes|took|turn(?:s|ed)\ out)\b
)"""
_EXPLETIVE = re.sub(r"(?<!\\)\s+", "", _EXPLETIVE)

# A description is a whole noun phrase: not "the city council" or "the city of Lyon".
_DESCRIPTION = (
    rf"[Tt]h(?:e|is) (?P<noun>(?i:{_join_words(_DESCRIPTION_TYPES)}))\b"
    rf"(?=['’]s|[,.;:)]|{_PREDICATE}| (?!of\b|that\b|wh){_FUNCTION_WORD})"
)
_PERSONAL = {
    "subject": "[Hh]e|[Ss]he",
    "object": rf"him|her(?=[,.;:!?)]| {_FUNCTION_WORD})",
    "possessive": "[Hh]is|[Hh]er",
}
_IMPERSONAL = {
    "subject": rf"(?:It(?! [A-Z])|it(?={_PREDICATE}))(?!{_EXPLETIVE})",
    "object": rf"(?<!made )(?<!make )(?<!makes )it(?=[,.;]| (?!that\b){_FUNCTION_WORD})",
    "possessive": "[Ii]ts",
    "description": _DESCRIPTION,
}


def _compile_anaphor(*pattern_sets: dict[str, str]) -> re.Pattern[str]:
    groups = "|".join(
        f"(?P<{role}>{'|'.join(patterns[role] for patterns in pattern_sets if role in patterns)})"
        for role in pattern_sets[-1]
    )
    return re.compile(rf"\b(?=[HhSsIiTt])(?:{groups})\b(?!-)")


PRONOUN_RULES = PronounRules(
    pronoun=_compile_anaphor(_PERSONAL, _IMPERSONAL),
    personal_pronoun=_compile_anaphor(_PERSONAL),
    impersonal_anaphor=_compile_anaphor(_IMPERSONAL),
    pronoun_genders={
        **dict.fromkeys(("he", "him", "his"), "masculine"),
        **dict.fromkeys(("she", "her"), "feminine"),
    },
    noun_genders=_NOUN_GENDERS,
    first_name_genders=_get_genders("names"),
    description_types=_DESCRIPTION_TYPES,
    general_nouns=frozenset(_LISTS["general_nouns"].split()),
    prepositions=WORDS["prepositions"],
    possessive_suffix=re.compile(r"['’]s?\s"),
    subject_prefix=re.compile(r"\W*(?:(?:The|[A-Z][\w-]*\.?) ){0,4}"),
    predicate=re.compile(rf"(?: \([^()]{{1,200}}\))?(?:,[^,.]{{1,100}},)?{_PREDICATE}"),
    definition=re.compile(
        rf"(?: ?\([^()]{{1,200}}\))?(?:[^.()]{{0,60}}? (?:is|was)|,) (?:an?|the) "
        rf"(?P<phrase>(?:(?!{PAST_VERB} (?:by|in)\b){_MODIFIER},?(?: and)? ?){{1,9}})"
    ),
    transitive_verb=re.compile(PAST_VERB),
    relative=re.compile(
        r"(?=[HhTta'’])"
        rf"(?:(?P<indefinite>\b(?:ha[sd]|have|adopted|to) (?:an?|one))|\b(?:[Hh]is|[Hh]er|[Tt]heir)"
        rf"|['’]s)(?: {_MODIFIER})?? (?P<noun>{_PERSON_NOUN})\b(?! of |-)"
    ),
    apposition=re.compile(r",? (?:named |was |is )?"),
    coordination=re.compile(r",? (?:and|with) "),
    copula=re.compile(r"(?:,| is| was| became|(?: will)? (?:serve[sd]?|acts?|acted) as) "),
    clause_boundary=re.compile(rf"[,;]|\b{build_alternation('subordinators')}|\bto \w+ |ing "),
    non_person_cue=re.compile(
        "|".join(
            [r'(?<=["“])', *(rf"(?<=\b{word} )" for word in _LISTS["non_person_cues"].split())]
        )
    ),
    person_cues=frozenset({"with", "under", "by", "and"}),
)
