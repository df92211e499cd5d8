"""Detect entity pairs about which an English sentence asserts no relation."""

import re
from collections.abc import Sequence

from relmine.lang.en.possessives import is_about_possessed_noun
from relmine.lang.en.syntax import build_alternation

# These cancel a pair if they are between its mentions, and the second is in their scope.
_CUE_BETWEEN = re.compile(
    r"""(?:\b(?:
        not(?!\ (?:only|just|until|far|long|least|to\ be\ confused)\b)
      | never | cannot | neither | nor
      | no(?!\ (?:less|more|fewer|later|doubt)\b)(?=\ [^\W\d]) | den(?:y|ies|ied) | instead\ of
      | rather\ than | (?:fail|refus|declin)(?:e?s?|ed|ing)\ to | unable\ to | yet\ to
      | may | might | could | should | would(?!\ (?:later|eventually|go\ on|then)\b)
      | (?<!his\ )(?<!her\ )(?<!the\ )will | possibly | perhaps
      | allegedly | reportedly | supposedly
      | rumou?red | (?:un)?likely\ to | (?:is|are|was|were)\ (?:set|about|due|going)\ to
      | (?:plan|intend|hop|want|wish|aim|seek|attempt|propos|expect|offer|threaten|tr[iy])
        (?:e?s?|n?ed|n?ing)\ to | sought\ to | consider(?:s|ing)\ (?=\w+ing) | in\ talks
    ) | n['’]t)\b(?:,\ [^,]{1,30},)?""",
    re.VERBOSE,
)
# These cancel every pair in their scope.
_CUE_BEFORE = re.compile(
    r"""\b(?:
        [Ii]f | [Uu]nless | [Ww]hether | Suppose | Imagine | Perhaps | Maybe
      | Neither | Reportedly
      | (?: [Rr]umou?r\w* | [Ss]peculat\w+ | den(?:y|ies|ied) | (?<!no\ )doubt\w* | false | untrue
          | not\ (?:true|the\ case) | [Nn]o\ (?:evidence|proof|sign) | (?:un)?likely | possible
        )(?:\ \w+){0,2}\ that
    )\b""",
    re.VERBOSE,
)
# A comma or "and" before another name only continues a list.
_CLAUSE_END = re.compile(
    r"""[;:()] | [.!?](?:\s+[A-Z]|\s*$) | (?:,|\band)\s+(?!the\b|or\b|and\b|nor\b)[a-z]
      | \b(?:but|which|who|whose|while|although|though|because|since)\b
      | \b(?:when|where|until|after|before)\b
    """,
    re.VERBOSE,
)
# After a cue, these presuppose that the relation holds now: "will remain", "refused to resign".
_PRESUPPOSITION = re.compile(
    r"""(?:\ (?:not|also|still|now|then|soon|to|be|\w+ly))*\ (?:
        step(?:ping)?\ (?:down|aside) | stand(?:ing)?\ down | resign(?:ing)? | quit(?:ting)?
      | retir(?:e|ing)(?!\ (?:to|in\ [A-Z])) | leav(?:e|ing)(?!\ (?:\w+\ )?(?:for|to)\b)
    )\b
    | (?<!not)(?<!n['’]t)(?<!never)(?:\ (?:also|now|then|to|be|\w+ly))*\ (?:
        remain(?:ing)? | stay(?:ing)?(?!\ (?:away|out|clear)) | retain | keep(?!\ \w+ing\b) | still
      | continu(?:e|ing)(?=\ (?:as|in|at|with|his|her|to\ (?!buy|pursue|seek)|\w+ing)\b)
    )\b""",
    re.VERBOSE,
)
_QUESTION_END = re.compile(r"""[^.!?"“”]*\?(?!["”])""")

