"""The settings of `import`."""

from pydantic import Field

from relmine.data.settings.base import LanguageCode, Seed, StageSettings


class ImportSettings(StageSettings):
    """The `[import]` table."""

    window: int | None = Field(
        default=None,
        description="The maximum number of sentences that a pair may span. Default: a document.",
    )
    keep_shared: bool = Field(
        default=False, description="Train on pairs that dev or test also has."
    )
    train_gold: bool = Field(
        default=False, description="Use WRENCH's gold training labels instead of its votes."
    )
    dev_fraction: float = Field(
        default=0.1,
        gt=0,
        lt=1,
        description="The fraction of training pairs or documents for dev, if there is no --dev.",
    )
    lang: LanguageCode = "en"
    seed: Seed = 0
