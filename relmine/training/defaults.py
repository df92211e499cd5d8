"""The derived defaults of the `[train]` settings. docs/model.md gives the reason for each."""

from typing import Any

from relmine.data.bags import DOCUMENT_WINDOW
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.models.encoder import Encoder
from relmine.models.neural import NeuralModel

_BASE_DEFAULTS: dict[str, Any] = {
    "batch_size": 32,
    "positive_ratio": 0.5,
    "batch_tokens": 4096,
    "sentences_per_bag": 3,
    "other_pair_weight": 0.5,
    "name_mask_probability": 0.15,
    "relation_balance": 0,
    "reweighting_fraction": 0,
    "epochs": 6,
    "min_steps": 150,
    "token_budget": 4_500_000,
}
# One document supplies all of its pairs, so a step needs few.
_DOCUMENT_DEFAULTS = {
    "batch_size": 5,
    "positive_ratio": 0.6,
    "batch_tokens": 1800,
    "sentences_per_bag": 1,
    "other_pair_weight": 2,
    "name_mask_probability": 0.3,
    "epochs": 2,
}
# Most NA bags are unlabelled, so the informative negatives are the other pairs of a sentence.
_OPEN_WORLD_DEFAULTS = {
    "other_pair_weight": 2,
    "name_mask_probability": 0.3,
    "relation_balance": 0.5,
}
_SMALL_SET_SIZE = 2000  # positive bags
_SENTENCE_TOKENS, _MAX_INPUT_TOKENS = 128, 512
_GPU_TOKEN_SCALE = 10
_GPU_MAX_BATCH_SCALE = 4
_GPU_MIN_STEPS = 2000  # The batch grows only while at least this many steps remain.


def derive_settings(
    settings: TrainSettings,
    model_class: type[NeuralModel],
    encoder: Encoder,
    training_set: TrainingSet,
    window: int,
    device_type: str,
) -> TrainSettings:
    """Return `settings` with a default in place of each hyperparameter that is None."""
    bags = training_set.bags
    total_count, positive_count = int(bags.is_positive.sum()), training_set.effective_size
    defaults = _BASE_DEFAULTS.copy()
    if window == DOCUMENT_WINDOW:
        defaults |= _DOCUMENT_DEFAULTS
    elif positive_count < _SMALL_SET_SIZE:
        defaults |= _get_small_set_defaults(positive_count, len(bags) - total_count)
    if training_set.unlabeled:
        defaults |= _OPEN_WORLD_DEFAULTS
        defaults["reweighting_fraction"] = 0.2 if positive_count >= _SMALL_SET_SIZE else 0
    defaults["epochs"] *= model_class.epoch_scale
    if 0 < positive_count < total_count:
        defaults["epochs"] *= positive_count / total_count
    defaults["token_budget"] *= model_class.token_scale
    defaults["max_length"] = min(_SENTENCE_TOKENS * window or _MAX_INPUT_TOKENS, _MAX_INPUT_TOKENS)
    defaults |= model_class.get_default_settings(encoder.module)

    cpu_batch_size = defaults["batch_size"]
    if device_type != "cpu":
        defaults["token_budget"] *= _GPU_TOKEN_SCALE
        bags_to_draw = (settings.epochs or defaults["epochs"]) * total_count
        step_count = bags_to_draw / (cpu_batch_size * defaults["positive_ratio"])
        defaults["batch_size"] *= min(
            max(int(step_count // _GPU_MIN_STEPS), 1), _GPU_MAX_BATCH_SCALE
        )
    batch_size = max(settings.batch_size or defaults["batch_size"], cpu_batch_size)
    defaults["batch_tokens"] = defaults["batch_tokens"] * batch_size // cpu_batch_size
    if settings.token_budget:
        affordable_steps = settings.token_budget // (
            settings.batch_tokens or defaults["batch_tokens"]
        )
        defaults["min_steps"] = min(defaults["min_steps"], max(affordable_steps, 1))
    if settings.epochs:  # No default limit overrides an explicit number of epochs.
        defaults |= {"min_steps": 1, "token_budget": None}

    derived = settings.override(
        **{name: value for name, value in defaults.items() if getattr(settings, name) is None}
    )
    return derived.override(max_length=min(derived.max_length or 0, encoder.max_positions))


def _get_small_set_defaults(positive_count: int, negative_count: int) -> dict[str, Any]:
    """Return smaller steps, and fewer epochs in which to memorise the training set."""
    positives_per_step = 8
    negatives_per_step = positives_per_step * negative_count // max(positive_count, 1)
    batch_size = positives_per_step + min(max(negatives_per_step, 3), 16)
    return {
        "batch_size": batch_size,
        "positive_ratio": positives_per_step / batch_size,
        "epochs": 4,
        "min_steps": 200,
    }