# In these patterns, X stands for the first mention.
_EVENT = rf"(?:{build_alternation('event_nouns')}|plans\b|attempts?\b|efforts?\b)"
_EVENT_NOUN = re.compile(rf"\b{_EVENT}")
_PREPOSITION = r"(?:of|for|with|to|by|at|as|in|from|between)"
_MODIFIERS = r"(?:[^\s,;]+\ ){0,4}?"
# A noun phrase that contains both mentions: "X's purchase of Y", "the merger of X and Y".
_EVENT_PHRASE = re.compile(
    rf"""(?: X(?:['’]s?)?\ {_MODIFIERS}{_EVENT}\ {_PREPOSITION}\ {_MODIFIERS}
          | \b{_EVENT}\ {_PREPOSITION}\ (?:the\ )?X\ (?:and|by|to|with|of|for|from|as)\ {_MODIFIERS}
    )$""",
    re.VERBOSE,
)
_CANCELED = r"""(?:
    abandon(?:ed|s) | abort(?:ed|s) | block(?:ed|s) | call(?:ed|s)\ off | cancel(?:l?ed|s)
  | dropped | rebuffed | reject(?:ed|s) | scrap(?:ped|s) | shelved | thwarted | vetoed | withdrawn
  | withdrew | postponed | turned\ down | voted\ down | put\ on\ hold
)"""
_FAILURE = rf"""(?:\ (?:has|have|had|later|then|soon|\w+ly))*\ (?:
    f(?:ell|alls?|allen)\ (?:through|apart) | collapse[sd] | broke(?:n)?\ down | lapsed | stalled
  | fail(?:ed|s)(?!\ to\ (?!close|go|materiali)) | came\ to\ nothing | foundered
  | (?:is|are|was|were|been|remains?)(?:\ (?:later|then|still|now|\w+ly))?
    \ (?:{_CANCELED}|off(?=\W*$)|pending|unsuccessful|denied|(?:never|not)\ (?:complet|finali)\w+)
  | (?:never|did\ not|didn['’]t|will\ not|won['’]t|may\ not|(?:is|not)\ yet(?:\ to)?|yet\ to)
    \ (?:happen|clos|materiali|proceed|succeed|t(?:ake|ook)\ place
        |(?:go|went)\ (?:ahead|through))\w*
)\b"""
# The predicate of the event phrase, after an optional adjunct or parenthetical.
_FAILURE_PREDICATE = re.compile(
    rf"""(?:\ [A-Z][\w.]*)*(?:\ {_PREPOSITION}(?:\ [^\s,;]+){{1,4}}?)?
        (?:,\ [^,;]{{1,80}},|\ \([^()]{{1,80}}\))?{_FAILURE}""",
    re.VERBOSE,
)
_UNREALIZED_EVENT = re.compile(
    rf"""\b(?: (?:planned|proposed|failed|attempted|abortive|unsuccessful|possible|potential
               |pending|{_CANCELED})\ (?:[^\s,;]+\ ){{0,3}}?
             | {_CANCELED}\ X['’]s?\ {_MODIFIERS}){_EVENT}""",
    re.VERBOSE,
)
_AGREEMENT = re.compile(r"\b(?:agreed|bid|offer\w*|announced|signed|deal)\b")
_FAILURE_CLAUSE = re.compile(
    rf"[^.;]*?(?:\b(?:but|before|although|until)|;)\ (?:the|that)\ {_EVENT}{_FAILURE}", re.VERBOSE
)
_CLAIM = re.compile(r"\b(?i:reports?|claims?|story|stories|suggestions?|allegations?|idea) that\b")
_REFUTATION = re.compile(
    r"[^.;]{0,60}? (?:is|are|was|were|proved?|turned out|been)(?: \w+){0,2}? "
    r"(?:false|untrue|wrong|unfounded|baseless|denied|incorrect|a hoax|not true)\b"
)

# An anaphor is often closer to the second mention than the name is, so that a cue after the name
# precedes the pair: "Voss denied she works for Telk". These match from a cue to the anaphor.
_POSSESSIVES = ("his", "her", "its", "their")
_SUBJECT = re.compile(r"s?he|it|they|the [a-z]+")
_TO_SUBJECT = re.compile(
    r"""(?: (?<=deny) | (?<=denie[sd])
          | (?:\ \w+){0,2}\ (?:sa(?:ys?|id)|claim|confirm|stat|think|thought|believ|mean|prov|show)
            (?:e?[sdt]?|ed|n)
        )(?:\ that)?\ $""",
    re.VERBOSE,
)
_TO_OBJECT = re.compile(r"(?: \w+){1,2} $")
# A possessive presupposes its relation ("will join her husband Ben"), unless the verb creates it.
_CREATING_VERB = re.compile(
    r"\b(?:ha(?:ve|d)|ma[kd]e|g[eo]t|(?:earn|open|establish)(?:ed)?|(?:receive|locate|base)d?) $"
)
_GOAL_PREPOSITION = re.compile(r"(?<!marriage) (?:in)?to ")
_CONTEXT_LENGTH = 300  # characters


