"""The morphology and context of names in English."""

import re

from relmine.lang.rules import NameRules

NAME_RULES = NameRules(
    definite_article="the",
    genitive_preposition="of",
    plural_suffix="s",
    adjective_suffixes=("ic", "ive"),
    headline_verb_suffixes=("s", "ed"),
    capitalized_function_words=frozenset({"I"}),
    abstract_noun=re.compile(r"[a-z]{3,}(?:[ie]ty|ism)"),
    headline=re.compile(
        r"(?:[A-Z][\w'’-]*+[,:]? (?:[a-z]{1,3} )?){2,15}[A-Z][\w-]*+(?=[.!?]| *\n|$)"
    ),
    left_boundary=re.compile(
        r"(?<=[(\"\n])|(?<=, )|(?<= (?:in|to|by|at|on|as) )|(?<= (?:the|and|for) )"
        r"|(?<= (?:from|with) )"
    ),
    right_boundary=re.compile(r"[.,;:)\"\n]| (?:\(|(?:and|is|was|in|to|the|for|as|on|with) )"),
    honorific=re.compile(r"(?<=\b(?:Mr|Ms|Dr)\. )|(?<=\bMrs\. )"),
    initial=re.compile(r"(?<![a-z\d])(?<!U\.)[A-Z]\. $"),  # "D. F. Easton", but not "U.S. Steel"
    compound_ending=re.compile(
        r"[a-z]{3,}ed|born|led|run|made|built|like|style|wide|era|area|free|speaking|specific"
        r"|dependent|positive|negative|resistant"
    ),
    suspended_hyphen_conjunctions=frozenset({"and", "or"}),
)

# In English text, a foreign preposition between capitalized words is part of a name.
NAME_PARTICLE = re.compile(r" (?:d['’]|(?:de|del|della|di|do|da|du|bei|am|sur|von|van|upon) )[A-Z]")
