"""The registries of model kinds and aggregators. Importing this module does not load torch."""

from typing import TYPE_CHECKING

from relmine.data.registry import Registry

if TYPE_CHECKING:
    from relmine.models.aggregators import Aggregator
    from relmine.models.base import Model

model_kinds: Registry[type[Model]] = Registry(
    "model_kinds",
    "model kind",
    {
        "attention": "relmine.models.transformer:TransformerModel",
        "pcnn": "relmine.models.pcnn:PcnnModel",
        "mintz": "relmine.models.mintz:MintzModel",
    },
    base_class="relmine.models.base:Model",
)
aggregators: Registry[type[Aggregator]] = Registry(
    "aggregators",
    "aggregator",
    {
        "attention": "relmine.models.aggregators:AttentionAggregator",
        "max": "relmine.models.aggregators:MaxAggregator",
        "mean": "relmine.models.aggregators:MeanAggregator",
        "every-sentence": "relmine.models.aggregators:EverySentenceAggregator",
    },
    base_class="relmine.models.aggregators:Aggregator",
)
