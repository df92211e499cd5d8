"""Building the question that a teacher is asked about an instance."""

from collections.abc import Iterator

from relmine.data.bags import Bags, IntArray
from relmine.data.relations import fill_description
from relmine.lang.language import get_language
from relmine.storage.run_directory import Run
from relmine.weak_supervision.teachers.base import Question


class QuestionBuilder:
    """A teacher sees one sentence, so a pronoun or description is replaced by its entity's name."""

    def __init__(self, run: Run) -> None:
        self._names, self._language = run.table("entities")["name"], get_language(run.lang)

    def build_questions(
        self, bags: Bags, instances: IntArray, descriptions: list[str]
    ) -> list[Question]:
        """Return a question for each of `instances`, with its entry of `descriptions`."""
        resolved = zip(self.resolve_anaphors(bags, instances), descriptions, strict=True)
        return [
            Question(text, fill_description(description, *names), spans)
            for (text, spans, names), description in resolved
        ]

    def resolve_anaphors(
        self, bags: Bags, instances: IntArray
    ) -> Iterator[tuple[str, list[int], list[str]]]:
        """Yield each instance's new text and spans, and the names of its head and tail."""
        heads, tails = (
            self._names.take(keys[bags.bag[instances]]).to_pylist()
            for keys in (bags.head, bags.tail)
        )
        texts, all_spans = bags.get_instance_texts(instances), bags.spans[instances].tolist()
        for text, spans, *entity_names in zip(texts, all_spans, heads, tails, strict=True):
            yield self._resolve_instance(text, spans, entity_names)

    def _resolve_instance(
        self, text: str, spans: list[int], entity_names: list[str | None]
    ) -> tuple[str, list[int], list[str]]:
        names = []
        for role, entity_name in enumerate(entity_names):
            start, end = spans[2 * role : 2 * role + 2]
            replacement = None
            # An imported entity may be named after its mention, even if that is a pronoun.
            if entity_name and entity_name.casefold() != text[start:end].casefold():
                replacement = self._language.replace_anaphor(text, start, end, entity_name)
            names.append(entity_name if entity_name and replacement else text[start:end])
            if replacement:
                text, shift = (
                    text[:start] + replacement + text[end:],
                    len(replacement) - end + start,
                )
                spans = [offset + shift * (offset >= end) for offset in spans]
        return text, spans, names
