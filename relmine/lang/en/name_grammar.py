"""The boundaries, types and short forms of tagged names in English."""

import re

from relmine.data.mention_types import LOCATION, ORGANIZATION, OTHER, PERSON
from relmine.lang.name_grammar import NameGrammar, TypeCue

_CAPITALIZED = r"[^\W\d_a-zß-ÿ][^\W\d_]*+"
_ABBREVIATED_SUFFIX = "Inc|INC|Corp|CORP|Co|Ltd|LTD|Pty|Pvt|Bros"
_COMPOUND_ENDING = "based|born|led|owned|run|made|backed|listed|headquartered|educated|area"
_PREPOSITION = "of|for|and|in|at|on|to|by|from|with"

_JOB_TITLES = """
Adm Attorney Capt Cmdr Col Congresswoman Councilman Councilwoman Cpl Deputy Detective Executive Fr
Gen Gov Hon Inspector Lt Madame Maj Manager Messrs Mme Mx Officer Pastor Pres Rabbi Rep Reverend
Sen Sergeant Sgt Sheriff Speaker Superintendent
"""
_NOBLE_TITLES = """
Baron Count Duke Earl Emperor Empress King Lady Lord Pope Prince Princess Queen Sultan Tsar
"""
_ORGANIZATION_NOUNS = """
Academy Administration Agency Airlines Airways Association Authority Bank Bureau Club College
Commission Committee Company Corporation Council Department Foundation Fund Government Group
Holdings Hospital Industries Institute Laboratories Ministry Museum Parliament Partners Party
School Society Systems Technologies University
"""
_LOCATION_NOUNS = "City County Island Islands Province Republic Township"
_COMPANY_NOUN = "company|corporation|firm|subsidiary|organi[sz]ation|start-?up|bank|agency"

_TYPE_CUES = (
    TypeCue(
        re.compile(r"\b(?:Mr|Mrs|Ms|Miss|Sir|Dame)\.? \Z"),
        None,
        PERSON,
        frozenset({LOCATION, ORGANIZATION, OTHER, None}),
    ),
    TypeCue(
        None,
        re.compile(r" (?:\(born|was born|died|graduated|is married)\b"),
        PERSON,
        frozenset({LOCATION, ORGANIZATION, OTHER, None}),
    ),
    TypeCue(
        None,
        re.compile(r"[- ]born\b|-based [A-Z]"),
        LOCATION,
        frozenset({ORGANIZATION, OTHER, None}),
    ),
    TypeCue(
        None,
        re.compile(
            rf" (?:is|was) (?:headquartered\b|an? (?:(?!(?:{_PREPOSITION}) )[\w-]++,? ){{0,5}}"
            rf"(?:{_COMPANY_NOUN})(?:[,.]| (?:that|which|\w+ed|\w+ing|{_PREPOSITION})\b))"
        ),
        ORGANIZATION,
        frozenset({LOCATION, OTHER, PERSON, None}),
    ),
    TypeCue(
        None,
        re.compile(r",? (?:which )?was (?:co-?)?founded\b"),
        ORGANIZATION,
        frozenset({OTHER, PERSON}),
    ),
    TypeCue(
        re.compile(r"\b(?:CEO|CFO|COO|CTO|subsidiary) (?:of|at) \Z"),
        re.compile(rf"[,.;]| (?:{_PREPOSITION}|since)\b"),
        ORGANIZATION,
        frozenset({LOCATION, OTHER, PERSON, None}),
    ),
    TypeCue(
        re.compile(r"\b(?:[Bb]orn|based|headquartered|located|lives|lived|died) in \Z"),
        re.compile(rf"[,.;)]| (?:{_PREPOSITION})\b"),
        LOCATION,
        frozenset({ORGANIZATION, OTHER, PERSON, None}),
    ),
    TypeCue(
        re.compile(r"\b(?:Inc|Ltd|Corp)\. of \Z"), None, LOCATION, frozenset({ORGANIZATION, None})
    ),
    # A tagger has little evidence on a lone unknown word, so weaker cues decide its type.
    TypeCue(
        re.compile(r"\b(?:work(?:s|ed|ing)? (?:for|at)|employed (?:at|by)|employees? of) \Z"),
        re.compile(rf"[,.;]| (?:{_PREPOSITION}|as|since|until)\b"),
        ORGANIZATION,
        frozenset({LOCATION, OTHER, PERSON, None}),
        needs_lone_word=True,
    ),
    # The only name of a sentence is its subject, and the next sentence describes it.
    TypeCue(
        re.compile(r"(?:\A|[.!?] |\n)\Z"),
        re.compile(rf" [^.!?A-Z]{{1,150}}\.\s++The (?:{_COMPANY_NOUN})\b"),
        ORGANIZATION,
        frozenset({LOCATION, OTHER, PERSON, None}),
        needs_lone_word=True,
    ),
    # The news agency of a dateline: "OSLO (NTB) - ".
    TypeCue(
        re.compile(r"\(\Z"),
        re.compile(r"(?<=[A-Z]{2})\)(?: ?(?:--|—|_)| [-–] | *(?:\n|\Z))"),
        ORGANIZATION,
        frozenset({LOCATION, OTHER, None}),
    ),
)

