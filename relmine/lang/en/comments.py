"""Rewriting the comment of an ontology's property as a sentence with {head} and {tail}.

An entailment model reads the result as a claim, so a comment that fits no rule gives None.
"""

import html
import re

from relmine.data.mention_types import LOCATION, ORGANIZATION, PERSON
from relmine.lang.en.inflection import is_plural
from relmine.lang.en.syntax import ADVERB, FINITE_VERB, PAST_VERB, build_alternation
from relmine.lang.identifiers import normalize_identifier, split_camel_case
from relmine.lang.rules import ArgumentNames

_MAX_WORD_COUNT = 18
_TYPE_NOUNS = {
    PERSON: ("person", "individual"),
    ORGANIZATION: ("organization", "organisation", "company"),
    LOCATION: ("place", "location"),
}
_GENERIC_NOUNS = ("item", "thing", "entity", "resource")
_IRREGULAR_PLURALS = ("people", "children", "alumni")
_INVARIANT_NOUNS = ("headquarters", "series", "species")
_PREPOSITION = build_alternation("prepositions")
_AUXILIARY = build_alternation("auxiliaries")
_RELATIVE_WORD = r"(?:that|which|who|whom|whose|where|when)\b"
_ARTICLE = "(?:the|an?|this)"

_MARKUP = re.compile(r"\[\[(\w+)\]\]|\[([^][]*)\]\([^()]*\)|<[^<>]*>|\s*\([^()]*\)(?!\w)")
_SUBPROPERTY_NOTICE = re.compile(r"(?i)^an? sub-? ?property of \w+\. ")
_FIRST_CLAUSE_END = re.compile(
    r",? (?:e\.g\.|i\.e\.|for example|for instance|such as)|(?<!\betc)\.(?: |$)"
    r"|;| -+ |—|, if \w+\.$"
)
_INTRODUCTION = re.compile(
    r"(?i)^(?:(?:this|the|an?) (?:object |datatype )?(?:property|relation(?:ship)?) (?:that )?)?"
    r"(?:(?:indicates|specifies|identifies|denotes|represents|states|records|gives|refers to"
    r"|points to|links to|(?:is )?used to (?:indicate|specify|state))(?: that)? )?"
    r"(?:a (?:pointer|link|reference) to )?"
)
_SUBJECT_PRONOUN = r"\b(?:he or she|he/she|it|he|she)\b"
_POSSESSIVE_PRONOUN = r"\b(?:his or her|his/her|its|their|his)\b"
_SINGULAR_VERBS = {"are": "is", "were": "was", "have": "has", "do": "does"}
# What may follow a complete noun phrase. Another noun would make it a modifier.
_PHRASE_END = rf"(?=$|'s\b| (?:{_PREPOSITION}|{ADVERB}|{FINITE_VERB}))"


def rewrite_comment(comment: str, head: ArgumentNames, tail: ArgumentNames) -> str | None:
    """Return the first sentence of `comment` as a claim about {head} and {tail}, or None.

    >>> person, place = ArgumentNames(["Person"], []), ArgumentNames(["Place"], [])
    >>> rewrite_comment("The place where the person was born.", person, place)
    '{tail} is the place where {head} was born.'
    """
    text = _extract_first_clause(comment)
    if not re.fullmatch(r"[^\W\d_](?:[^\W_]|[ '/-])*", text) or text.count(" ") >= _MAX_WORD_COUNT:
        return None
    head_noun, tail_noun = _build_noun_pattern(head, "subject"), _build_noun_pattern(tail, "object")
    if link := re.fullmatch(
        r"(?:relates|links|connects|associates) (?P<source>.+?) (?:to|with) (?P<target>.+)", text
    ):
        claim = _rewrite_link(link["source"], link["target"], head_noun, tail_noun)
    else:
        claim = _rewrite_clause(text, head_noun, tail_noun) or _rewrite_noun_phrase(
            text, head_noun, tail_noun
        )
    return claim and claim + "."


def _extract_first_clause(comment: str) -> str:
    """Remove markup, examples and an introduction such as "Indicates". Lower the first letter."""
    text = " ".join(html.unescape(comment[:1000]).replace("\\n", " ").replace("’", "'").split())
    text = re.sub(
        r"\(s\)(?=(?: \([^()]*\))? (?:that|which))", "s", text
    )  # The verb after it is plural.
    text = _MARKUP.sub(lambda match: split_camel_case(match[1] or match[2] or ""), text)
    text = _FIRST_CLAUSE_END.split(_SUBPROPERTY_NOTICE.sub("", text), maxsplit=1)[0]
    text = re.sub(r"\b(?:[A-Z][a-z]+){2,}\b", lambda match: split_camel_case(match[0]), text)
    text = _INTRODUCTION.sub("", text.strip())
    return text[:1].lower() + text[1:]


def _build_noun_pattern(names: ArgumentNames, role_noun: str) -> str:
    """Match a noun for the argument, or several such as "person or organization"."""
    nouns = {*map(normalize_identifier, names.class_names), *_GENERIC_NOUNS, role_noun}
    nouns.update(noun for name in names.mention_types for noun in _TYPE_NOUNS.get(name, ()))
    noun = "|".join(re.escape(noun) for noun in sorted(filter(None, nouns), key=len, reverse=True))
    return rf"(?i:(?:{noun})(?:(?: or |/)(?:{_ARTICLE} )?(?:{noun}))*+)"


