"""The types of tagged names: corrections from their words and context, and one for each entity."""

from collections import Counter, defaultdict

from relmine.data.mention_types import LOCATION, NAME_TYPES, ORGANIZATION, PERSON
from relmine.linking.lexicon import Lexicon
from relmine.linking.passage import Link, Passage, find_overlapping
from relmine.linking.span_repair import NameSpan, search_left

_MAX_LONGER_NAME_DISTANCE = 3000  # characters


def _is_lone_word(passage: Passage, link: Link) -> bool:
    """Return whether `link` is one word outside the KB, which no nearby longer name contains."""
    text, word = passage.text, passage.text[link.start : link.end]
    if " " in word or isinstance(link.entity, int):
        return False
    context = NameSpan(link.start - _MAX_LONGER_NAME_DISTANCE, link.start, None)
    names = (text[other.start : other.end] for other in find_overlapping(passage.links, context))
    return not any(name != word and word in name.split() for name in names)


class NameTyper:
    def __init__(self, lexicon: Lexicon) -> None:
        language = lexicon.language
        self._lexicon, self._grammar = lexicon, language.name_grammar
        self._genitive = f" {language.name_rules.genitive_preposition} "
        self._countries = self._grammar.country_abbreviations.union(*language.demonyms.values())

    def correct_type(self, passage: Passage, link: Link) -> str | None:
        """Return the type of `link`, given the tagger's. A type outside `NAME_TYPES` is final."""
        is_term = link.type is None and passage.text[link.start : link.end].islower()
        if is_term or link.type not in (*NAME_TYPES, None):
            return link.type
        if name_type := self._infer_from_words(passage.text[link.start : link.end], link.type):
            return name_type
        for left, right, cue_type, overridden_types, needs_lone_word in self._grammar.type_cues:
            if (
                link.type in overridden_types
                and (right is None or right.match(passage.text, link.end))
                and (left is None or search_left(left, passage.text, link.start))
                and (not needs_lone_word or _is_lone_word(passage, link))
            ):
                return cue_type
        return link.type

    def _infer_from_words(self, name: str, tagged_type: str | None) -> str | None:
        if name in self._countries:
            return None if tagged_type == PERSON else LOCATION  # "Jordan"
        suffix = self._grammar.legal_suffix.search(name)
        if suffix and suffix.end() == len(name):
            return ORGANIZATION
        head_noun = name.partition(self._genitive)[0].rpartition(" ")[2]
        noun_type = self._grammar.head_noun_types.get(head_noun) if " " in name else None
        # "Leeds City" is a club if the tagger says so.
        return None if tagged_type == ORGANIZATION else noun_type

    def unify_types(self, passage: Passage) -> None:
        """Give all links of an entity its most frequent type. The longest name breaks a tie."""
        groups: defaultdict[int | str, list[Link]] = defaultdict(list)
        for link in passage.links:
            groups[link.entity].append(link)
        types = {entity: self._select_type(passage, links) for entity, links in groups.items()}
        passage.links = [link._replace(type=types[link.entity]) for link in passage.links]

    def _select_type(self, passage: Passage, links: list[Link]) -> str | None:
        entity, lexicon = links[0].entity, self._lexicon
        if entity in lexicon.people:
            return PERSON
        if any(link.rule == "demonym" for link in links):
            return LOCATION
        links = [link for link in links if lexicon.may_have_type(entity, link.type)]
        typed = sorted(
            (link for link in links if link.type), key=lambda link: link.start - link.end
        )
        if not typed:
            return None
        start, end, *_ = longest = typed[0]
        if longest.type == self._infer_from_words(passage.text[start:end], None):
            return longest.type
        return Counter(link.type for link in typed).most_common(1)[0][0]
