"""The training loop, with its evaluations on dev and its checkpoints."""

import time
from pathlib import Path

from torch import Tensor

from relmine.data.bags import Bags
from relmine.data.progress import Progress
from relmine.evaluation.curve import Curve
from relmine.models.neural import NeuralModel
from relmine.training.checkpoint import Checkpoint
from relmine.training.trainer import Trainer

_CHECKPOINT_INTERVAL = 120  # seconds
_DEV_POSITIVE_BAGS, _DEV_NEGATIVE_BAGS, _DEV_SENTENCES_PER_BAG = 300, 600, 3
_AUC_TOLERANCE = 0.8  # Later weights win unless their AUC is lower by this / sqrt(fact count).


class DevEvaluator:
    """Scores a fixed sample of dev, and keeps the weights with the best AUC on it."""

    def __init__(self, model: NeuralModel, dev_bags: Bags, seed: int) -> None:
        self._model = model
        indices = dev_bags.sample_indices(_DEV_POSITIVE_BAGS, _DEV_NEGATIVE_BAGS, seed)
        self._bags = dev_bags.select_bags(indices, _DEV_SENTENCES_PER_BAG if model.window else None)
        self._targets = self._bags.build_targets(model.relation_ids)
        self.best_weights: dict[str, Tensor] = {}
        self.auc_history: list[float] = []

    @property
    def fact_count(self) -> int:
        return int(self._targets.sum())

    def compute_auc(self) -> float:
        """Return the AUC of the current weights, or 0 if dev has no facts."""
        if not self._targets.any():
            return 0
        return Curve.from_scores(self._model.score(self._bags).bags, self._targets).auc

    def evaluate_checkpoint(self) -> None:
        if not self._targets.any():
            return
        self.auc_history.append(auc := self.compute_auc())
        if auc >= max(self.auc_history) - _AUC_TOLERANCE / self.fact_count**0.5:
            weights = self._model.network.state_dict()
            self.best_weights = {name: weight.clone() for name, weight in weights.items()}

    def restore_best_weights(self) -> None:
        if self.best_weights:
            self._model.network.load_state_dict(self.best_weights)


def run_training_loop(
    trainer: Trainer,
    evaluator: DevEvaluator | None,
    progress: Progress,
    checkpoint_path: Path | None = None,
) -> float:
    """Train for the planned steps or for the `minutes` setting. Return the elapsed seconds.

    The name of `checkpoint_path` has to identify all inputs of the training.
    """
    minutes, evaluation_count = trainer.settings.minutes, trainer.settings.dev_checks
    planned_steps, fraction, seconds = trainer.plan_steps(), 0.0, 0.0
    if checkpoint_path and (checkpoint := Checkpoint.load(checkpoint_path)):
        trainer.restore_state(checkpoint)
        fraction, seconds = checkpoint.values["fraction"], checkpoint.values["seconds"]
        if evaluator:
            evaluator.auc_history = checkpoint.values["auc_history"]
            evaluator.best_weights = checkpoint.tensors.get("best", {})
        progress.note(f"Resuming from a checkpoint, at {fraction:.0%} of the training.")
    start_time, seconds_at_checkpoint = time.monotonic() - seconds, seconds

    def get_fraction(step_count: float) -> float:
        return min(step_count / planned_steps if minutes is None else seconds / (60 * minutes), 1)

    while fraction < 1:
        trainer.step(get_fraction(trainer.step_count + 0.5))
        # All processes use the clock of rank 0, so that they stop at the same step.
        seconds = trainer.process_group.gather_values(time.monotonic() - start_time)[0]
        previous_fraction, fraction = fraction, get_fraction(trainer.step_count)
        is_due = int(fraction * evaluation_count) > int(previous_fraction * evaluation_count)
        if evaluator and is_due:
            evaluator.evaluate_checkpoint()
        if fraction < 1:
            is_due = seconds - seconds_at_checkpoint >= _CHECKPOINT_INTERVAL
        else:  # A final checkpoint preserves the training if a later stage is interrupted.
            is_due = seconds >= _CHECKPOINT_INTERVAL / 8
        auc_history = evaluator.auc_history if evaluator else []
        if checkpoint_path and is_due:
            checkpoint, seconds_at_checkpoint = trainer.get_state(), seconds
            checkpoint.tensors["best"] = evaluator.best_weights if evaluator else {}
            checkpoint.values |= {"fraction": fraction, "seconds": seconds}
            checkpoint.values["auc_history"] = auc_history
            if not trainer.process_group.rank:
                checkpoint.save(checkpoint_path)
        detail = f"dev AUC {100 * auc_history[-1]:.1f} (sample)" if auc_history else ""
        progress.advance("Training", fraction, detail)
    if evaluator:
        evaluator.restore_best_weights()
    return time.monotonic() - start_time
