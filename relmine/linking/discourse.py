"""One pass over a document's mentions, which resolves each anaphor from those before it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from relmine.data.mention_types import PERSON
from relmine.lang.rules import Gender, PronounRules
from relmine.linking import salience
from relmine.linking.passage import Link, Passage
from relmine.linking.referents import ReferentBuilder, compute_agreement
from relmine.linking.salience import Referent, SalienceModel
from relmine.linking.sentence_structure import SentenceStructure

_MAX_HONORIFIC_LENGTH = 14  # characters, with its period and a space
_MIN_UNTAGGED_RATIO = 2.0  # of the topic's score to the next score, in an untagged passage
_MIN_NEUTER_SCORE = 0.5
_SAME_SENTENCE_FACTOR = 3.0  # for a referent in the sentence of a neuter possessive


class Mention(NamedTuple):
    start: int
    end: int
    kind: str  # "name", "unlinked", "relative" or "anaphor"
    source: Link | re.Match[str]  # a link only for the kind "name"


class Discourse:
    _sentence: SentenceStructure  # set by `read_sentence`

    def __init__(
        self,
        passage: Passage,
        topic: Referent | None,
        builder: ReferentBuilder,
        rules: PronounRules,
    ) -> None:
        self._passage, self._text = passage, passage.text
        self._topic, self._builder, self._rules = topic, builder, rules
        self._model, self._sentence_index = SalienceModel(), 0
        self._referents: dict[int | str | None, Referent] = {}
        if topic:
            self._referents[topic.entity] = topic
            self._model.add_mention(topic, salience.POSSESSOR_WEIGHT)

    def read_sentence(
        self, index: int, start: int, end: int, mentions: list[Mention]
    ) -> Iterator[Link]:
        """Yield the links of the anaphors among `mentions`, which are sorted by offset."""
        self._model.time += index - self._sentence_index + (self._text[start - 1 : start] == "\n")
        self._sentence_index = index
        sentence = self._sentence = SentenceStructure(self._passage, self._rules, start, end)
        relative: re.Match[str] | None = None  # pending, since its name may follow
        cataphors: list[re.Match[str]] = []  # pending until the subject
        for mention in mentions:
            source, is_name = mention.source, mention.kind in ("name", "unlinked")
            if relative and not (
                is_name
                and self._rules.apposition.fullmatch(self._text, relative.end(), mention.start)
            ):
                self._read_relative(relative, None)
                relative = None
            if relative:
                self._read_relative(relative, self._register_name(mention, is_subject=True))
                relative = None
            elif is_name or isinstance(source, Link):
                self._read_name(mention)
            elif mention.kind == "relative":
                relative = source
            elif sentence.is_cataphor(source):
                cataphors.append(source)
            else:
                yield from self._resolve_anaphor(source)
            while cataphors and sentence.subject:
                yield from self._resolve_anaphor(cataphors.pop())
        if relative:
            self._read_relative(relative, None)
        self._add_unnamed_subject(end)
        for anaphor in cataphors:
            yield from self._resolve_anaphor(anaphor)

    def _add_mention(self, referent: Referent, weight: float, end: int) -> None:
        self._model.add_mention(referent, weight)
        if weight >= salience.FOCUS_WEIGHT:
            self._sentence.subject, self._sentence.subject_end = referent, end
            if not self._topic and referent.entity is not None:  # No title names a topic.
                self._topic, referent.is_topic = referent, True

    def _add_unnamed_subject(self, end: int) -> None:
        """Add a referent for a subject that is no mention: "The roof fell. It was old."."""
        possessor = self._sentence.possessor
        if not (self._sentence.subject or (possessor and possessor.may_be_thing)):
            self._add_mention(Referent(may_be_thing=True), salience.SUBJECT_WEIGHT, end)

    def _register_name(self, mention: Mention, is_subject: bool) -> Referent:
        """Return the referent of a name, which is built at its first mention."""
        start, end, _, source = mention
        name = self._text[start:end]
        key = source.entity if isinstance(source, Link) else name
        if not (referent := self._referents.get(key)):
            if isinstance(source, Link):
                referent = self._builder.build_named(key, source.type, name)
            elif self._topic and self._is_topic_name(name, start):
                referent = self._topic
            else:
                referent = self._builder.build_unlinked(self._passage, start, end, is_subject)
            self._referents[key] = referent
        if referent.may_be_person and not referent.gender:
            before = self._text[max(start - _MAX_HONORIFIC_LENGTH, self._sentence.start) : start]
            honorific = before.rstrip(". ").rpartition(" ")[2]
            referent.gender = self._rules.noun_genders.get(honorific.lower())
        self._sentence.name, self._sentence.name_end = referent, end
        return referent

    def _is_topic_name(self, name: str, start: int) -> bool:
        """Return whether an unlinked `name` is part of the title, or a long form at offset 0."""
        title_words, words = set((self._passage.title or "").split()), name.split()
        return title_words.issuperset(words) or (start == 0 and not title_words.isdisjoint(words))

    def _read_name(self, mention: Mention) -> None:
        previous_word = self._passage.get_previous_word(mention.start)[0]
        weight = self._sentence.compute_weight(mention.start, mention.end, previous_word)
        is_subject = weight >= salience.FOCUS_WEIGHT
        referent = self._register_name(mention, is_subject)
        if is_subject and not (referent.nouns or referent.gender):
            self._builder.read_definition(referent, self._text, mention.end, self._sentence.end)
        self._add_mention(referent, weight, mention.end)
        # A direct object competes with its subject only for neuter pronouns.
        is_person = referent.may_be_person and not (self._topic and self._topic.may_be_thing)
        if not is_person and self._rules.transitive_verb.fullmatch(previous_word):
            self._model.add_mention(referent, salience.FOCUS_WEIGHT)

    def _read_relative(self, relative: re.Match[str], named: Referent | None) -> None:
        """Add "her son" or "has a son". `named` is the referent of the name that follows it."""
        referent = named or Referent(may_be_person=True)
        referent.gender = self._rules.noun_genders.get(relative["noun"], referent.gender)
        start, end = relative.span()
        previous_word = self._passage.get_previous_word(start)[0]
        weight = self._sentence.compute_weight(start, end, previous_word)
        if named or weight >= salience.FOCUS_WEIGHT:
            self._add_mention(referent, weight, end)
        if relative["indefinite"]:
            self._model.add_mention(referent, salience.FOCUS_WEIGHT)

    def _resolve_anaphor(self, anaphor: re.Match[str]) -> Iterator[Link]:
        (start, end), sentence = anaphor.span(), self._sentence
        role, gender = anaphor.lastgroup, self._rules.pronoun_genders.get(anaphor[0].lower())
        noun = anaphor["noun"].lower() if role == "description" else None
        if not (referent := self._find_antecedent(anaphor, gender, noun)):
            return
        if role == "possessive":
            sentence.possessor, weight = referent, salience.POSSESSOR_WEIGHT
        elif role == "subject":
            weight = sentence.get_subject_weight()
        else:
            weight = sentence.compute_weight(start, end, self._passage.get_previous_word(start)[0])
        self._add_mention(referent, weight, end)
        referent.gender = gender
        referent.may_be_person, referent.may_be_thing = bool(gender), not gender
        if noun:
            referent.nouns.add(noun)
        elif role == "subject" and not (gender or referent.nouns):
            self._builder.read_definition(referent, self._text, end, sentence.end)
        if referent.entity is not None and (referent.is_topic or self._passage.is_tagged):
            implied_type = PERSON if gender else self._rules.description_types.get(noun or "")
            yield Link(start, end, referent.entity, "pronoun", referent.type or implied_type)

    def _find_antecedent(
        self, anaphor: re.Match[str], gender: Gender | None, noun: str | None
    ) -> Referent | None:
        start, role = anaphor.start(), anaphor.lastgroup
        is_neuter = not (gender or noun)
        # After a comma, the subject may still follow: "In 2012, its sales rose".
        if is_neuter and role != "subject" and self._passage.get_previous_word(start)[0]:
            self._add_unnamed_subject(start)
        excluded, time = self._sentence.find_disjoint_referent(anaphor), self._model.time
        factor = _SAME_SENTENCE_FACTOR if is_neuter and role == "possessive" else 1

        def compute_factor(referent: Referent) -> float:
            if referent is excluded:
                return 0
            agreement = compute_agreement(referent, gender, noun, self._rules)
            return agreement * factor if referent.time == time else agreement

        ranking = self._model.rank_referents(bool(gender), compute_factor)
        if not ranking or (is_neuter and ranking[0][0] < _MIN_NEUTER_SCORE):
            return None
        (score, referent), *others = ranking
        is_ambiguous = others and score < _MIN_UNTAGGED_RATIO * others[0][0]
        local = self._sentence.find_local_possessor(start) if role == "possessive" else None
        if local and compute_factor(local):
            referent, is_ambiguous = local, False
        # Where most names have no link, the topic needs a clear lead and a known gender.
        is_uncertain = is_ambiguous or (others and referent.gender != gender)
        is_rejected = is_uncertain and referent.is_topic and not self._passage.is_tagged
        return None if is_rejected else referent
