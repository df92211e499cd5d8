"""The settings of `label`."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from relmine.data.settings.base import Device, NameOrPath, Scheduler, StageSettings

DEFAULT_TEACHER = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
DEFAULT_MODEL_BUDGET = 20_000
MIN_BUDGET = 9  # Dev gets a ninth of a budget, so this is the smallest that covers both splits.

_Budget = Annotated[int | None, Field(ge=MIN_BUDGET)]
_Probability = Annotated[float, Field(ge=0, le=1)]


def redact_url(value: str) -> str:
    """Remove the credentials, the query string and the fragment if `value` is a URL.

    >>> redact_url("https://ada:secret@example.org/v1?key=secret"), redact_url("models/a?b")
    ('https://example.org/v1', 'models/a?b')
    """
    match = re.match(r"(\w{2,}://)(?:[^/?]*@)?([^?#]*)", value)
    return match[1] + match[2] if match else value


class LabelSettings(StageSettings):
    """The `[label]` table."""

    zero_shot: NameOrPath | None = Field(
        default=None,
        description="The teacher: an entailment or instruction model's name or directory, the URL "
        "of an OpenAI-compatible server, or none. Default: the run's previous choice, or else "
        f"RELMINE_ZERO_SHOT, or else {DEFAULT_TEACHER} for English.",
    )
    zero_shot_model: str | None = Field(
        default=None, description="The model to request, if --zero-shot is a URL."
    )
    budget: _Budget = Field(
        default=None, description="The default of both --model-budget and --zero-shot-budget."
    )
    model_budget: _Budget = Field(
        default=None,
        description=f"The sentences that --model scores. Default: {DEFAULT_MODEL_BUDGET:,}.",
    )
    zero_shot_budget: _Budget = Field(
        default=None,
        description="The most questions that the teacher is asked. Default: by the number of "
        "relations.",
    )
    negative_threshold: _Probability = Field(
        default=0.3,
        description="--zero-shot votes against a relation at this probability or less.",
    )
    positive_threshold: _Probability = Field(
        default=0.7,
        validate_default=True,
        description="--zero-shot votes for a relation at this probability or more.",
    )
    label_model: str | None = Field(
        default=None,
        description="vote, generative, a plug-in's name, or best: the better of the first two on "
        "dev. Default: the run's previous choice, or else best.",
    )
    mentions: Literal["vote", "hmm"] | None = Field(
        default=None, description="Combine sources of mentions, for the tagger."
    )
    nlp: NameOrPath | None = Field(
        default=None, description="A spaCy pipeline, for rules and mentions."
    )
    device: Device = None
    workers: int = Field(
        default=1, ge=1, exclude=True, description="The number of processes that run the rules."
    )
    scheduler: Scheduler = None

    def dump_record(self) -> dict[str, Any]:
        """Omit the parts of a URL that may be secret."""
        return super().dump_record() | {"zero_shot": self.zero_shot and redact_url(self.zero_shot)}

    @field_validator("positive_threshold")
    @classmethod
    def _check_threshold_order(cls, threshold: float, info: ValidationInfo) -> float:
        if threshold < (minimum := info.data.get("negative_threshold", 0)):
            raise ValueError(f"{threshold} is below negative_threshold, which is {minimum}.")
        return threshold
