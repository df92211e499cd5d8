"""The settings of `distill`."""

from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from relmine.data.settings.base import StageSettings


class DistillSettings(StageSettings):
    """The `[distill]` table. Each round trains with the `[train]` settings."""

    rounds: int = Field(default=3, ge=1, description="The maximum number of self-training rounds.")
    keep: Literal["best", "all"] = Field(
        default="best", description="Keep a confident bag's best sentence, or all confident ones."
    )
    budget: int = Field(default=50_000, ge=5, description="The sentences that a round scores.")
    positive_threshold: float = Field(
        default=0.7, ge=0, le=1, description="The minimum score of a pseudo-label."
    )
    negative_threshold: float = Field(
        default=0.3,
        ge=0,
        validate_default=True,
        description="An unlabelled bag remains a negative example only below this score.",
    )
    min_gain: float = Field(
        default=0.001,
        ge=0,
        le=1,
        description="Stop when a round gains less than this, in estimated F1 or AUC (0 to 1).",
    )
    uncertain_count: int = Field(
        default=100, ge=1, description="The maximum number of facts in uncertain.csv."
    )

    @field_validator("negative_threshold")
    @classmethod
    def _check_threshold_order(cls, value: float, info: ValidationInfo) -> float:
        if value > (maximum := info.data.get("positive_threshold", 1)):
            raise ValueError(f"expected at most the positive threshold, {maximum}, not {value}.")
        return value
