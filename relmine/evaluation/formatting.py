"""Formatting scores for display. It has no runtime imports, so the CLI starts quickly."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relmine.evaluation.bootstrap import Difference
    from relmine.evaluation.metrics import Metrics, RelationMetrics
    from relmine.evaluation.results import Spread

FEW_FACTS = 100  # with fewer, scores are shown with no decimal and with a warning
MIN_SAMPLE_SIZE = 10  # facts or predictions; with fewer, only counts are shown
TOO_FEW = "too few to judge"


def is_too_few(sample_size: int) -> bool:
    return sample_size < MIN_SAMPLE_SIZE


def get_sample_size(metrics: Metrics | RelationMetrics, score_name: str) -> int:
    """Return the count that limits a score's reliability. Precision also needs predictions."""
    return min(metrics.facts, metrics.predicted) if score_name == "precision" else metrics.facts


def format_score(value: float | tuple[float, float] | None, sample_size: int) -> str:
    """Format a score or an interval in percent, or as "-" if `sample_size` is too small.

    >>> format_score(1.0, 2), format_score(0.75, 12)
    ('-', '75')
    """
    return format_percent(None if is_too_few(sample_size) else value, sample_size)


def format_percent(
    value: float | tuple[float, float] | None, sample_size: int, missing: str = "-"
) -> str:
    """Format a score or an interval in percent, with the digits that `sample_size` supports.

    >>> format_percent(0.6154, 13), format_percent(0.6154, 1300), format_percent(None, 0)
    ('62', '61.5', '-')
    >>> format_percent((0.351, 0.84), 13)
    '35–84'
    """
    if isinstance(value, tuple):
        return "–".join(f"{100 * bound:.0f}" for bound in value)
    return missing if value is None else f"{100 * value:.{_count_decimals(sample_size)}f}"


def format_estimate(
    value: float | None, interval: tuple[float, float] | None, sample_size: int
) -> str:
    """Format a score in percent, with its interval if it has one.

    >>> format_estimate(0.75, (0.5, 0.9), 12), format_estimate(0.75, None, 4)
    ('75 [50–90]', 'too few to judge')
    """
    if is_too_few(sample_size):
        return TOO_FEW
    text = format_percent(value, sample_size)
    return f"{text} [{format_percent(interval, 0)}]" if interval else text


def format_spread(spread: Spread, sample_size: int) -> str:
    return " ± ".join(format_percent(value, sample_size) for value in (spread.mean, spread.std))


def format_difference(difference: Difference, sample_size: int) -> tuple[str, str, str]:
    """Format the difference and its interval in percentage points, and the p-value."""
    value, low, high = (
        f"{100 * value:+.{_count_decimals(sample_size)}f}" if value else "0"
        for value in (difference.difference, *difference.interval)
    )
    return value, f"{low} to {high}", f"{difference.p_value:.3f}"


def _count_decimals(sample_size: int) -> int:
    return int(sample_size >= FEW_FACTS)
