"""The shell commands that measure a model's precision by review."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from relmine.evaluation.results import Evaluation


class ReviewStep(NamedTuple):
    instruction: str
    commands: list[str]


def list_review_steps(result: Evaluation, run_path: Path | None = None) -> list[ReviewStep]:
    """`run_path` replaces the run's path in the commands."""
    original_path = result.report.parent.parent
    run_path = run_path or original_path
    run = shlex.quote(str(run_path))
    model = shlex.quote(str(run_path / result.model_directory.relative_to(original_path)))
    precision_option, model_option = (
        f" --{name} {shlex.quote(str(value))}" if (value := result.settings[name]) else ""
        for name in ("precision", "model")
    )
    return [
        ReviewStep(
            "Extract facts. YOUR_TEXT is a file or a directory.",
            [f"relmine extract {model} --text YOUR_TEXT --out facts.jsonl{precision_option}"],
        ),
        ReviewStep(
            "Accept or reject 50 of them in a browser, or 200 for a narrower interval.",
            [f"relmine serve {run} --facts facts.jsonl"],
        ),
        ReviewStep(
            "Or use a spreadsheet, and fill in its first column between these two commands.",
            [
                f"relmine review {run} --facts facts.jsonl --sheet check.csv",
                f"relmine review {run} --verdicts check.csv",
            ],
        ),
        ReviewStep(
            "Evaluate again, before any further training.",
            [f"relmine evaluate {run}{model_option}{precision_option}"],
        ),
    ]
