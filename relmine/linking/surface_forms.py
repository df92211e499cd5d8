"""The surface forms of a gazetteer's entities, and the evidence that each needs to be linked."""

import re
from dataclasses import dataclass
from itertools import filterfalse

from relmine.linking.lexicon import Lexicon
from relmine.linking.matcher import Matcher, fold_name, normalize_name
from relmine.linking.terminology import Terminology
from relmine.linking.variants import generate_variants, strip_qualifier

_MIN_HEADLINE_DEGREE = 10  # from this degree, an open-domain KB's label matches in upper case
_MAX_SHORT_TITLE_WORDS = 3  # A work with a short title is often named after another entity.
_UPPER_CASE_WORD = re.compile(r"(?:^|(?<=[ -]))[^\W\d_a-z]{3,}(?![^ ,-])")
_LETTER = re.compile(r"[^\W\d_]")

# The rank of a form for an entity, strongest first.
_LABEL, _ALIAS, _DERIVED, _PARAPHRASE, _WEAK_ALIAS = range(5)
_RANK_MODULUS = 8
# Each form's ranks by entity. A single entity and rank are packed in an int, which saves gigabytes.
type FormRanks = dict[str, int | dict[int, int]]


@dataclass(slots=True, eq=False)
class SurfaceForm:
    entities: tuple[int, ...]
    labeled: tuple[int, ...] = ()  # the `entities` whose label it is
    is_single_word: bool = True
    is_common_word: bool = False  # also a common word or a first name
    needs_context: bool = False  # needs support from the document at any position
    works: tuple[int, ...] = ()  # the `entities` whose names are usually quoted
    demonym_entity: int | None = None
    has_person: bool = False  # whether one of `entities` is a person
    needs_capital: bool = False  # matches in any case, except with its last word in lower case


type Match = tuple[int, int, SurfaceForm]


def build_matcher(lexicon: Lexicon) -> Matcher[SurfaceForm]:
    language, is_open_domain = lexicon.language, lexicon.is_open_domain
    exact, any_case, upper_case = _collect_forms(lexicon)
    quoted_types = set(lexicon.gazetteer.quoted_types)
    # The name "Abilene, Texas" shows that "Abilene" has homonyms.
    qualified = {text.partition(", ")[0] for text in exact if ", " in text}

    def build_form(text: str, ranks: dict[int, int]) -> SurfaceForm:
        best_rank = min(ranks.values())
        max_rank = max(best_rank, _ALIAS)
        entities = tuple([entity for entity, rank in ranks.items() if rank <= max_rank])
        labeled = tuple([entity for entity, rank in ranks.items() if rank == _LABEL])
        is_weak = best_rank == _WEAK_ALIAS
        labeled = entities if labeled == entities else labeled
        has_person = not lexicon.people.isdisjoint(entities)
        return SurfaceForm(
            entities, labeled, " " not in text, is_weak, is_weak, has_person=has_person
        )

    def build_cased_form(text: str, ranks: dict[int, int]) -> SurfaceForm:
        """Build a form, and flag it if its letter case is weak evidence of a name."""
        form = build_form(text, ranks)
        words = text.lower().split()
        if text.isupper() and len(text) <= 4:
            form.needs_context = is_open_domain and len(text) <= (2 if form.labeled else 3)
        elif not text.islower() and (
            form.is_single_word or (len(words) == 2 and words[0] in language.function_words)
        ):
            form.is_common_word = words[-1] in lexicon.common_words or (
                is_open_domain and text in lexicon.first_names
            )
            is_noun = lexicon.is_capitalized_noun(text, ranks)
            form.needs_context = is_open_domain and (
                form.is_common_word or is_noun or not form.labeled
            )
        elif is_open_domain and len(words) == 2 and lexicon.common_words.issuperset(words):
            form.needs_context = lexicon.people.isdisjoint(ranks)  # "North West"
        if is_open_domain:
            form.works = tuple(
                [entity for entity in form.entities if lexicon.types[entity] in quoted_types]
            )
            is_short_title = form.works == form.entities and len(words) <= _MAX_SHORT_TITLE_WORDS
            form.needs_context |= is_short_title or text in qualified
        return form

    forms = {text: build_cased_form(text, _unpack_ranks(ranks)) for text, ranks in exact.items()}
    del exact
    _add_demonyms(forms, lexicon)
    folded = {text: build_form(text, _unpack_ranks(ranks)) for text, ranks in any_case.items()}
    for text, ranks in upper_case.items():
        if text not in folded:
            folded[text] = form = build_cased_form(text.title(), _unpack_ranks(ranks))
            form.needs_capital = True
            if is_open_domain and form.is_single_word and not lexicon.is_upper_case_kb:
                form.needs_context = True  # "Abba" for ABBA
    return Matcher(forms, folded)


def _add_demonyms(forms: dict[str, SurfaceForm], lexicon: Lexicon) -> None:
    """Add to `forms` each demonym whose place it has."""
    article = lexicon.language.name_rules.article_prefix
    for demonym, place_names in lexicon.language.demonyms.items():
        forms.pop(article + demonym, None)  # far more often "the English word" than the people
        place_forms = [forms[name] for name in place_names if name in forms]
        candidates = [entity for form in place_forms for entity in form.labeled or form.entities]
        if candidates and fold_name(demonym) not in lexicon.blocked_names:
            form = forms.setdefault(demonym, SurfaceForm((), (), " " not in demonym))
            form.demonym_entity = max(candidates, key=lexicon.graph.get_degree)


