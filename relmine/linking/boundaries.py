"""Filtering the matches that are part of a longer name, such as York in "York Minster"."""

import re
from functools import cache

from relmine.lang.rules import Pattern
from relmine.linking.coreference import SurnameResolver
from relmine.linking.homonyms import MAX_SCANNED_ENTITIES
from relmine.linking.lexicon import Lexicon
from relmine.linking.passage import Passage
from relmine.linking.surface_forms import Match


def filter_partial_matches(
    passage: Passage, matches: list[Match], lexicon: Lexicon, surname_resolver: SurnameResolver
) -> list[Match]:
    """Return the `matches` that are complete names."""
    language, rules = lexicon.language, lexicon.language.name_rules
    if not language.capitals_mark_names:
        return matches
    left_boundary, right_boundary = rules.left_boundary, rules.right_boundary
    continuation = _compile_continuation_pattern(language.name_particle)
    text, complete_matches = passage.text, []
    nil_surnames = set()  # of people outside the KB: after "George Fox", "Fox" is not the network
    neighbors = zip([None, *matches], matches, [*matches[1:], None], strict=False)
    for before, match, after in neighbors:
        start, end, _ = match
        # Fast path: no rule applies to a name between function words or punctuation.
        if right_boundary.match(text, end) and left_boundary.match(text, start):
            complete_matches.append(match)
            continue
        adjacent = after[2] if after and after[0] == end + 1 and text[end] == " " else None
        precedes_term = adjacent and text[end + 1].islower()
        if precedes_term and text[start:end].endswith(rules.adjective_suffixes):
            continue  # An adjective, as in "hemorrhagic cystitis".
        if text[start].isupper():
            if continuation.match(text, end) and _has_continuation(passage, end, lexicon):
                # A person's full name is a separate name, as in "the Canadian Ada Voss".
                entities = adjacent.entities if adjacent and not adjacent.is_single_word else ()
                is_person = any(map(surname_resolver.get_surname, entities[:MAX_SCANNED_ENTITIES]))
                if not (is_person or _are_adjacent_symbols(text, match, after)):
                    continue
            word, separator = passage.get_previous_word(start)
            if _has_name_prefix(passage, match, word, lexicon):
                continue
            if word[:1].isupper() and not (
                _is_separate_word(passage, word, end, lexicon)
                or _are_adjacent_symbols(text, before, match)
            ):
                if word in lexicon.first_names and word not in language.demonyms:
                    nil_surnames.add(text[start:end])
                    continue
                if _is_extended_by_word(passage, match, word, separator, lexicon):
                    continue
        complete_matches.append(match)
    return [
        match
        for match in complete_matches
        if not (match[2].needs_context and text[match[0] : match[1]] in nil_surnames)
    ]


@cache
def _compile_continuation_pattern(name_particle: Pattern | None) -> Pattern:
    """Return a cheap necessary condition for `_has_continuation`."""
    particle = f"|{name_particle.pattern}" if name_particle else ""
    return re.compile(rf" +[^\Wa-z]|-\w{particle}")


def _has_name_prefix(passage: Passage, match: Match, word: str, lexicon: Lexicon) -> bool:
    """Return whether "University of", an initial or "Mr." precedes `match`. `word` precedes it."""
    text, (start, _, form), rules = passage.text, match, lexicon.language.name_rules
    if word == rules.genitive_preposition:
        head_noun = passage.get_previous_word(start - len(word) - 1)[0]
        if head_noun in lexicon.language.institution_nouns:
            return True
    has_initial = text[start - 2 : start] == ". " and rules.initial.search(
        text, max(start - 5, 0), start
    )
    if form.is_single_word and has_initial and not passage.is_sentence_initial(start):
        return True
    has_honorific = lexicon.is_open_domain and rules.honorific.match(text, start) is not None
    return has_honorific and not form.has_person


def _is_extended_by_word(
    passage: Passage, match: Match, word: str, separator: str, lexicon: Lexicon
) -> bool:
    """Return whether the capitalized `word` before `match` is the start of a longer name."""
    start, _, form = match
    # In an open domain, a name of several words is often extended too: "Dorchester High School".
    is_extensible = form.is_single_word or (
        lexicon.is_open_domain and word not in lexicon.language.demonyms and not form.has_person
    )
    word_start = start - 1 - len(word)
    if not is_extensible or separator != " " or not passage.is_sentence_initial(word_start):
        return is_extensible
    # Only a large sample has all common words. With a small one, `word` needs positive evidence.
    has_evidence = lexicon.has_large_sample or word in (
        lexicon.gazetteer.proper_words or passage.mid_sentence_words
    )
    return has_evidence and not lexicon.is_common_opener(word, passage)


def _are_adjacent_symbols(text: str, first: Match | None, second: Match | None) -> bool:
    """Return whether two matches are adjacent and in upper case. "TP53-MDM2" is two names."""
    if first is None or second is None or first[1] + 1 != second[0]:
        return False
    return text[first[0] : second[1]].isupper()


def _has_continuation(passage: Passage, end: int, lexicon: Lexicon) -> bool:
    """Return whether the next word extends the name that ends at `end`."""
    word, separator = passage.get_next_word(end)
    if not word or passage.text[end - 1] == ".":
        return False
    if separator == "-":
        return word[0].isupper() or word[0].isdigit()
    language = lexicon.language
    if language.name_particle and language.name_particle.match(passage.text, end):
        return True
    return word[0].isupper() and not (
        word in language.company_suffixes
        or (
            word.lower() in language.function_words
            and word not in language.name_rules.capitalized_function_words
        )
        or not word.isalpha()  # a code, as in "BRAF V600E"
        or _is_separate_word(passage, word, end, lexicon)
    )


def _is_separate_word(passage: Passage, word: str, name_end: int, lexicon: Lexicon) -> bool:
    """Return whether `word`, which is next to a name, is capitalized for another reason."""
    language = lexicon.language
    if word in language.titles or word.lower() in language.value_parser.calendar_words:
        return True
    if not word.endswith(language.name_rules.headline_verb_suffixes):
        return False
    # The verb of a headline: "Norva Hires Cy Dunn".
    start = passage.get_sentence_start(name_end - 1)
    headline = language.name_rules.headline.match(passage.text, start)
    return headline is not None and headline.end() >= name_end
