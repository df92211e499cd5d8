"""One step of neural training: sample, compute the loss, update."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from relmine.data.bags import FloatArray, concatenate_ranges
from relmine.data.errors import RelmineError
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.models.base import LOGIT
from relmine.models.batches import Batch, build_batch
from relmine.models.devices import report_out_of_memory, select_device, select_dtype
from relmine.models.neural import NeuralModel
from relmine.storage.hashing import hash_values
from relmine.training.checkpoint import Checkpoint
from relmine.training.optimizer import Optimizer
from relmine.training.positive_reweighting import PositiveReweighter
from relmine.training.process_group import SINGLE_PROCESS, ProcessGroup
from relmine.training.sampling import Sampler


class Trainer:
    """Trains a model on the training set. No other data reaches the loss."""

    @report_out_of_memory()
    def __init__(
        self,
        model: NeuralModel,
        training_set: TrainingSet,
        settings: TrainSettings,
        process_group: ProcessGroup = SINGLE_PROCESS,
    ) -> None:
        """`settings` has its derived defaults."""
        self.model, self.settings, self.process_group = model, settings, process_group
        self._training_set = training_set
        self._rng = np.random.default_rng([settings.seed, process_group.rank])
        self.windows = model.tokenize(training_set.bags)
        self.sampler = Sampler(training_set, model.relation_ids, self.windows, settings, self._rng)
        if not len(self.sampler.positives):
            raise RelmineError(
                f"No training fact has its two mentions within {model.max_tokens} tokens of each "
                "other (max_length). Check that the texts are split into sentences."
            )
        self._reweighter = PositiveReweighter(len(model.relations))
        self._device = select_device(settings.device)
        model.network.move_to(self._device, torch.float32)
        self._optimizer = Optimizer(model.network, settings, process_group)
        model.network.move_to(self._device, select_dtype(self._device))
        self.step_count = self.bag_count = self.token_count = 0

    @property
    def statistics(self) -> dict[str, int]:
        return {
            "positive_bags": len(self.sampler.positives),
            "na_bags": len(self.sampler.negatives),
            "pairs_in_sentences": len(self._training_set.bags.bag),
            "pairs_too_far_apart": self.windows.skipped_count,
            "steps": self.step_count,
            "bags_drawn": self.bag_count,
            "tokens_encoded": self.token_count,
        }

    def plan_steps(self) -> int:
        """Return the number of steps. It depends on the settings and data, not on the speed."""
        settings, sampler = self.settings, self.sampler
        if settings.steps:
            return settings.steps
        min_steps = settings.min_steps or 1
        positives_to_draw = (settings.epochs or 0) * len(sampler.positives)
        step_count = int(positives_to_draw // sampler.positives_per_step)
        if settings.token_budget:
            affordable_steps = int(settings.token_budget / sampler.estimate_step_tokens())
            step_count = min(step_count, affordable_steps)
        return max(step_count // self.process_group.size, min_steps)

    def hash_inputs(self) -> str:
        """Hash the training set and the initial weights."""
        training_set = self._training_set
        sparse_labels = (
            training_set.bag_labels,
            training_set.instance_labels,
            training_set.label_weights,
        )
        return hash_values(
            self.windows.ids,
            self.windows.spans,
            training_set.bags.build_targets(self.model.relation_ids),
            training_set.weights,
            *(vars(training_set.unlabeled).values() if training_set.unlabeled else ()),
            *(array for labels in sparse_labels for array in vars(labels).values()),
            *(weight.detach().float().cpu().numpy() for weight in self.model.network.parameters()),
        )

    def get_state(self) -> Checkpoint:
        """Every process of the group has to call this method."""
        tensors = {name: torch.tensor(array) for name, array in self.sampler.get_state().items()}
        tensors["reweighter"] = torch.tensor(self._reweighter.sums)
        tensors["rng"] = torch.get_rng_state()
        if self._device.type != "cpu":
            tensors["device_rng"] = torch.get_device_module(self._device).get_rng_state(
                self._device
            )
        values = [self._rng.bit_generator.state, self.step_count, self.bag_count, self.token_count]
        checkpoint = Checkpoint()
        for rank, state in enumerate(self.process_group.gather_values((tensors, values))):
            checkpoint.tensors[f"rank{rank}"], checkpoint.values[f"rank{rank}"] = state
        checkpoint.tensors["network"] = self.model.network.state_dict()
        checkpoint.tensors["optimizer"] = self._optimizer.get_state()
        return checkpoint

    def restore_state(self, checkpoint: Checkpoint) -> None:
        key = f"rank{self.process_group.rank}"
        tensors, values = checkpoint.tensors[key], checkpoint.values[key]
        self._rng.bit_generator.state, self.step_count, self.bag_count, self.token_count = values
        self.sampler.restore_state({name: tensor.numpy() for name, tensor in tensors.items()})
        self._reweighter.sums = tensors["reweighter"].numpy()
        torch.set_rng_state(tensors["rng"])
        if self._device.type != "cpu":
            torch.get_device_module(self._device).set_rng_state(tensors["device_rng"], self._device)
        self.model.network.load_state_dict(checkpoint.tensors["network"])
        self._optimizer.restore_state(checkpoint.tensors["optimizer"])

    @report_out_of_memory()
    def step(self, completed_fraction: float) -> None:
        """Make one update, at the learning rate for `completed_fraction` of the training."""
        model, training_set, settings = self.model, self._training_set, self.settings
        sampled_bags, window_indices = self.sampler.sample_batch()
        batch = build_batch(self.windows, window_indices, model.pad_token_id, self._device)
        batch = self._mask_names(batch)
        order = np.argsort(batch.instances)
        instances = batch.instances[order]
        outputs = model.network.train()(batch).index_select(0, batch.to_tensor(order))

        # The other training pairs of the encoded sentences are hard examples at no further cost.
        bags, starts, sizes = np.unique(
            training_set.bags.bag[instances], return_index=True, return_counts=True
        )
        targets = training_set.get_targets(model.relation_ids, bags)
        is_sampled = np.isin(bags, sampled_bags)
        other_weight = (settings.other_pair_weight or 0) * min(
            1, 2 * len(sampled_bags) / max(int((~is_sampled).sum()), 1)
        )
        label_weights = training_set.get_label_weights(model.relation_ids, bags)
        weights = np.where(is_sampled, 1, other_weight)[:, None] * label_weights / len(sampled_bags)
        if training_set.unlabeled:
            weights *= settings.unlabeled_weight ** training_set.unlabeled.plausibility[bags]
        if model.aggregator.trains_on_instances:
            rows = np.repeat(np.arange(len(bags)), sizes)
            logits, weights = outputs[:, LOGIT], weights / sizes[:, None]
        else:
            rows = np.arange(len(bags))
            logits = model.aggregator(outputs, batch.to_tensor(starts), batch.to_tensor(sizes))
        weights = weights[rows]
        if completed_fraction > 1 - (settings.reweighting_fraction or 0):
            is_weak_positive = (targets == 1) & (label_weights <= 1)  # Human labels weigh more.
            weights = weights * self._reweighter.compute_weights(
                logits.detach().cpu().numpy(), is_weak_positive[rows]
            )
        loss = _compute_loss(batch, logits, targets[rows], weights)
        if len(training_set.instance_labels.row):  # Instance labels supervise the attention.
            unknown = np.full((len(instances), targets.shape[1]), np.nan, np.float32)
            instance_targets = training_set.instance_labels.to_dense(instances, unknown)
            weights = settings.sentence_label_weight / len(sampled_bags) / np.repeat(sizes, sizes)
            loss = loss + _compute_loss(
                batch, outputs[:, LOGIT], instance_targets, weights[:, None]
            )
        loss.backward()
        self._optimizer.step(completed_fraction)
        self.step_count += 1
        self.bag_count += len(sampled_bags)
        self.token_count += int(self.windows.lengths[window_indices].sum())
        if not loss.isfinite():
            raise RelmineError(
                f"Training diverged: the loss is {loss.item()} at step {self.step_count}. Lower "
                f"learning_rate, which is {settings.learning_rate:g}, or check the aggregator."
            )
        instance_logits = outputs[:, LOGIT].detach().cpu().numpy()
        is_positive = np.repeat(targets >= 0.5, sizes, axis=0)
        self.sampler.record_logits(instances, instance_logits, is_positive)

    def _mask_names(self, batch: Batch) -> Batch:
        """Mask some mentions, so that the model has to use their context."""
        mentions = np.unique(batch.mentions, axis=0)
        is_masked = self._rng.random(len(mentions)) < (self.settings.name_mask_probability or 0)
        starts, ends = mentions[is_masked].T
        offsets = batch.to_tensor(concatenate_ranges(starts, ends - starts))
        return replace(batch, ids=batch.ids.index_fill(0, offsets, self.model.mask_token_id))


def _compute_loss(batch: Batch, logits: Tensor, targets: FloatArray, weights: np.ndarray) -> Tensor:
    """`targets` is (rows, relations), with NaN for an unknown label. `weights` is broadcast."""
    known_weights = batch.to_float_tensor(~np.isnan(targets) * weights)
    return torch.nn.functional.binary_cross_entropy_with_logits(
        logits, batch.to_tensor(np.nan_to_num(targets)), known_weights, reduction="sum"
    )
