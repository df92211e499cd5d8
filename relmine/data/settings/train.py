"""The settings of `train`."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from relmine.data.settings.base import Device, NameOrPath, Seed, StageSettings

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


def _check_model_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_]([\w.-]{0,62}\w)?", name):
        raise ValueError(
            f'"{name}" cannot name a directory. Use up to 64 letters, digits, "-", "_" and ".", '
            "with a letter or digit at each end."
        )
    return name


def _declare(default: Any, description: str) -> Any:
    return Field(default=default, description=description)


class Hyperparameters(StageSettings):
    """The `[train]` settings that tune the optimisation.

    A field that is None has a derived default, which `training/defaults.py` supplies.
    """

    learning_rate: PositiveFloat | None = _declare(
        None, "The peak learning rate of the encoder. Default: 2e-4, less for a large encoder."
    )
    head_learning_rate: PositiveFloat | None = _declare(
        None, "The peak learning rate of the pair head. Default: 1e-3, less for a large encoder."
    )
    warmup_ratio: Fraction = _declare(0.06, "The fraction of training with a rising learning rate.")
    weight_decay: NonNegative = _declare(0.01, "AdamW's weight decay.")
    max_grad_norm: PositiveFloat = _declare(1.0, "The norm to which gradients are clipped.")
    dropout: Fraction | None = _declare(None, "Dropout before the output layer. Default: 0.1.")
    steps: PositiveInt | None = _declare(
        None, "The exact number of steps. It overrides epochs, min_steps and token_budget."
    )
    epochs: PositiveFloat | None = _declare(None, "Passes over the positive bags. Default: 6.")
    min_steps: PositiveInt | None = _declare(
        None, "The minimum number of steps. Default: 150, or 1 if epochs is set."
    )
    token_budget: PositiveInt | None = _declare(
        None, "The maximum number of tokens to train on. Default: 4,500,000 on a CPU."
    )
    batch_size: PositiveInt | None = _declare(None, "Bags in a step. Default: 32 on a CPU.")
    positive_ratio: Annotated[float, Field(gt=0, le=1)] | None = _declare(
        None, "The fraction of a step's bags that are positive. Default: 0.5."
    )
    batch_tokens: PositiveInt | None = _declare(
        None, "The maximum number of tokens in a step. Default: 128 for each bag."
    )
    sentences_per_bag: PositiveInt | None = _declare(
        None, "Sentences sampled from each bag in a step. Default: 3."
    )
    max_length: Annotated[int, Field(ge=16)] | None = _declare(
        None, "The maximum number of tokens in one input. Default: 128 a sentence, up to 512."
    )
    other_pair_weight: NonNegative | None = _declare(
        None, "The loss weight of the other pairs in the sampled sentences. Default: 2."
    )
    name_mask_probability: Annotated[float, Field(ge=0, le=1)] | None = _declare(
        None, "The probability that a mention is masked in training. Default: 0.3."
    )
    unlabeled_weight: Annotated[float, Field(gt=0, le=1)] = _declare(
        0.15, "The loss weight of an absent fact that the KB does not contradict. 1 makes it false."
    )
    relation_balance: Annotated[float, Field(ge=0, le=1)] | None = _declare(
        None, "0 samples relations by their size, and 1 equally. Default: 0.5, or 0 if imported."
    )
    reweighting_fraction: Fraction | None = _declare(
        None, "The last fraction of training, in which doubtful positives weigh less. Default: 0.2."
    )
    sentence_label_weight: NonNegative = _declare(0.5, "The loss weight of votes on sentences.")
    dev_checks: Annotated[int, Field(ge=0)] = _declare(
        5, "Evaluations on a dev sample, which select the checkpoint. 0 keeps the last weights."
    )
    tagger_epochs: PositiveFloat = _declare(5.0, "The mention tagger's passes over its sentences.")
    tagger_learning_rate: PositiveFloat = _declare(4e-3, "The mention tagger's peak learning rate.")
    l2_penalty: PositiveFloat = _declare(0.2, "The L2 penalty of the mintz baseline.")
    ensemble_below: Annotated[int, Field(ge=0)] = _declare(
        5000, "With fewer positive bags than this, an attention model is combined with mintz."
    )


class _ModelSettings(StageSettings):
    name: Annotated[str, AfterValidator(_check_model_name)] | None = _declare(
        None, "Also keep the model as RUN/models/NAME. Default: a name made from its settings."
    )
    model: str = _declare(
        "attention", "attention, pcnn, a plug-in, or mintz: a quick baseline with no download."
    )
    aggregator: str = _declare(
        "attention",
        "How sentence scores give a bag's: attention, max, mean, every-sentence or a plug-in.",
    )
    encoder: NameOrPath = _declare(
        DEFAULT_ENCODER, "A Hugging Face encoder: its name, or a local directory."
    )
    minutes: PositiveFloat | None = _declare(
        None, "Train for this long. It overrides steps, epochs and token_budget."
    )
    nlp: NameOrPath | None = _declare(
        None, "A spaCy pipeline with a parser, for mintz. Default: the run's."
    )
    seed: Seed = 0
    device: Device = None


class TrainSettings(Hyperparameters, _ModelSettings):
    """The `[train]` table."""

    def get_hyperparameter_overrides(self) -> dict[str, Any]:
        """Return the hyperparameters that differ from their declared defaults."""
        return self.model_dump(include=set(Hyperparameters.model_fields), exclude_defaults=True)
