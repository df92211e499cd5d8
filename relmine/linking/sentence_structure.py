"""The grammatical roles of one sentence's mentions, from surface patterns without a parser."""

import re

from relmine.data.mention_types import LOCATION
from relmine.lang.rules import PronounRules
from relmine.linking import salience
from relmine.linking.passage import Passage
from relmine.linking.salience import Referent

_MAX_CONTEXT_LENGTH = 300  # characters before a mention that a pattern reads


class SentenceStructure:
    """The caller sets `subject`, `name` and `possessor` as it reads the mentions in order."""

    def __init__(self, passage: Passage, rules: PronounRules, start: int, end: int) -> None:
        self._passage, self._text, self._rules = passage, passage.text, rules
        self.start, self.end = start, end
        # The referents of the latest subject, name and possessive, and the end offsets.
        self.subject: Referent | None = None
        self.name: Referent | None = None
        self.possessor: Referent | None = None
        self.subject_end = self.name_end = start

    def get_subject_weight(self) -> float:
        return salience.FOCUS_WEIGHT if self.subject else salience.SUBJECT_WEIGHT

    def compute_weight(self, start: int, end: int, previous_word: str) -> float:
        """Return the weight of a noun phrase's role, which the words next to it show."""
        text, rules = self._text, self._rules
        if rules.possessive_suffix.match(text, end):
            return salience.POSSESSOR_WEIGHT
        if previous_word.lower() in rules.prepositions:
            return salience.DEFAULT_WEIGHT
        follows_location = self.name and self.name.type == LOCATION and self.name_end + 2 == start
        if follows_location and not text.startswith(" ", end):
            return salience.QUALIFIER_WEIGHT
        opens_sentence = (
            not self.subject
            and start - self.start < _MAX_CONTEXT_LENGTH
            and rules.subject_prefix.fullmatch(text, self.start, start)
        )
        if opens_sentence or rules.predicate.match(text, end, self.end):
            return self.get_subject_weight()
        return salience.DEFAULT_WEIGHT

    def is_cataphor(self, anaphor: re.Match[str]) -> bool:
        """Return whether a subject that `anaphor` may mean follows it: "In her youth, Voss"."""
        return (
            anaphor.lastgroup == "possessive"
            and not (self.subject or self.name)
            and self._passage.get_previous_word(anaphor.start())[0].lower()
            in self._rules.prepositions
        )

    def find_disjoint_referent(self, anaphor: re.Match[str]) -> Referent | None:
        """Return the referent that `anaphor` cannot mean: "Voss saw her", "Voss is her aunt"."""
        text, rules, start = self._text, self._rules, anaphor.start()
        if (
            anaphor.lastgroup == "object"
            and start - self.subject_end < _MAX_CONTEXT_LENGTH
            and not rules.clause_boundary.search(text, self.subject_end, start)
        ):
            return self.subject
        is_predicate = (
            anaphor.lastgroup == "possessive"
            and rules.copula.fullmatch(text, self.name_end, start)
            and (
                anaphor[0].lower() not in rules.pronoun_genders or rules.relative.match(text, start)
            )
        )
        return self.name if is_predicate else None

    def find_local_possessor(self, start: int) -> Referent | None:
        """Return the referent that the structure gives the possessive at `start`, if any."""
        # It repeats the previous possessive, unless a name is the subject: "Her aunt Eva and her".
        has_other_subject = (
            self.subject and self.subject.entity is not None and self.subject is not self.possessor
        )
        if self.possessor and not has_other_subject:
            return self.possessor
        is_conjunct = self._rules.coordination.fullmatch(self._text, self.name_end, start)
        return self.name if is_conjunct else None
