"""English descriptions of a relation, from its label or from a sentence that states it."""

import re

from relmine.lang.en.syntax import ADVERB, PAST_VERB, WORDS, build_alternation

_PREPOSITION = build_alternation("prepositions")
_PARTICIPLE = rf"(?:{PAST_VERB}|born\b|[a-z]+(?:own|itten|iven|aken)\b)"
_PRESENT_VERB = r"[a-z]+[^\Wsui]s\b"
_COPULA = r"(?:is|was|are|were|been|be)\b"

# Each maps a label to phrases for "{head} PHRASE {tail}". The first match applies.
_VERB_PHRASES = {
    rf"({_COPULA} .*)": [r"\1"],
    rf"({_PARTICIPLE}.* by)": [r"was \1"],
    rf"({_PARTICIPLE}(?: .*)? {_PREPOSITION})": [r"is \1", r"was \1"],
    rf"({_PRESENT_VERB}(?: .*)? {_PREPOSITION})": [r"\1"],
    rf"(.* {_PREPOSITION})": [r"is the \1", r"is \1"],
    rf"({_PARTICIPLE} {_PREPOSITION} .*)": [r"is \1"],
    rf"({_PARTICIPLE}|{_PRESENT_VERB})": [r"\1"],
}
# The end of the text between two mentions, without an article.
_FINAL_PHRASE = re.compile(
    rf"(?P<subject>(?:^|\b(?:and|who|which|has|have|had|s?he|it|they) )(?:{ADVERB} )?)?"
    rf"(?P<word>\b(?:[a-z]{{3,}}|[A-Z]{{3}})\b)?,? ?(?P<preposition>\b{_PREPOSITION})?"
    r"(?: ?\b(?:the|an?))?$"
)
_PREDICATIVE = ("in", "at", "from", "with", "on", "near")  # "X is in Y" has a meaning.
_FUNCTION_WORDS = frozenset().union(
    *(WORDS[name] for name in ("prepositions", "determiners", "conjunctions", "auxiliaries"))
)


def list_label_wordings(label: str) -> list[str]:
    """Return sentences with {head} and {tail}, the likeliest first.

    >>> list_label_wordings("born in")[:2]
    ['{head} is born in {tail}.', '{head} was born in {tail}.']
    >>> list_label_wordings("has author")[0], list_label_wordings("treats")[0]
    ('The author of {head} is {tail}.', '{head} treats {tail}.')
    """
    noun = re.sub(r"^(?:has|have|had) (?:an? )?(?=\w)", "", label)
    noun_wordings = [
        f"The {noun} of {{head}} is {{tail}}.",
        f"{{tail}} is the {noun} of {{head}}.",
    ]
    for pattern, templates in _VERB_PHRASES.items() if noun == label else ():
        if match := re.fullmatch(pattern, label):
            wordings = [f"{{head}} {match.expand(template)} {{tail}}." for template in templates]
            return wordings + noun_wordings[:1] * (" " not in label)  # It may be a plural noun.
    # The label may be a verb with its object, as in "plays instrument" or "member of team".
    if re.match(rf"(?![a-z]{{9}}){_PRESENT_VERB} ", label) and noun == label:
        return [*noun_wordings, f"{{head}} {label} {{tail}}."]
    if re.search(rf"^\w+ {_PREPOSITION} ", noun):
        return [*noun_wordings, f"{{head}} is a {noun} {{tail}}."]
    return noun_wordings


def list_context_wordings(between: str) -> list[str]:
    """Return sentences from the text `between` two mentions. The earlier mention is {head}.

    >>> list_context_wordings(" is a pump maker based in ")
    ['{head} is based in {tail}.', '{head} is in {tail}.']
    >>> list_context_wordings(" later married "), list_context_wordings("'s son, ")
    (['{head} married {tail}.'], ['{tail} is the son of {head}.'])
    """
    match = _FINAL_PHRASE.search(" ".join(between.split())[-80:])
    assert match
    word, preposition = match["word"], match["preposition"]
    wordings = [f"{{head}} is {preposition} {{tail}}."] if preposition in _PREDICATIVE else []
    if not word or word in _FUNCTION_WORDS:
        return wordings
    phrase, has_subject = f"{word} {preposition or ''}".strip(), match["subject"] is not None
    if re.fullmatch(_PARTICIPLE, word):
        is_active = not preposition or (has_subject and preposition != "by" and word != "born")
        copula = "was" if preposition == "by" or re.search(r"\bwas\b|born", between) else "is"
        phrase = phrase if is_active else f"{copula} {phrase}"
    elif not (has_subject and re.fullmatch(_PRESENT_VERB, word)):
        if not preposition:
            return [f"{{tail}} is the {word} of {{head}}."]
        phrase = f"is the {phrase}"
    return [f"{{head}} {phrase} {{tail}}.", *wordings]
