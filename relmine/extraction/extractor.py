"""`Extractor`, the facade of extraction."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from relmine.data.bags import FloatArray
from relmine.data.progress import SILENT, Progress
from relmine.data.records import Document, Fact, Mention
from relmine.data.settings import Settings
from relmine.execution.memory import pause_garbage_collection
from relmine.extraction.explainer import Explainer
from relmine.extraction.explanation import Explanation
from relmine.extraction.fact_builder import FactBuilder
from relmine.extraction.joining import FactJoiner
from relmine.extraction.pipeline import Pipeline, Texts, enumerate_texts, to_document
from relmine.extraction.shard_scorer import ShardScorer
from relmine.kb.terms import RdfTerms
from relmine.models.directory import compute_fingerprint, read_description
from relmine.models.known_facts import KnownFacts, load_rejected_keys
from relmine.storage.paths import PathLike, to_local_path
from relmine.storage.run_directory import RUN_FORMAT
from relmine.storage.settings_file import load_settings
from relmine.storage.staging import read_consistently, recover_staging_directories

if TYPE_CHECKING:
    import rdflib

_MIN_THRESHOLD = 1e-30  # A score of 0 marks a relation that the pair's types exclude.


class Extractor:
    """A trained model with its KB's names.

    Use it as `Extractor.load("run/model").extract(["Ada Voss founded Brightloom."])`.
    Texts are consumed lazily. A plain string is a document whose id is its index, from 0.
    """

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.nlp = path, settings.extract.nlp
        self._settings = settings.extract
        read_description(path)  # This raises a specific error if `path` is not a model directory.
        self.fingerprint, self.rdf_terms = compute_fingerprint(path), RdfTerms.load(path)
        self._scorer = ShardScorer(path, self._settings, settings.block_names)
        self._model, gazetteer = self._scorer.model, self._scorer.gazetteer
        known_facts = KnownFacts(path, self._scorer.value_entities)
        self._fact_builder = FactBuilder(
            self._model.relations, gazetteer.ids, gazetteer.labels, known_facts, self.fingerprint
        )
        self._joiner = FactJoiner(self._model, self._fact_builder)
        self._pipeline = Pipeline(path, self.fingerprint, settings, self._scorer, self._joiner)

    @classmethod
    def load(
        cls, path: PathLike, *, settings: PathLike | Settings | None = None, **options: Any
    ) -> Self:
        """Load a model directory, or the model of a run directory.

        `options` are the `[extract]` settings, such as `device`, `nlp`, `known_only` and `workers`.
        They override `settings`, whose `block_names` are added to the model's.
        """
        settings = load_settings(settings)
        settings = settings.model_copy(update={"extract": settings.extract.override(**options)})
        path = to_local_path(path)
        if (path / RUN_FORMAT.file_name).exists():
            path /= "model"
        recover_staging_directories(path.parent)
        with pause_garbage_collection():
            return read_consistently(path, partial(cls, path, settings))

    @property
    def relations(self) -> dict[str, str]:
        """The label of each relation id."""
        return {relation.id: relation.label for relation in self._model.relations}

    def get_thresholds(self, precision: float | None = None) -> dict[str, float]:
        """Return the threshold of each relation id: the default, or that for `precision`."""
        thresholds = self._model.get_thresholds(precision).tolist()
        return dict(zip(self.relations, thresholds, strict=True))

    def extract(
        self,
        texts: Texts,
        *,
        precision: float | None = None,
        min_score: float | None = None,
        progress: Progress = SILENT,
    ) -> list[Fact]:
        """Return the facts that reach their thresholds, best first, with evidence from all texts.

        `precision` selects the threshold with that estimated precision, and `min_score` is the
        threshold itself. Either overrides the settings. The default has the best expected F1.
        """
        return list(self.stream(texts, precision=precision, min_score=min_score, progress=progress))

    def stream(
        self,
        texts: Texts,
        *,
        precision: float | None = None,
        min_score: float | None = None,
        progress: Progress = SILENT,
    ) -> Iterator[Fact]:
        """Yield the facts of `extract` in bounded memory, after the last text has been read."""
        thresholds = self._select_thresholds(precision, min_score)
        return (fact for _, fact in self._pipeline.extract_groups([texts], thresholds, progress))

    def extract_each(
        self,
        texts: Texts | Iterable[list[str | Document]],
        *,
        precision: float | None = None,
        min_score: float | None = None,
    ) -> list[list[Fact]]:
        """Return the facts of each text or list of texts. They share batches, but no evidence."""
        thresholds = self._select_thresholds(precision, min_score)
        groups = [
            item if isinstance(item, list) else [to_document(index, item)]
            for index, item in enumerate_texts(texts)
        ]
        facts_by_group: list[list[Fact]] = [[] for _ in groups]
        for group_index, fact in self._pipeline.extract_groups(groups, thresholds, SILENT):
            facts_by_group[group_index].append(fact)
        return facts_by_group

    def mentions(self, text: str | Document) -> list[Mention]:
        """Return the mentions that the linker and the tagger find in `text`."""
        return self._scorer.find_mentions(to_document(0, text))

    def explain(
        self,
        text: str | Document,
        *,
        title: str | None = None,
        precision: float | None = None,
        min_score: float | None = None,
    ) -> Explanation:
        """Return the facts of `extract` for one text, with the outcome of every pair."""
        thresholds = self._select_thresholds(precision, min_score)
        document = to_document(0, text)
        document = document._replace(title=title or document.title).replace_invalid_strings()
        explainer = Explainer(self._scorer, self._fact_builder, document, thresholds)
        return explainer.build_explanation(self._joiner, load_rejected_keys(self.path))

    def graph(
        self,
        texts: Texts,
        *,
        precision: float | None = None,
        min_score: float | None = None,
        provenance: bool = False,
    ) -> rdflib.Graph:
        """Return the facts as RDF. With `provenance`, it is an `rdflib.Dataset`, as in TriG."""
        from relmine.extraction.rdf import build_graph

        facts = self.stream(texts, precision=precision, min_score=min_score)
        return build_graph(facts, provenance, self.rdf_terms)

    def _select_thresholds(self, precision: float | None, min_score: float | None) -> FloatArray:
        settings = self._settings.override(precision=precision, min_score=min_score)
        if settings.min_score is None:
            return self._model.get_thresholds(settings.precision)
        return np.full_like(self._model.thresholds, max(settings.min_score, _MIN_THRESHOLD))
