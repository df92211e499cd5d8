"""The result of `review`."""

from dataclasses import dataclass
from pathlib import Path

from relmine.evaluation.reviewed_precision import ReviewedPrecision


@dataclass(frozen=True)
class ReviewSummary:
    accepted: int  # over all batches, as are `rejected` and `skipped`
    rejected: int
    skipped: int
    reviewed: ReviewedPrecision | None  # of the current batch
    sheet: Path | None
    sheet_facts: int
    out: Path | None
