"""The settings of `align`."""

from pydantic import Field, ValidationInfo, field_validator

from relmine.data.settings.base import (
    LanguageCode,
    NameOrPath,
    Scheduler,
    Seed,
    StageSettings,
    WorkDirectory,
)

DEFAULT_RECOGNIZER = "dslim/distilbert-NER"


class AlignSettings(StageSettings):
    """The `[align]` table."""

    lang: LanguageCode = "en"
    nlp: NameOrPath | None = Field(
        default=None, description="A spaCy pipeline, for sentences, entities or KB ids."
    )
    ner: NameOrPath | None = Field(
        default=None,
        min_length=1,
        description="A Hugging Face named-entity recogniser that tags a sample of the text: its "
        f"name, a local directory, or none. Default for English: {DEFAULT_RECOGNIZER}.",
    )
    ner_budget: int = Field(
        default=1_200_000, ge=1, description="The number of characters in the tagged sample."
    )
    strict: bool = Field(default=False, description="Stop at the knowledge base's first bad line.")
    window: int = Field(
        default=1, description="The maximum number of sentences that a pair may span, up to 4."
    )
    min_facts: int = Field(
        default=20,
        ge=1,
        description="By default, learn each relation with this many aligned training facts.",
    )
    dev_fraction: float = Field(
        default=0.1, gt=0, lt=1, description="The fraction of entity pairs in the dev split."
    )
    test_fraction: float = Field(
        default=0.1,
        gt=0,
        validate_default=True,
        description="The fraction of entity pairs in the test split.",
    )
    seed: Seed = 0
    workers: int | None = Field(
        default=None,
        ge=1,
        exclude=True,
        description="The number of linking processes. Default: one for each core.",
    )
    scheduler: Scheduler = None
    work: WorkDirectory = None

    @field_validator("test_fraction")
    @classmethod
    def _check_fraction_sum(cls, test_fraction: float, info: ValidationInfo) -> float:
        if (dev_fraction := info.data.get("dev_fraction", 0)) + test_fraction >= 1:
            raise ValueError(
                f"{test_fraction} and a dev fraction of {dev_fraction} leave no training pairs. "
                "Their sum must be less than 1."
            )
        return test_fraction