def is_hedged(text: str, span: Sequence[int]) -> bool:
    """Return whether `text` denies the pair, hedges it, or makes a statement about a third entity.

    `span` is the head's start and end, then the tail's.

    >>> is_hedged("Norva may buy Telk.", (0, 5, 14, 18))
    True
    >>> is_hedged("Norva, which did not comment, bought Telk.", (0, 5, 37, 41))
    False
    """
    return find_hedge_cue(text, span) is not None


def find_hedge_cue(text: str, span: Sequence[int]) -> str | None:
    """Return the words that make `is_hedged` true, or None.

    >>> find_hedge_cue("Norva plans to move its offices to Lyon.", (20, 23, 35, 39))
    'plans to'
    """
    (first_start, first_end), (second_start, second_end) = sorted(
        [tuple(span[:2]), tuple(span[2:])]
    )
    before = _collapse_whitespace(text[max(first_start - _CONTEXT_LENGTH, 0) : first_start])
    between = _collapse_whitespace(
        text[max(first_end, second_start - _CONTEXT_LENGTH) : second_start]
    )
    after = _collapse_whitespace(text[second_end : second_end + _CONTEXT_LENGTH])
    first, second_initial = text[first_start:first_end], text[second_start : second_start + 1]
    if _QUESTION_END.match(after):
        return "?"
    if second_start - first_end > _CONTEXT_LENGTH:
        return _find_cue_in_scope("", between, second_initial)
    if first.lower() in _POSSESSIVES:
        between = f"'s{between}"
    return (
        _find_cue_in_scope(before, between, second_initial)
        or _find_cue_before_anaphor(before, first, between + second_initial)
        or _find_unrealized_cue(before, between, after)
        or (
            _describe_possession(first, between)
            if is_about_possessed_noun(before, between)
            else None
        )
    )


def _describe_possession(first: str, between: str) -> str:
    """Return the possessor with its next word, as in "Voss's son", or else the "of" before it."""
    if not between.startswith(("'", "’")):
        return f"of {first}"
    suffix, _, rest = between.partition(" ")
    possessor = first if first.lower() in _POSSESSIVES else first + suffix
    return f"{possessor} {rest.partition(' ')[0].rstrip(',')}"


def _collapse_whitespace(text: str) -> str:
    return text if text.isprintable() and "  " not in text else re.sub(r"\s+", " ", text)


def _find_cue_in_scope(before: str, between: str, second_initial: str) -> str | None:
    # The first mention is masked, so that its words and periods end no clause.
    context = f"{before}X{between}{second_initial}"
    cues = [
        *_CUE_BEFORE.finditer(context, 0, len(context) - 1),
        *(
            cue
            for cue in _CUE_BETWEEN.finditer(context, len(before) + 1)
            if cue.end() < len(context) and not _PRESUPPOSITION.match(context, cue.end())
        ),
    ]
    return next((cue[0] for cue in cues if not _CLAUSE_END.search(context, cue.end())), None)


def _find_cue_before_anaphor(before: str, first: str, between: str) -> str | None:
    """Return a cue that governs `first`, if that is an anaphor in the second mention's clause."""
    patterns = [_TO_SUBJECT] if _SUBJECT.fullmatch(first) else []
    if first in ("him", "them") or (
        first in _POSSESSIVES
        and (_GOAL_PREPOSITION.search(between) or _CREATING_VERB.search(before))
    ):
        patterns.append(_TO_OBJECT)
    for pattern in patterns:
        for cue in _CUE_BETWEEN.finditer(before):
            if (
                pattern.match(before, cue.end())
                and not _PRESUPPOSITION.match(before, cue.end())
                and not _CLAUSE_END.search(f"{before[cue.end() :]}x{between}")
            ):
                return cue[0]
    return None


def _find_unrealized_cue(before: str, between: str, after: str) -> str | None:
    """Return the words that say that the pair's event failed, or that its claim is refuted."""
    context = f"{before[-60:]}X{between}"
    if _EVENT_NOUN.search(context) and (phrase := _EVENT_PHRASE.search(context)):
        if failure := _FAILURE_PREDICATE.match(after):
            return failure[0].strip(" ,")
        modified = _UNREALIZED_EVENT.search(context, max(phrase.start() - 30, 0))
        if modified and modified.end() > phrase.start():
            return modified[0].split()[0]
    cue = _FAILURE_CLAUSE.match(after) if _AGREEMENT.search(between) else None
    claim = _CLAIM.search(before) if " that" in before else None
    if not cue and claim and not _CLAUSE_END.search(before[claim.end() :] + between):
        cue = _REFUTATION.match(after)
    return cue and cue[0].strip(" ,;")
