"""Lookup structures that the linking rules derive from a gazetteer and its language."""

from collections.abc import Iterable

from relmine.data.mention_types import NAME_TYPES, PERSON
from relmine.lang.language import get_language
from relmine.linking.corpus_statistics import find_first_names
from relmine.linking.entity_graph import EntityGraph
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.matcher import fold_name
from relmine.linking.passage import Passage
from relmine.linking.variants import get_core_words, is_mostly_upper_case

_LARGE_SAMPLE_WORD_COUNT = 10_000  # common words in the sample


class Lexicon:
    def __init__(self, gazetteer: Gazetteer) -> None:
        self.gazetteer = gazetteer
        self.language = get_language(gazetteer.lang)
        self.graph = EntityGraph(gazetteer)
        self.is_open_domain = gazetteer.open_domain
        self.is_upper_case_kb = is_mostly_upper_case(gazetteer.names)
        self.common_words = {*gazetteer.common_words, *self.language.function_words}
        for index in gazetteer.common_names:
            self.common_words.update(get_core_words(gazetteer.names[index], self.language))
        # A model lacks the sample's words, so only the language's sentence openers replace them.
        self.has_large_sample = len(gazetteer.common_words) >= _LARGE_SAMPLE_WORD_COUNT or (
            gazetteer.had_rich_sample and bool(self.language.sentence_openers)
        )
        self.blocked_names = {fold_name(name) for name in gazetteer.blocked}
        self.people, self.types = set(gazetteer.people), gazetteer.types
        self.first_names = find_first_names(
            gazetteer.labels[person] or "" for person in gazetteer.people
        )

    def is_capitalized_noun(self, word: str, entities: Iterable[int]) -> bool:
        """Return whether `word` is probably a common noun, in a language that capitalizes nouns.

        Case is no evidence there, but the word's corpus count exceeds the degrees of `entities`.
        """
        if self.language.capitals_mark_names or not self.is_open_domain:
            return False
        return self.gazetteer.proper_words.get(word, 0) > max(map(self.graph.get_degree, entities))

    def may_have_type(self, entity: int | str, name_type: str | None) -> bool:
        """Return False if the KB and a tagger disagree on whether `entity` is a person."""
        if isinstance(entity, str) or name_type not in NAME_TYPES or not self.people:
            return True
        return self.types[entity] < 0 or (entity in self.people) == (name_type == PERSON)

    def is_distinctive_word(self, word: str) -> bool:
        """Return whether the first word of an organization's name can replace the whole name."""
        language = self.language
        return len(word) > 1 and not (
            word in language.generic_nouns
            or word in language.name_grammar.head_noun_types
            or word in language.demonyms
            or word.lower() in language.function_words
        )

    def is_common_opener(self, word: str, passage: Passage) -> bool:
        """Return whether `word` is capitalized only because it starts a sentence of `passage`.

        A model has no words of its corpus, so the language and the document itself decide.
        """
        lower = word.lower()
        if lower in self.common_words or self.gazetteer.common_words:
            return lower in self.common_words
        return self.language.is_sentence_opener(lower) or lower in passage.mid_sentence_words
