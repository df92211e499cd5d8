"""The candidates of extraction, as the cells and questions of a teacher."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import relmine
from relmine.corpus.sharding import split_into_shards
from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.data.records import Quote
from relmine.data.settings.extract import ExtractSettings
from relmine.evaluation.raw_text_evaluator import RawTextTestSet
from relmine.evaluation.raw_text_matching import Argument, Prediction
from relmine.extraction.shard_scorer import ExtractionShard, ShardScorer, build_singleton_bags
from relmine.weak_supervision.active_learning.cells import CandidateCells
from relmine.weak_supervision.active_learning.claims import QuestionBuilder
from relmine.weak_supervision.teachers.base import Question

SHARD_CHARACTERS = 150_000


class NamedQuestionBuilder(QuestionBuilder):
    """Takes the entities' names from `names`, since the run's table lacks those of new text."""

    def __init__(self, run: relmine.Run, names: list[str]) -> None:
        super().__init__(run)
        self._names = pa.array(names, pa.string())


@dataclass(frozen=True)
class TextCandidates:
    cells: CandidateCells  # Each bag has one instance, and its head and tail index `names`.
    names: list[str]

    @classmethod
    def find(cls, run: relmine.Run, documents: list[relmine.Document]) -> Self:
        """Return the unhedged pairs of the extractor of `run`, with each allowed relation."""
        scorer = ShardScorer(run.model, ExtractSettings(), [])
        model, gazetteer = scorer.model, scorer.gazetteer
        instance_tables, sentence_tables = [], []
        for shard in split_into_shards(documents, SHARD_CHARACTERS):
            trace = scorer.trace_shard(ExtractionShard(shard, model.thresholds))
            rows = trace.instances.take(trace.scored_rows)
            indices = pc.add(rows["sentence"].cast(pa.int64()), sum(map(len, sentence_tables)))
            instance_tables.append(rows.drop_columns("sentence").append_column("sentence", indices))
            sentence_tables.append(trace.scan.sentences)
        instances = pa.concat_tables(instance_tables)
        bags = build_singleton_bags(instances, pa.concat_tables(sentence_tables))

        is_allowed = np.ones((len(bags), len(model.relations)), np.bool_)
        if model.argument_types:
            is_allowed &= model.argument_types.get_allowed_relations(bags.head, bags.tail)
        pairs = zip(bags.get_instance_texts(), bags.spans.tolist(), strict=True)
        is_allowed[np.array([scorer.language.is_hedged(*pair) for pair in pairs], np.bool_)] = False

        names = [
            name if entity < 0 else gazetteer.labels[entity] or gazetteer.ids[entity]
            for role in ("head", "tail")
            for entity, name in zip(
                instances[f"{role}_entity"].to_pylist(),
                instances[f"{role}_name"].to_pylist(),
                strict=True,
            )
        ]
        bags = replace(bags, head=np.arange(len(bags)), tail=np.arange(len(bags)) + len(bags))
        return cls(CandidateCells(run, bags, model.relations, *np.nonzero(is_allowed)), names)

    @cached_property
    def _sentences(self) -> list[dict]:
        return self.cells.bags.sentences.select(["doc", "start", "text"]).to_pylist()

    def build_questions(
        self, indices: IntArray, descriptions: list[list[str]]
    ) -> tuple[IntArray, list[Question]]:
        """Return a question for each description of each cell in `indices`, and their cells."""
        cells = self.cells
        entries = [descriptions[relation] for relation in cells.relation[indices]]
        question_cells = np.repeat(indices, np.array([*map(len, entries)], np.int64))
        questions = NamedQuestionBuilder(cells.run, self.names).build_questions(
            cells.bags, cells.instance[question_cells], [text for row in entries for text in row]
        )
        return question_cells, questions

    def build_prediction(self, index: int, score: float) -> Prediction:
        cells, instance = self.cells, self.cells.instance[index]
        document_id, offset, text = self._sentences[cells.bags.sentence[instance]].values()
        spans = [tuple(span) for span in cells.spans[index].reshape(2, 2).tolist()]
        head, tail = (
            Argument((offset + start, offset + end), self.names[keys[instance]])
            for (start, end), keys in zip(spans, (cells.bags.head, cells.bags.tail), strict=True)
        )
        relation_id = cells.relations[cells.relation[index]].id
        return Prediction(document_id, relation_id, (head, tail), score, Quote(text, *spans))

    def list_predictions(self, scores: FloatArray) -> list[Prediction]:
        """Omit the cells whose score is NaN, and one direction of each symmetric fact."""
        indices = np.flatnonzero(~np.isnan(scores) & ~self.cells.is_mirror)
        return [self.build_prediction(index, float(scores[index])) for index in indices]

    def find_judged_cells(self, test_set: RawTextTestSet) -> BoolArray:
        """Return whether each cell has an argument in a passage that is judged for its relation."""
        passages_by_id = {document.id: passages for document, passages in test_set.documents}

        def is_judged(prediction: Prediction) -> bool:
            relation = test_set.gold_relation_by_id.get(prediction.relation)
            return any(
                passage.start <= argument.span[0] < passage.end
                for passage in passages_by_id[prediction.document_id]
                if relation in passage.relations
                for argument in prediction.pair
            )

        predictions = (self.build_prediction(index, 0) for index in range(len(self.cells)))
        return np.fromiter(map(is_judged, predictions), np.bool_)
