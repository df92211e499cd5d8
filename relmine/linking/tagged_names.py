"""Combining a tagger's spans with the KB's matches into whole, typed names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter

from relmine.data.mention_types import LOCATION, NAME_TYPES, PERSON
from relmine.lang.values import DATE, NUMBER
from relmine.linking.coreference import SurnameResolver
from relmine.linking.demonyms import DemonymLinker
from relmine.linking.disambiguation import PROMINENT_DEGREE, Disambiguator
from relmine.linking.lexicon import Lexicon
from relmine.linking.matcher import Matcher, fold_name
from relmine.linking.name_parts import format_nil_key, split_name
from relmine.linking.name_types import NameTyper
from relmine.linking.passage import Link, Passage, find_overlapping
from relmine.linking.repeated_names import add_repeated_names, is_whole_name
from relmine.linking.short_forms import ShortFormResolver
from relmine.linking.span_repair import NameSpan, SpanRepairer
from relmine.linking.surface_forms import SurfaceForm

_LETTER = re.compile(r"[^\W\d_]")


class TaggedNameLinker:
    def __init__(
        self,
        lexicon: Lexicon,
        matcher: Matcher[SurfaceForm],
        disambiguator: Disambiguator,
        surname_resolver: SurnameResolver,
    ) -> None:
        self._lexicon, self._language, self._matcher = lexicon, lexicon.language, matcher
        self._disambiguator, self._surname_resolver = disambiguator, surname_resolver
        self._repairer, self._typer = SpanRepairer(lexicon), NameTyper(lexicon)
        self._demonym_linker = DemonymLinker(lexicon, matcher)

    def link_spans(
        self, passage: Passage, spans: list[NameSpan], requires_capitals: bool, counts: Counter[str]
    ) -> None:
        """Replace `passage.links` with its names, inside and outside the KB, and its dates."""
        dates = [link for link in passage.links if link.rule == DATE]
        passage.links = [link for link in passage.links if link.rule not in (DATE, NUMBER)]
        has_name_types = any(span.type in NAME_TYPES for span in spans)
        repaired_spans = self._repairer.repair_spans(passage, spans)
        spans = [
            span
            for span in repaired_spans
            if self._is_name(passage.text[span.start : span.end], requires_capitals)
            and not any(_contains(date, span) for date in find_overlapping(dates, span))
        ]
        tagged_spans = set(spans)
        spans = add_repeated_names(passage, spans, self._lexicon)
        counts["tagged_names"] += len(tagged_spans)
        counts["rejected_tagged_spans"] += len(repaired_spans) - len(tagged_spans)
        counts["untagged_repeats_of_names"] += len(set(spans) - tagged_spans)
        if has_name_types and self._lexicon.is_open_domain:
            counts["rejected_chance_matches"] += self._unlink_chance_matches(passage, spans)
        self._split_matches(passage, spans)
        counts["matches_inside_tagged_names"] += self._merge_spans(passage, spans, has_name_types)
        for index, link in enumerate(passage.links):
            if link.entity in self._lexicon.people:
                passage.links[index] = link._replace(type=PERSON)
            elif has_name_types:
                passage.links[index] = link._replace(type=self._typer.correct_type(passage, link))
        resolver = ShortFormResolver(passage, self._lexicon, self._surname_resolver)
        counts["short_forms"] += resolver.resolve()
        self._typer.unify_types(passage)

    def _is_name(self, name: str, requires_capitals: bool) -> bool:
        language, lower = self._language, name.lower()
        return bool(_LETTER.search(name)) and not (
            (lower in language.function_words and not (name.isupper() and len(name) > 1))
            or (len(name) == 1 and name.isascii())
            or (requires_capitals and name.islower())
            or lower in language.value_parser.calendar_words
            or language.is_title(name.removesuffix("."))
            or name in language.generic_nouns
            or name in language.name_grammar.head_noun_types
            or language.name_grammar.legal_suffix.fullmatch(f" {name}")
            or fold_name(name) in self._lexicon.blocked_names
        )

    def _unlink_chance_matches(self, passage: Passage, spans: list[NameSpan]) -> int:
        """Remove the one-word links that the tagger contradicts. Return their number."""
        tagged_sentences, kept = set(passage.tagged_sentence_indices), []
        for link in passage.links:
            word, overlapping = passage.text[link.start : link.end], find_overlapping(spans, link)
            if (
                " " in word
                or word.islower()
                or link.rule not in ("name", "context")
                or link.entity == passage.topic
                or passage.get_sentence_index(link.start) not in tagged_sentences
                or (overlapping and self._lexicon.may_have_type(link.entity, overlapping[0].type))
                or self._is_prominent_label(word, int(link.entity))  # A tagger also makes errors.
            ):
                kept.append(link)
        removed_count, passage.links = len(passage.links) - len(kept), kept
        return removed_count

    def _is_prominent_label(self, word: str, entity: int) -> bool:
        lexicon = self._lexicon
        return (
            lexicon.graph.get_degree(entity) >= PROMINENT_DEGREE
            and word == lexicon.gazetteer.labels[entity]
            and word.lower() not in lexicon.common_words
            and word not in lexicon.first_names
        )

    def _split_matches(self, passage: Passage, spans: list[NameSpan]) -> None:
        """Release the names inside a KB name: the state in "Austin, Texas", or two demonyms."""
        links = []
        for link in passage.links:
            name, inner_spans = passage.text[link.start : link.end], find_overlapping(spans, link)
            town, _, region = name.partition(", ")
            form = self._matcher.get_value(region) if len(inner_spans) == 2 else None
            is_qualified = form and form.entities and link.entity not in form.entities
            if is_qualified and all(span.type == LOCATION for span in inner_spans):
                links.append(link._replace(end=link.start + len(town)))
            elif not (
                inner_spans
                and len(self._demonym_linker.find_demonyms(name)) > 1
                and self._demonym_linker.has_only_demonyms(name)
                and self._lexicon.is_open_domain
            ):
                links.append(link)
        passage.links = links

    def _merge_spans(self, passage: Passage, spans: list[NameSpan], adds_demonyms: bool) -> int:
        """Merge `spans` into `passage.links`. Return the number of links that they replace."""
        text, matches = passage.text, passage.links
        context = {link.entity for link in matches if isinstance(link.entity, int)}
        links: dict[int, Link] = {link.start: link for link in matches}
        demonyms = self._demonym_linker.find_demonyms(text) if adds_demonyms else []
        demonym_spans, replaced_count, covered_end = [], 0, 0
        for span in spans:
            overlapping = find_overlapping(matches, span)
            start = min([span.start, *(link.start for link in overlapping)])
            article = self._language.name_rules.article_prefix  # KB names may start with it.
            start += len(article) * text.startswith(article, start, span.start)
            end = max([span.end, *(link.end for link in overlapping)])
            name = text[span.start : span.end]
            if span.type != PERSON and self._demonym_linker.has_only_demonyms(name):
                demonym_spans.append(span)
            if (
                span in demonym_spans[-1:]
                or start < covered_end
                or self._keeps_matches(text, span, overlapping)
            ):
                for link in overlapping:
                    if link.start in links and links[link.start].type is None:
                        links[link.start] = links[link.start]._replace(type=span.type)
            else:
                for link in overlapping:
                    del links[link.start]
                span, covered_end = NameSpan(start, end, span.type), end
                links[start] = new_link = self._link_name(passage, span, overlapping, context)
                replaced_count += sum(link.entity != new_link.entity for link in overlapping)
        passage.links = sorted(links.values(), key=itemgetter(0))
        self._link_demonyms(passage, demonyms, demonym_spans)
        return replaced_count

    def _keeps_matches(self, text: str, span: NameSpan, matches: Sequence[Link]) -> bool:
        """Return whether a match contains `span`, or `span` only adds a modifier to a term."""
        if not matches:
            return False
        is_term = text[span.start + 1 : span.end].islower() and span.type not in NAME_TYPES
        return is_term or _contains(matches[0], span)

    def _link_name(
        self, passage: Passage, span: NameSpan, matches: Sequence[Link], context: set[int]
    ) -> Link:
        """Link `span`, which contains `matches`, to the KB if it has that name, or else as NIL."""
        start, end, span_type = span
        name, language = passage.text[start:end], self._language
        words, suffix, _ = split_name(name, language)
        if len(matches) == 1 and matches[0].rule != "demonym":
            match = matches[0]
            match_words = split_name(passage.text[match.start : match.end], language).words
            extra_words = words[: len(words) - len(match_words)]
            is_company = bool(suffix) and not language.name_grammar.generation_suffix.search(name)
            is_person = match.entity in self._lexicon.people or match.rule == "surname"
            if words[len(extra_words) :] == match_words and (
                (is_company and not is_person and not extra_words)
                or (
                    not suffix
                    and span_type in (PERSON, None)
                    and all(map(language.is_title, extra_words))
                )
                or not (suffix or extra_words)
            ):
                return Link(start, end, match.entity, match.rule, span_type)
        if start not in passage.homonym_starts:
            for variant, needs_support in self._generate_variants(name, span_type):
                entity = self._find_entity(passage, variant, context)
                if entity is None or not self._lexicon.may_have_type(entity, span_type):
                    continue
                if not needs_support or self._lexicon.graph.compute_support(entity, context) > 0:
                    return Link(start, end, entity, "name", span_type)
        return Link(start, end, " ".join(name.split()), "tagged", span_type)

    def _generate_variants(self, name: str, name_type: str | None) -> Iterator[tuple[str, bool]]:
        """Yield the names that the KB may have, and whether each needs a fact in the document."""
        yield name, False
        if (key := format_nil_key([name], name_type, self._language)) != name:
            yield key, False
        words, suffix, _ = split_name(key, self._language)
        if name_type == PERSON and not suffix and len(words) > 2:
            yield f"{words[0]} {words[-1]}", self._lexicon.is_open_domain
        if name_type == PERSON and (nickname := split_name(name, self._language).nickname):
            yield f"{nickname} {words[-1]}", self._lexicon.is_open_domain

    def _find_entity(self, passage: Passage, name: str, context: set[int]) -> int | None:
        """Look up a name that the linker may have dropped as a part of a longer one."""
        form = self._matcher.get_value(name)
        if form is None or not form.entities or (form.needs_capital and name.islower()):
            return None
        if len(form.entities) == 1 and not form.needs_context:
            return form.entities[0]
        return self._disambiguator.resolve_name(form, context, passage.topic, None)

    def _link_demonyms(
        self, passage: Passage, demonyms: list[tuple[int, int]], spans: list[NameSpan]
    ) -> None:
        """Link the `demonyms` that are in one of `spans` or in no name."""
        new_links = []
        for start, end in demonyms:
            span = NameSpan(start, end, None)
            if find_overlapping(spans, span) or is_whole_name(passage, start, end, self._lexicon):
                new_links.append(self._demonym_linker.link_demonym(passage, start, end))
        # A small KB's entity "Soviet" has a link of the rule "name" already.
        places = {link[:3]: link for link in new_links if link and link.rule == "demonym"}
        passage.links = [places.get(link[:3], link) for link in passage.links]
        passage.add_links([link for link in new_links if link])


def _contains(outer: Link | NameSpan, inner: Link | NameSpan) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end
