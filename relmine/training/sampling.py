"""Sampling the bags and sentences of each training step."""

import numpy as np

from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.models.tokenization import Windows

_MAX_REPEATS = 50  # of one bag in an epoch
_UNIFORM_SHARE = 0.15  # of the NA bags, which is drawn whatever their types
_LABELED_SHARE = 0.5  # of the NA bags, which is drawn from those with a teacher's soft label


class _ShuffledCycle:
    """Cycles through `indices`, in a new random order in each epoch."""

    def __init__(
        self, indices: IntArray, bag_weights: FloatArray | None, rng: np.random.Generator
    ) -> None:
        """With `bag_weights`, an index occurs in an epoch in proportion to its weight."""
        self._indices, self._rng, self.remaining = indices, rng, indices[:0]
        self._repeats = None
        if bag_weights is not None and (weights := bag_weights[indices]).any():
            self._repeats = np.minimum(weights / weights.mean(), _MAX_REPEATS)

    def _draw_epoch(self) -> IntArray:
        if self._repeats is None:
            return self._indices
        noise = self._rng.random(len(self._indices))
        return np.repeat(self._indices, (self._repeats + noise).astype(np.int64))

    def __next__(self) -> int:
        while not len(self.remaining):
            self.remaining = self._rng.permutation(self._draw_epoch())
        index, self.remaining = self.remaining[0], self.remaining[1:]
        return int(index)


def compute_sampling_weights(
    training_set: TrainingSet, relation_ids: list[str], balance: float | None
) -> FloatArray | None:
    """Return (bags,) weights with a mean of 1 among positive and among NA bags, or None if equal.

    A relation's share of the positive bags is its size to the power 1 - `balance`. It has the same
    share of the NA bags, among those with its argument types. Otherwise a rare relation would meet
    few negatives, and be predicted from the types alone.
    """
    is_positive = training_set.bags.is_positive
    if not (balance and is_positive.any()):
        return None
    targets = training_set.bags.build_targets(relation_ids)
    sizes = targets.sum(axis=0)
    weights = np.ones(len(targets), np.float32)
    weights[is_positive] = (targets[is_positive] * sizes.clip(min=1) ** -balance).max(axis=1)
    weights[is_positive] /= weights[is_positive].mean()
    if training_set.unlabeled and not is_positive.all():
        is_allowed = training_set.unlabeled.is_allowed[~is_positive]
        shares = sizes ** (1 - balance) / is_allowed.sum(axis=0).clip(min=1)
        by_type = np.einsum("br,r->b", is_allowed, shares.astype(np.float32))
        by_type /= max(by_type.mean(), 1e-30)
        weights[~is_positive] = _UNIFORM_SHARE + (1 - _UNIFORM_SHARE) * by_type
        if training_set.relies_on_teacher:
            _favor_labeled_negatives(training_set, weights)
    weights[training_set.is_clean] = weights[training_set.is_clean].clip(min=1)
    return weights


def _favor_labeled_negatives(training_set: TrainingSet, weights: FloatArray) -> None:
    """Update `weights` in place. A student proposed these bags, so they are the hard negatives."""
    is_negative = ~training_set.bags.is_positive
    is_labeled = is_negative & np.isin(np.arange(len(weights)), training_set.bag_labels.row)
    if is_labeled.any():
        weights[is_negative] *= 1 - _LABELED_SHARE
        weights[is_labeled] += _LABELED_SHARE * is_negative.sum() / is_labeled.sum()


