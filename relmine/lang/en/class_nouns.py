"""The words of class and property names, and the mention types that class names denote."""

import re

from relmine.data.mention_types import LOCATION, ORGANIZATION, OTHER, PERSON
from relmine.lang.en.name_grammar import NAME_GRAMMAR
from relmine.lang.en.pronouns import PRONOUN_RULES
from relmine.lang.en.syntax import WORDS
from relmine.lang.identifiers import normalize_identifier

# These add to the nouns of the coreference and name rules. A noun whose type depends on the
# subject area, such as "member" or "product", is omitted.
_NOUNS = {
    (PERSON,): """
        actor architect artist athlete author ceo chairman citizen composer director doctor
        employee engineer executive founder human individual inventor journalist judge lawyer
        manager monarch musician officer painter patient people person physician player poet
        politician president professor researcher scientist singer soldier spouse student teacher
        worker writer""",
    (ORGANIZATION,): "employer enterprise legislature ngo nonprofit subsidiary",
    (LOCATION,): """
        area building capital continent locality location mountain nation neighborhood
        neighbourhood ocean park place sea settlement street territory venue""",
    (OTHER,): """
        artwork award battle championship competition event festival language painting prize
        religion software tournament war work""",
    (PERSON, ORGANIZATION): "agent",
}
_NOUN_TYPES = (
    dict.fromkeys(PRONOUN_RULES.noun_genders, (PERSON,))
    | {noun.lower(): (name,) for noun, name in NAME_GRAMMAR.head_noun_types.items()}
    | {noun: (name,) for noun, name in PRONOUN_RULES.description_types.items()}
    | {noun: names for names, nouns in _NOUNS.items() for noun in nouns.split()}
)
# Whole names that mean a person or an organization, although their head noun means one of them.
_AGENT_NAMES = frozenset({"actor", "party", "legal person", "legal entity"})
# Whole names that leave no doubt, whatever a superclass is called.
_BASIC_NAMES = frozenset(
    {"person", "organization", "organisation", "company", "place", "location", "city", "country"}
)
# In a class name, these are often not names: "age group", "neural network", "time series".
_AMBIGUOUS_NOUNS = frozenset(
    {"administration", "association", "chain", "channel", "group", "holdings", "label", "network"}
    | {"practice", "series", "systems", "technologies"}
)


def is_basic_name(name: str) -> bool:
    return normalize_identifier(name) in _BASIC_NAMES


def classify_class_name(name: str) -> frozenset[str]:
    """Return the mention types of the head noun of `name`, which are empty if it is unknown.

    >>> [sorted(classify_class_name(name)) for name in ("SportsTeam", "Place of work", "Drug")]
    [['organization'], ['location'], []]
    """
    words = re.findall(r"[a-z]+", normalize_identifier(name).partition("(")[0])
    if " ".join(words) in _AGENT_NAMES:
        return frozenset({PERSON, ORGANIZATION})
    end = next((i for i, word in enumerate(words) if i and word in WORDS["prepositions"]), None)
    if not words or (noun := words[:end][-1]) in _AMBIGUOUS_NOUNS:
        return frozenset()
    forms = (noun, re.sub("ies$", "y", noun), noun.removesuffix("s"))
    return frozenset(next((_NOUN_TYPES[form] for form in forms if form in _NOUN_TYPES), ()))
