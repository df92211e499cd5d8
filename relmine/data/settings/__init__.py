"""The settings: one declaration for the settings file, Python and the command line."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from pydantic import Field, PrivateAttr
from pydantic.fields import FieldInfo

from relmine.data.settings.align import AlignSettings
from relmine.data.settings.base import StageSettings
from relmine.data.settings.distill import DistillSettings
from relmine.data.settings.evaluate import EvaluateSettings
from relmine.data.settings.extract import ExtractSettings
from relmine.data.settings.import_bags import ImportSettings
from relmine.data.settings.inputs import InputSettings
from relmine.data.settings.label import LabelSettings
from relmine.data.settings.train import TrainSettings


class Settings(InputSettings):
    """The whole settings file. docs/settings.md describes it."""

    align: AlignSettings = Field(default_factory=AlignSettings)
    import_bags: ImportSettings = Field(default_factory=ImportSettings, alias="import")
    label: LabelSettings = Field(default_factory=LabelSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    distill: DistillSettings = Field(default_factory=DistillSettings)
    evaluate: EvaluateSettings = Field(default_factory=EvaluateSettings)
    extract: ExtractSettings = Field(default_factory=ExtractSettings)

    _source: str | None = PrivateAttr("")

    @property
    def source(self) -> str | None:
        """The file's name, "" for an object built in Python, or None if none was passed."""
        return self._source

    def with_source(self, source: str | None) -> Settings:
        settings = self.model_copy()
        settings._source = source
        return settings

    def override(self, selectors: Iterable[str], values: Mapping[str, Any]) -> Settings:
        """Return a copy in which each field that `selectors` name has its entry of `values`."""
        updates: dict[str, StageSettings] = {}
        for selector in selectors:
            stage = selector.partition(".")[0]
            selected = {name: values.get(name) for name in get_stage_fields(selector)}
            updates[stage] = updates.get(stage, getattr(self, stage)).override(**selected)
        return self.model_copy(update=updates)


# What shapes the reading of a knowledge base, as `include` for `model_dump`.
KB_SETTING_NAMES: Any = InputSettings.model_fields.keys() - {"rules"}
# The selectors of the `[label]` settings that `run` and `distill` take too.
TEACHER_OPTIONS = ("label.zero_shot", "label.zero_shot_model", "label.zero_shot_budget")


def get_stage_fields(*selectors: str) -> dict[str, FieldInfo]:
    """Return the fields that `selectors` name: a whole stage ("align"), or one ("align.lang").

    Of two fields with one name, the first is returned.
    """
    fields: dict[str, FieldInfo] = {}
    for stage, _, selected_name in (selector.partition(".") for selector in selectors):
        stage_class = cast(type[StageSettings], Settings.model_fields[stage].annotation)
        for name in [selected_name] if selected_name else stage_class.model_fields:
            fields.setdefault(name, stage_class.model_fields[name])
    return fields