class Sampler:
    """Samples positive and NA bags in a fixed ratio, and a few sentences of each bag."""

    def __init__(
        self,
        training_set: TrainingSet,
        relation_ids: list[str],
        windows: Windows,
        settings: TrainSettings,
        rng: np.random.Generator,
    ) -> None:
        """`settings` has its derived defaults."""
        assert settings.batch_size and settings.positive_ratio  # noqa: PT018
        assert settings.batch_tokens and settings.sentences_per_bag  # noqa: PT018
        self._windows, self._rng = windows, rng
        self._batch_tokens, self._sentences_per_bag = (
            settings.batch_tokens,
            settings.sentences_per_bag,
        )
        self.positives_per_step = max(round(settings.batch_size * settings.positive_ratio), 1)
        self._negatives_per_step = settings.batch_size - self.positives_per_step

        bags = training_set.bags
        self._instances = np.flatnonzero(windows.window >= 0)
        self._sizes = np.bincount(bags.bag[self._instances], minlength=len(bags))
        self._starts = np.cumsum(self._sizes) - self._sizes
        is_usable = (self._sizes > 0) & (training_set.weights > 0)
        self.positives = np.flatnonzero(is_usable & bags.is_positive)
        self.negatives = np.flatnonzero(is_usable & ~bags.is_positive)
        # Among all the NA bags of raw text, the few with human labels would rarely be sampled.
        clean_negatives = self.negatives[training_set.is_clean[self.negatives]]
        is_minority = 2 * len(clean_negatives) < len(self.negatives)
        oversampled = clean_negatives[: is_minority * len(self.positives) // 2]
        weights = compute_sampling_weights(training_set, relation_ids, settings.relation_balance)
        self._positive_cycle = _ShuffledCycle(np.append(self.positives, oversampled), weights, rng)
        self._negative_cycle = _ShuffledCycle(self.negatives, weights, rng)
        self._last_logits = np.full(len(windows.window), -np.inf, np.float32)
        labels = training_set.instance_labels  # A positive instance starts as its bag's best.
        self._last_logits[labels.row[labels.value >= 0.5]] = 0

    def estimate_step_tokens(self) -> float:
        """Return the expected number of tokens in one step."""
        token_count = self.positives_per_step * self._estimate_bag_tokens(self.positives)
        token_count += self._negatives_per_step * self._estimate_bag_tokens(self.negatives)
        return min(token_count, self._batch_tokens)

    def sample_batch(self) -> tuple[IntArray, IntArray]:
        """Return the indices of the step's bags, and of the windows to encode for them."""
        negative_count = self._negatives_per_step if len(self.negatives) else 0
        bags = [next(self._positive_cycle) for _ in range(self.positives_per_step)]
        bags += [next(self._negative_cycle) for _ in range(negative_count)]
        samples = [self._sample_instances(bag) for bag in bags]
        # Every bag's first sentence precedes any bag's second, so the token limit cuts evenly.
        ranks = np.concatenate([np.arange(len(instances)) for instances in samples])
        windows = self._windows.window[np.concatenate(samples)[np.argsort(ranks, kind="stable")]]
        window_count = np.sum(np.cumsum(self._windows.lengths[windows]) <= self._batch_tokens)
        return np.unique(bags), np.unique(windows[: max(window_count, 1)])

    def record_logits(self, instances: IntArray, logits: FloatArray, targets: BoolArray) -> None:
        """Record each instance's highest logit for its bag's relations or, if NA, for any."""
        is_relevant = targets | ~targets.any(axis=1, keepdims=True)
        self._last_logits[instances] = np.where(is_relevant, logits, -np.inf).max(axis=1)

    def get_state(self) -> dict[str, np.ndarray]:
        return {
            "positives": self._positive_cycle.remaining,
            "negatives": self._negative_cycle.remaining,
            "logits": self._last_logits,
        }

    def restore_state(self, state: dict[str, np.ndarray]) -> None:
        self._positive_cycle.remaining = state["positives"]
        self._negative_cycle.remaining = state["negatives"]
        self._last_logits = state["logits"]

    def _estimate_bag_tokens(self, bags: IntArray) -> float:
        if not len(bags):
            return 0.0
        lengths = self._windows.lengths[self._windows.window[self._instances]]
        cumulative = np.concatenate([[0], np.cumsum(lengths)])
        starts, sizes = self._starts[bags], self._sizes[bags]
        mean_lengths = (cumulative[starts + sizes] - cumulative[starts]) / sizes
        return float(np.mean(mean_lengths * np.minimum(sizes, self._sentences_per_bag)))

    def _sample_instances(self, bag: int) -> IntArray:
        """Return random instances, and the best one so far, which a random few would miss."""
        instances = self._instances[self._starts[bag] : self._starts[bag] + self._sizes[bag]]
        if len(instances) <= self._sentences_per_bag:
            return instances
        sample = self._rng.choice(instances, self._sentences_per_bag, replace=False)
        best = instances[self._last_logits[instances].argmax()]
        if np.isfinite(self._last_logits[best]) and best not in sample:
            sample[0] = best
        return sample
