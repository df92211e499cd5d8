"""The settings of `evaluate`."""

from pathlib import Path
from typing import Any

from pydantic import Field

from relmine.data.settings.base import Device, NameOrPath, Precision, StageSettings


class EvaluateSettings(StageSettings):
    """The `[evaluate]` table."""

    model: str | None = Field(
        default=None, description="The name of one of the run's models. Default: the latest."
    )
    compare: str | None = Field(
        default=None,
        description="The model to test it against, with a paired bootstrap. Default: the best on "
        "dev with other settings, or else the baseline.",
    )
    precision: Precision = None
    crossover: bool = Field(
        default=False, description="Train on clean labels, to find how many beat the weak ones."
    )
    encoder: NameOrPath | None = Field(
        default=None, description="For --crossover: the model's local encoder, if it has moved."
    )
    nlp: NameOrPath | None = Field(
        default=None, description="A spaCy pipeline with a parser, for mintz. Default: the run's."
    )
    device: Device = None

    def dump_record(self) -> dict[str, Any]:
        """Reduce a local directory to its name, since a report may be shared."""
        record = super().dump_record()
        for key in ("encoder", "nlp"):
            if record[key] and (path := Path(record[key])).is_dir():
                record[key] = path.resolve().name
        return record
