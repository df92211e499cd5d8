"""Finding the number of clean labels at which they outperform the weak labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from relmine.data.bags import Bags, BoolArray, IntArray
from relmine.data.errors import RelmineError
from relmine.data.progress import SILENT, Progress
from relmine.data.settings.train import TrainSettings
from relmine.evaluation.curve import Curve
from relmine.evaluation.datasets import LabeledBags
from relmine.evaluation.formatting import MIN_SAMPLE_SIZE, TOO_FEW, is_too_few
from relmine.evaluation.results import Crossover
from relmine.models.base import Model
from relmine.models.directory import load_model, read_description
from relmine.storage.run_directory import Run
from relmine.training.fitting import fine_tune, train_uncalibrated
from relmine.training.human_labels import build_gold_training_set
from relmine.training.model_reuse import read_saved_settings
from relmine.weak_supervision.aggregation import build_training_set

_SIZE_COUNT = 4
_SIZE_RATIO = 3  # between consecutive training set sizes
_MIN_SIZE = 10


def find_crossover(
    run: Run,
    model_directory: Path,
    test_set: LabeledBags,
    overrides: TrainSettings,
    progress: Progress,
) -> Crossover:
    """Train the saved model's kind on growing sets of clean labels, and compute each AUC.

    `overrides` has the encoder, spaCy pipeline and device. No model is calibrated, since that
    would need further labels.
    """
    clean_set, test_set = _split_clean_labels(run, test_set)
    description = read_description(model_directory)
    weak_model = load_model(model_directory, overrides.nlp, device=overrides.device, int8=False)
    settings = read_saved_settings(
        run, model_directory, overrides.override(model=description["kind"], seed=0)
    )
    # The saved training length suits the weak labels. A lexical model keeps its feature set.
    nlp = settings.nlp if description.get("paths", True) else None
    settings = settings.model_copy(update={"minutes": None, "steps": None, "nlp": nlp})

    order = _shuffle_bags(clean_set)
    sizes = len(order) // _SIZE_RATIO ** np.arange(_SIZE_COUNT)[::-1]
    sizes = sizes[(sizes >= _MIN_SIZE) | (sizes == len(order))]
    clean_aucs, combined_aucs = [], []
    for index, size in enumerate(sizes.tolist()):
        progress.advance("Training on clean labels", index / len(sizes), f"{size:,} pairs")
        training_set = build_gold_training_set(run, _select_bags(clean_set, order[:size]))
        clean_model = train_uncalibrated(run, training_set, settings, SILENT)
        combined_model = fine_tune(weak_model, training_set, settings) or train_uncalibrated(
            run, build_training_set(run, SILENT).append_bags(training_set), settings, SILENT
        )
        clean_aucs.append(_compute_auc(clean_model, test_set))
        combined_aucs.append(_compute_auc(combined_model, test_set))
    weak_auc = _compute_auc(weak_model, test_set)
    return Crossover.from_aucs(sizes.tolist(), weak_auc, clean_aucs, combined_aucs)


def _split_clean_labels(run: Run, test_set: LabeledBags) -> tuple[LabeledBags, LabeledBags]:
    """Return the bags to train and to test on: the halves of a gold file, or else dev and test."""
    if test_set.gold:
        mask = _sample_half(test_set.bags)
        clean_set = _select_bags(test_set, np.flatnonzero(mask))
        test_set = _select_bags(test_set, np.flatnonzero(~mask))
    elif run.manifest["settings"]["command"] == "import":
        clean_set = replace(test_set, bags=run.bags("dev"))
    else:
        raise RelmineError("--crossover needs clean labels. Pass a file of them to --gold.")
    train_count, test_count = int(clean_set.targets.sum()), int(test_set.targets.sum())
    if not train_count or is_too_few(test_count):
        raise RelmineError(
            f"--crossover has {train_count} facts to train on and {test_count} to test on, "
            f"which is {TOO_FEW}. It needs 1 and {MIN_SAMPLE_SIZE}."
        )
    return clean_set, test_set


def _select_bags(labeled_bags: LabeledBags, indices: IntArray) -> LabeledBags:
    return replace(labeled_bags, bags=labeled_bags.bags.select_bags(indices))


def _sample_half(bags: Bags) -> BoolArray:
    """Return a mask of the bags in a random half of the documents.

    All bags of an entity pair, in either direction, follow its first, so the halves share no pair.
    """
    first_sentences = bags.sentence[bags.starts.clip(max=len(bags.bag) - 1)]
    document_ids = np.array(bags.sentences["doc"].to_pylist())[first_sentences]
    _, document_by_bag = np.unique(document_ids, return_inverse=True)
    _, first_bag_by_pair, pair_by_bag = np.unique(
        np.sort([bags.head, bags.tail], axis=0), axis=1, return_index=True, return_inverse=True
    )
    document_ranks = np.random.default_rng(0).permutation(document_by_bag.max() + 1)
    return np.asarray(document_ranks[document_by_bag[first_bag_by_pair][pair_by_bag]] % 2 == 0)


def _shuffle_bags(clean_set: LabeledBags) -> IntArray:
    """Return a random order that starts with a positive bag, which every training set needs."""
    order = np.random.default_rng(0).permutation(len(clean_set.bags))
    return np.roll(order, -int(clean_set.targets[order].any(axis=1).argmax()))


def _compute_auc(model: Model, test_set: LabeledBags) -> float:
    logits = model.aggregate_logits(test_set.bags, model.compute_logits(test_set.bags, SILENT, ""))
    return Curve.from_scores(logits[:, test_set.columns], test_set.targets).auc
