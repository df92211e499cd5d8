"""The source `--model`: a trained model that votes on a sample of the instances."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from relmine.data.bags import Bags
from relmine.data.label_matrix import SourceVotes
from relmine.data.progress import Progress
from relmine.data.settings.label import (
    DEFAULT_MODEL_BUDGET,
    LabelSettings,
)
from relmine.models.argument_types import is_imported
from relmine.models.directory import load_model, read_description
from relmine.storage.run_directory import Run
from relmine.weak_supervision.candidates import find_allowed_cells
from relmine.weak_supervision.pair_sources import map_relations

if TYPE_CHECKING:
    from relmine.models.base import Model


@dataclass
class ModelSource:
    """A trained model, which votes for each relation whose score reaches its threshold."""

    path: Path  # a model directory, or a run directory that has one
    nlp: str | None
    run: Run
    settings: LabelSettings
    progress: Progress

    def __post_init__(self) -> None:
        self._directory = self.path / "model" if (self.path / "model").is_dir() else self.path
        self._budget = self.settings.model_budget or self.settings.budget or DEFAULT_MODEL_BUDGET

    def get_version_inputs(self) -> list[object]:
        return [read_description(self._directory), self._budget]

    def compute_votes(self, bags: Bags, split: str) -> SourceVotes:
        """Score each type-compatible instance of some random sentences as a bag.

        Dev gets a ninth of the budget.
        """
        columns = np.array(map_relations(self._model.relations, self.run.relations(), "--model"))
        is_allowed = find_allowed_cells(self.run, bags)[:, columns] & (columns >= 0)
        is_candidate = is_allowed.any(axis=1)[bags.bag]
        dev_count = self._budget // 9
        sentence_count = dev_count if split == "dev" else self._budget - dev_count
        sentences = np.random.default_rng(0).permutation(np.unique(bags.sentence[is_candidate]))
        is_candidate &= np.isin(bags.sentence, sentences[:sentence_count])
        if not len(instances := np.flatnonzero(is_candidate)):
            return SourceVotes.from_rows([])
        sample = self._replace_keys(bags.select_instances(instances).split_into_singletons())
        scores = self._model.score(sample, self.progress, f"Running --model on {split}").bags
        is_positive = (scores >= self._model.thresholds) & is_allowed[bags.bag[instances]]
        rows, model_columns = np.nonzero(is_positive)
        return SourceVotes.from_cells(instances[rows], columns[model_columns], True)

    def _replace_keys(self, bags: Bags) -> Bags:
        """The model has another run's entities, so to it each entity is a NIL one of its type."""
        if not (argument_types := self._model.argument_types) or is_imported(self.run):
            return bags.mask_entities()
        rows, indices = np.unique([bags.head, bags.tail], return_inverse=True)
        entities = self.run.table("entities").take(rows).to_pydict()
        typed_ids = zip(entities["type"], entities["id"], strict=True)
        keys = np.array([argument_types.get_nil_key(*typed_id) for typed_id in typed_ids])
        return replace(bags, head=keys[indices[0]], tail=keys[indices[1]])

    @cached_property
    def _model(self) -> Model:
        return load_model(self._directory, self.nlp, device=self.settings.device)