def _unpack_ranks(ranks: int | dict[int, int]) -> dict[int, int]:
    return {ranks // _RANK_MODULUS: ranks % _RANK_MODULUS} if isinstance(ranks, int) else ranks


def _collect_forms(lexicon: Lexicon) -> tuple[FormRanks, FormRanks, FormRanks]:
    """Return the exact, case-insensitive and upper-case forms, with their entities' ranks.

    An upper-case form is keyed by `fold_name`, because the KB does not show its mixed case.
    """
    upper_case: FormRanks = {}
    exact: FormRanks = {}
    any_case: FormRanks = {}
    terms: dict[int, set[str]] = {}
    gazetteer, language, graph = lexicon.gazetteer, lexicon.language, lexicon.graph
    blocked_names, any_case_entities = lexicon.blocked_names, set(gazetteer.any_case)
    is_open_domain, is_upper_case_kb = lexicon.is_open_domain, lexicon.is_upper_case_kb

    def add_form(table: FormRanks, text: str, entity: int, rank: int) -> None:
        if not blocked_names or fold_name(text) not in blocked_names:
            if text in table:
                table[text] = ranks = _unpack_ranks(table[text])
                ranks[entity] = min(rank, ranks.get(entity, rank))
            else:
                table[text] = entity * _RANK_MODULUS + rank

    for full_name, entity in zip(gazetteer.names, gazetteer.name_entities, strict=True):
        label, ignores_case = gazetteer.labels[entity] or "", entity in any_case_entities
        for name in map(normalize_name, dict.fromkeys((full_name, strip_qualifier(full_name)))):
            rank, lower = _LABEL if full_name == label else _ALIAS, name.lower()
            if len(name) < 2 or not _LETTER.search(name):
                continue
            is_word = name[1:] == lower[1:] or (
                is_upper_case_kb and name.isupper() and name.isalpha()
            )
            is_symbol = " " not in name and (len(name) <= 3 or not is_word)
            if name.islower() or (ignores_case and not is_symbol):
                if is_open_domain and rank == _ALIAS and not ignores_case and " " not in name:
                    if not label.islower():
                        continue  # "de" for Germany
                    rank = _WEAK_ALIAS  # "house" for house music, "crew" for rowing
                if lower not in language.function_words:
                    key = fold_name(name)
                    add_form(exact if len(name) <= 3 else any_case, key, entity, rank)
                    if rank != _WEAK_ALIAS and len(name) > 3 and key not in blocked_names:
                        terms.setdefault(entity, set()).add(key)
            elif not (name.istitle() and lower in language.value_parser.calendar_words):
                add_form(exact, name, entity, rank)
                variants = generate_variants(name, language)
                for variant in variants:
                    add_form(exact, variant, entity, _DERIVED)
                if (is_upper_case_kb or rank == _LABEL) and _has_upper_case_word(name):
                    for variant in (name, *variants):
                        if _can_recase(variant, lexicon):
                            variant_rank = rank if variant == name else _DERIVED
                            add_form(upper_case, fold_name(variant), entity, variant_rank)
                is_known = not is_open_domain or graph.get_degree(entity) >= _MIN_HEADLINE_DEGREE
                if is_known and rank == _LABEL and len(name) > 4 and name.isascii():
                    add_form(exact, name.upper(), entity, _DERIVED)  # as in a headline

    terminology = Terminology(terms, language.name_rules)
    for entity, names in terms.items():
        # In a KB that writes a name in lower case, a plural ending is part of it: "blues".
        nouns = names if entity in any_case_entities else filterfalse(language.is_plural, names)
        inflections = {form for noun in nouns for form in language.inflect_noun(noun)}
        for form in inflections:
            add_form(any_case, form, entity, _DERIVED)
        paraphrases = {
            form for name in names | inflections for form in terminology.generate_paraphrases(name)
        }
        for form in paraphrases:
            add_form(any_case, form, entity, _PARAPHRASE)
    generic_words = terminology.generic_words
    any_case = {text: ranks for text, ranks in any_case.items() if text not in generic_words}
    return exact, any_case, upper_case


def _has_upper_case_word(name: str) -> bool:
    """Return whether `name` is in upper case or has such a word, as "Sela BRANDT" does."""
    return name.isupper() or any(word[0].isupper() for word in _UPPER_CASE_WORD.finditer(name))


def _can_recase(name: str, lexicon: Lexicon) -> bool:
    """Return whether `name` keeps its sense in mixed case, unlike "Was" and "Tp53"."""
    if " " in name:
        return True
    language, lower = lexicon.language, name.lower()
    if lower in language.function_words or lower in language.value_parser.calendar_words:
        return False
    if not lexicon.is_upper_case_kb and (len(name) <= 3 or lower in lexicon.common_words):
        return False  # In a mixed-case KB, upper case marks an acronym.
    return len(name) >= 3 and name.title() not in language.titles and not re.search(r"\d|\W$", name)
