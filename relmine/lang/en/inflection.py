"""Inflection of English common nouns: number, adjectives, British spellings and possessives."""

import re

_NUMBER_RULES = (
    (r"ics$", None),
    (r"ies$", "y"),
    (r"(?<=[^aeiou])y$", "ies"),
    (r"sis$", "ses"),
    (r"(?<=ss|sh)es$", ""),
    (r"(ss|us|is|sh|ch|x)$", r"\1es"),
    (r"s$", ""),
    (r"$", "s"),
)
# Only endings that name a condition, whose adjective means "having it". Elsewhere a derived word
# has a different meaning: mission and missive, media and medic, publicity and public.
_ADJECTIVE_RULES = (
    (r"((?:hyper|hypo|normo)ten|depres|convul)sions?$", r"\1sive"),
    (r"epsy$", "eptic"),
    (r"(\w\w(?<!gn)o|(?<!ana)ly|\wsta|eme|pare|sep)sis$", r"\1tic"),
    (r"(pla|kine|sthe)sia$", r"\1tic"),
    (
        r"(\wem|pen|ur|alg|pleg|phren|therm|[aeo]x|card|phob|ton|man|rhythm|capn|ol|phag)ia$",
        r"\1ic",
    ),
    (r"(\w\wpath|\wtroph|rrag)y$|(rrhag)e$|(embol)ism$|(diabet)es$", r"\1\2\3\4ic"),
    (r"(?<=toxic)ity$", ""),
)
# Nouns whose form with the other number is a different word.
_FIXED_NUMBER = re.compile(
    r"(?:aid|arm|blue|custom|damage|glasse|good|hive|manner|mean|new|pile|premise|shingle|specie"
    r"|spectacle)s?|glass"
)
_BRITISH_RULES = (
    (r"(?<=[a-z])emi(?=a|c)", "aemi"),
    (r"\bhem(?=[ao])", "haem"),
    (r"\be(?=dem|soph)", "oe"),
    (r"(?<=pn|rh)ea", "oea"),
    (r"(?<=tum|col|avi)or", "our"),
)
_SUFFIX_RULES = [
    [(re.compile(ending), replacement) for ending, replacement in rules]
    for rules in (_NUMBER_RULES, _ADJECTIVE_RULES)
]
_SPELLING_RULES = [(re.compile(american), british) for american, british in _BRITISH_RULES]


def inflect_noun(noun: str) -> set[str]:
    """Return the other forms of `noun`, which is in lower case and may have several words.

    >>> sorted(inflect_noun("anemia"))
    ['anaemia', 'anaemias', 'anaemic', 'anemias', 'anemic']
    >>> sorted(inflect_noun("disease, crohn"))
    ['crohn disease', 'crohn diseases', "crohn's disease", "crohn's diseases"]
    """
    head, comma, modifier = noun.partition(", ")
    natural_order = f"{modifier} {head}" if comma and "," not in modifier else noun
    if "," in natural_order:
        return set()
    forms = {natural_order}
    if re.search(r"[a-z]{4}$", natural_order) and not _FIXED_NUMBER.fullmatch(natural_order):
        for rules in _SUFFIX_RULES[: 2 if " " not in natural_order else 1]:
            ending, replacement = next(
                (rule for rule in rules if rule[0].search(natural_order)), (None, None)
            )
            if ending and replacement is not None:
                forms.add(ending.sub(replacement, natural_order, count=1).replace("icic", "ic"))
    for american, british in _SPELLING_RULES:
        if american.search(natural_order):
            forms |= {american.sub(british, form) for form in forms}
    if natural_order.count(" ") == 1 and "'" not in natural_order:
        forms |= {form.replace(" ", "' " if "s " in form else "'s ") for form in forms}
    return forms - {noun}


def is_plural(noun: str) -> bool:
    """Return whether `noun` ends in a plural s, unlike "glass", "virus" or "crisis"."""
    return bool(re.search("[^siu]s$", noun))
