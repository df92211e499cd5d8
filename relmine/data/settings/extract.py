"""The settings of `extract`."""

from typing import Any, Self

from pydantic import Field, model_validator

from relmine.data.errors import RelmineError
from relmine.data.settings.base import (
    Device,
    NameOrPath,
    Precision,
    Scheduler,
    StageSettings,
    WorkDirectory,
)

_THRESHOLD_NAMES = ("precision", "min_score")
THRESHOLD_CONFLICT = "precision and min_score each select the thresholds. Set only one of them."


class ExtractSettings(StageSettings):
    """The `[extract]` table."""

    precision: Precision = None
    min_score: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Keep the facts with at least this score. It replaces every threshold.",
    )
    known_only: bool = Field(
        default=False, description="Search only for the knowledge base's names."
    )
    nlp: NameOrPath | None = Field(
        default=None, description="A spaCy pipeline, for sentences, entities or KB ids."
    )
    device: Device = None
    workers: int | None = Field(
        default=None,
        ge=1,
        exclude=True,
        description="The number of processes for a large input. Default: up to 4.",
    )
    scheduler: Scheduler = None
    work: WorkDirectory = None

    @model_validator(mode="after")
    def _reject_threshold_conflict(self) -> Self:
        if self.precision is not None and self.min_score is not None:
            raise ValueError(THRESHOLD_CONFLICT)
        return self

    def override(self, **values: Any) -> Self:
        """A `precision` or `min_score` in `values` replaces whichever of the two is set."""
        threshold_count = sum(values.get(name) is not None for name in _THRESHOLD_NAMES)
        if threshold_count > 1:
            raise RelmineError(THRESHOLD_CONFLICT)
        cleared = dict.fromkeys(_THRESHOLD_NAMES) if threshold_count else {}
        return StageSettings.override(self.model_copy(update=cleared), **values)