def _is_only_noun_of(phrase: str, noun: str, other_noun: str) -> bool:
    """Return whether `phrase` starts with an article and `noun`, and not with `other_noun`."""
    matches = (
        re.match(f"{_ARTICLE} {pattern}{_PHRASE_END}", phrase) for pattern in (noun, other_noun)
    )
    return [*map(bool, matches)] == [True, False]


def _rewrite_link(source: str, target: str, head_noun: str, tail_noun: str) -> str | None:
    """Rewrite "relates `source` to `target`", where `target` refers back to `source`."""
    if _is_only_noun_of(source, tail_noun, head_noun):
        return None
    if not re.fullmatch(rf"{_ARTICLE} (?:{head_noun}|\w+)", source):
        return None
    target = re.sub(rf"\bthey ((?:{ADVERB} )?)(\w+)", _conjugate_verb, target, count=1)
    target = re.sub(_SUBJECT_PRONOUN + r"|\bthem\b", "{head}", target, count=1)
    if "{head}" not in target:
        target = re.sub(_POSSESSIVE_PRONOUN, "{head}'s", target, count=1)
    return _rewrite_noun_phrase(target, head_noun, tail_noun)


def _conjugate_verb(match: re.Match[str]) -> str:
    """Replace "they live" with "{head} lives"."""
    adverb, verb = match.groups()
    if verb in _SINGULAR_VERBS:
        verb = _SINGULAR_VERBS[verb]
    elif not re.fullmatch(f"{PAST_VERB}|{_AUXILIARY}", verb):
        verb = re.sub("(?<=[^aeiou])y$", "ie", re.sub("(s|sh|ch|x|o)$", r"\1e", verb)) + "s"
    return f"{{head}} {adverb}{verb}"


def _rewrite_clause(text: str, head_noun: str, tail_noun: str) -> str | None:
    """Rewrite "a person works for an organization". If both nouns fit, the head is the first."""
    for subject, complement, subject_noun, complement_noun in (
        ("{head}", "{tail}", head_noun, tail_noun),
        ("{tail}", "{head}", tail_noun, head_noun),
    ):
        match = re.fullmatch(
            rf"(?:{_ARTICLE}|one) {subject_noun} (?P<predicate>(?=(?:{ADVERB} )?{FINITE_VERB}).+)"
            rf" (?:{_ARTICLE}|another|the other|an? \w+) {complement_noun}",
            text,
        )
        if not match or re.search(rf"\b{_RELATIVE_WORD}", match["predicate"]):
            continue
        # "A city located in the country" is a noun phrase for the tail.
        has_participle = re.match(rf"{PAST_VERB} (?:{_PREPOSITION}|or |and )", match["predicate"])
        if not has_participle or _is_only_noun_of(text, head_noun, tail_noun):
            return f"{subject} {match['predicate']} {complement}"
    return None


def _rewrite_noun_phrase(text: str, head_noun: str, tail_noun: str) -> str | None:
    """Rewrite a phrase that describes the tail and mentions the head once."""
    # Any other word that ends in s may be a verb.
    bare_noun = rf"(?:(?!{_ARTICLE} |one )\w+(?<!ing)(?<!ed)(?<!s)|{tail_noun}s)"
    if re.match(rf"{bare_noun} (?:of |{_RELATIVE_WORD})", text):
        text = f"the {text}"
    if "{head}" not in text:
        reference = rf"\b(?:(?:the|an?) {head_noun}|this (?:{head_noun}|\w+\b))"
        if re.match(head_noun, "person"):
            reference = rf"(?:{reference}|\bsomeone\b)"
        # At the start, only a possessor is the head: "the person's employer".
        text = re.sub(rf"(?!^){reference}{_PHRASE_END}|^{reference}(?='s )", "{head}", text)
    if text.count("{head}") != 1 or not re.match(r"(?:the|an?|\{head\}'s) ", text):
        return None
    if _is_only_noun_of(text, head_noun, tail_noun) or not _is_noun_phrase(text):
        return None
    first_phrase = re.split(rf" (?:{_PREPOSITION}|{_RELATIVE_WORD}|{PAST_VERB}|\{{)", text)[0]
    article, noun = first_phrase.split()[0], first_phrase.split()[-1]
    is_set = noun in _IRREGULAR_PLURALS or (is_plural(noun) and noun not in _INVARIANT_NOUNS)
    return f"{{tail}} is {'one of ' if is_set and article not in ('a', 'an') else ''}{text}"


def _is_noun_phrase(text: str) -> bool:
    """Return whether `text` has no main verb, and no second clause or alternative."""
    before, _, after = text.partition("{head}")
    main_phrase, *relative_clauses = re.split(rf"\b{_RELATIVE_WORD}", before)
    if re.search(rf"\b{_AUXILIARY}|\w\w[^\Ws]s {_ARTICLE} ", main_phrase):
        return False
    if re.search(rf"\b(?:and|or|but|if|whether|{_RELATIVE_WORD})\b|\bthis\b", after):
        return False
    if relative_clauses:
        return len(relative_clauses) == 1
    if not before or re.search(rf"\b{_PREPOSITION} $|ing $", before):
        # No verb follows "the founder of {head}".
        has_verb = re.search(rf"\b{_AUXILIARY}|\w\w[^\Ws]s (?:{_ARTICLE}|how|what) ", after)
        return not has_verb and bool(re.match(rf"$|'s | {_PREPOSITION}", after))
    # The relative pronoun is omitted: "the organization {head} works for".
    return bool(re.match(rf" (?:{ADVERB} )?{FINITE_VERB}", after))
