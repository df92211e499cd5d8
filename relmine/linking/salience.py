"""The candidate antecedents of one document, ranked by salience."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import itemgetter

from relmine.lang.rules import Gender

# The weight of a mention by its role. It halves with each sentence, and with each paragraph.
SUBJECT_WEIGHT = 4.0
FOCUS_WEIGHT = 3.0  # a subordinate subject, a new relative, or a direct object
POSSESSOR_WEIGHT = 1.5
DEFAULT_WEIGHT = 1.0
QUALIFIER_WEIGHT = 0.5  # "Norway" in "Bergen, Norway"

_TOPIC_BONUS = 0.5
_MENTION_BONUS, _MAX_MENTION_COUNT = 0.1, 5
_MAX_POOL_SIZE = 16  # candidates that are kept after a ranking, which keeps the time linear


@dataclass(slots=True, eq=False)
class Referent:
    """A candidate antecedent. With no `entity` it competes for anaphors, but gives no link."""

    entity: int | str | None = None
    type: str | None = None
    may_be_person: bool = False
    may_be_thing: bool = False
    gender: Gender | None = None
    nouns: set[str] = field(default_factory=set)  # head nouns of its name and its definition
    is_topic: bool = False
    is_prominent: bool = False  # whether a mention had `FOCUS_WEIGHT` or more
    mention_count: int = 0
    weight: float = 0.0  # at `time`
    time: int = 0


class SalienceModel:
    def __init__(self) -> None:
        self.time = 0  # the count of sentence and paragraph boundaries so far
        # Ordered sets. A referent of unknown type is in both.
        self._people: dict[Referent, None] = {}
        self._things: dict[Referent, None] = {}

    def add_mention(self, referent: Referent, weight: float) -> None:
        referent.weight = max(weight, referent.weight * 0.5 ** (self.time - referent.time))
        referent.time = self.time
        referent.mention_count += 1
        referent.is_prominent |= weight >= FOCUS_WEIGHT
        if referent.may_be_person:
            self._people[referent] = None
        if referent.may_be_thing:
            self._things[referent] = None

    def rank_referents(
        self, is_personal: bool, get_agreement: Callable[[Referent], float]
    ) -> list[tuple[float, Referent]]:
        """Return the referents by descending salience times agreement, where that is positive."""
        pool = self._people if is_personal else self._things
        if len(pool) > 2 * _MAX_POOL_SIZE:
            for referent in sorted(pool, key=self._compute_salience)[:-_MAX_POOL_SIZE]:
                del pool[referent]
        scores = [
            (agreement * self._compute_salience(referent), referent)
            for referent in pool
            if (agreement := get_agreement(referent))
        ]
        return sorted(scores, key=itemgetter(0), reverse=True)

    def _compute_salience(self, referent: Referent) -> float:
        return (
            referent.weight * 0.5 ** (self.time - referent.time)
            + _MENTION_BONUS * min(referent.mention_count, _MAX_MENTION_COUNT)
            + _TOPIC_BONUS * referent.is_topic
        )