NAME_GRAMMAR = NameGrammar(
    # After a comma, a suffix of two letters is more often a state: "Calgary, AB".
    legal_suffix=re.compile(
        r"(?:(?:,? (?:(?:Inc|INC|Ltd|LTD|L\.L\.C|L\.P)\b\.?|LLC|LLP|LP|Incorporated)"
        rf"|(?: &)? (?:(?:{_ABBREVIATED_SUFFIX}|[NB]\.V|S\.A(?:\.S)?|S\.p\.A)\b\.?"
        r"|AB|AG|AS|ASA|BV|Corporation|GmbH|Limited|NV|Oy|Oyj|PLC|Plc|plc|SA|SE))(?![\w-])){1,3}+"
    ),
    name_separator=re.compile(
        r"(?:(?<=\b(?:Inc|Ltd)\.)|(?<=\bL\.P\.)) (?=[A-Z])"
        r"|(?:(?<=\b(?:Inc|Ltd)\.)|(?<=\bCorp\.)) of |(?<=\.) (?=(?:Mr|Mrs|Ms)\. )"
    ),
    generation_suffix=re.compile(r",? [JS]r\b\.?| (?:II|III|IV)\b"),
    nickname=re.compile(
        rf" [\"“'‘(](?P<nickname>{_CAPITALIZED}(?: {_CAPITALIZED})?)[\"”'’)](?= {_CAPITALIZED})"
    ),
    person_separator=re.compile(
        r" (?:(?:van|von|der|den|de|del|della|di|da|dos|du|la|le|bin|ibn|ben) ){0,2}(?:[ae]l-)?"
    ),
    initials=re.compile(r"(?<![\w.&-])(?!U\.[SKN]\.)(?:[A-Z]\. ?){1,3}\Z"),
    name_prefix=re.compile(
        r"\b(?:(?:St|Ste|Mt|Ft)\. |[OD]['’]|(?:Fort|Las|Los|Mount|San|(?<=[a-z,] )New) )\Z"
    ),
    hyphenated_prefix=re.compile(
        rf"\b(?!(?:Anti|Ex|Non|Post|Pre|Pro|Then|[DR])-)(?:{_CAPITALIZED}-){{1,3}}\Z"
    ),
    hyphenated_suffix=re.compile(rf"(?:-(?!(?i:{_COMPOUND_ENDING})\b){_CAPITALIZED}){{1,3}}"),
    abbreviated_ending=re.compile(rf"(?:\.[A-Z]|\b(?:{_ABBREVIATED_SUFFIX}|[JS]r))\Z"),
    # "D-" and "R-" are a politician's party: "Sen. Ada Voss, D-Ohio".
    excess_prefix=re.compile(
        rf"(?:(?:the|{_PREPOSITION}) )++|(?:(?<=, )|(?<=\())[DR]-(?=[A-Z][a-z.])"
    ),
    excess_suffix=re.compile(
        rf"(?:-(?i:{_COMPOUND_ENDING})| (?:born|based)|(?: (?:the|{_PREPOSITION}))+)\Z"
    ),
    possessive=re.compile(r" ?['’][sS]\Z"),
    honorific=re.compile(r"(?:Mr|Mrs|Ms)\. (?=\w+\Z)"),
    job_titles=frozenset(_JOB_TITLES.split()),
    noble_titles=frozenset(_NOBLE_TITLES.split()),
    head_noun_types=dict.fromkeys(_ORGANIZATION_NOUNS.split(), ORGANIZATION)
    | dict.fromkeys(_LOCATION_NOUNS.split(), LOCATION),
    country_abbreviations=frozenset({"US", "U.S.", "USA", "U.S.A.", "UK", "U.K.", "UAE", "USSR"}),
    type_cues=_TYPE_CUES,
    alias_cue=re.compile(r"^\W*[(\[]|\b(?:known|called|born|née|or|aka|a\.k\.a|alias|simply)\b"),
    relative_cue=re.compile(
        r"\b(?:(?:grand|step)?(?:son|daughter|father|mother|child(?:ren)?|parent)s?|brothers?"
        r"|sisters?|wife|husband|widow|uncle|aunt|nephew|niece|cousin|married|born to)\b"
        r"[^.;]{0,40}\Z"
    ),
    non_person_cue=re.compile(r"\b(?:[Ii]n|[Aa]t|[Tt]he|near|joined|founded|acquired) \Z"),
)
