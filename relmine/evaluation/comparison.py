"""Comparing a run's models: the spread over seeds, and a paired test between two."""

import statistics
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from relmine.data.bags import FloatArray
from relmine.evaluation.bootstrap import compute_paired_differences
from relmine.evaluation.datasets import LabeledBags
from relmine.evaluation.formatting import is_too_few
from relmine.evaluation.results import Comparison, SeedGroup, Spread, Summary


@dataclass(frozen=True)
class ScoredModel:
    """A model's test scores, with the properties by which it is grouped and selected."""

    scores: FloatArray  # (bags, relations), from `LabeledBags.select_scores`
    thresholds: FloatArray  # (relations,), those that the model was saved with
    configuration: object  # equal for models that differ only in seed and name
    seed: int
    dev_auc: float | None
    test_data_used_for: str | None


def group_by_seed(
    models: Mapping[str, ScoredModel], summaries: Mapping[str, Summary]
) -> list[SeedGroup]:
    """Return a group for each configuration that has several seeds.

    A seed counts once, since a copy of a model under another name would understate the spread.
    """
    configurations = [model.configuration for model in models.values()]  # may be unhashable
    names_by_configuration: dict[int, dict[int, str]] = defaultdict(dict)
    for name, model in sorted(models.items()):
        index = configurations.index(model.configuration)
        names_by_configuration[index].setdefault(model.seed, name)
    groups = []
    for name_by_seed in names_by_configuration.values():
        if len(seeds := sorted(name_by_seed)) > 1:
            names = [name_by_seed[seed] for seed in seeds]
            spreads = {
                metric: _compute_spread([getattr(summaries[name], metric) for name in names])
                for metric in ("auc", "max_f1", "f1")
            }
            groups.append(SeedGroup(names, seeds, summaries[names[0]].too_few_to_judge, **spreads))
    return groups


def _compute_spread(values: list[float]) -> Spread:
    return Spread(statistics.fmean(values), statistics.stdev(values))


def select_reference(
    models: Mapping[str, ScoredModel], model_name: str, baseline_name: str
) -> str | None:
    """Return the model with another configuration and the best dev AUC, or else the baseline.

    Selecting by test scores would bias the comparison. The result is never `model_name`.
    """
    dev_aucs = {
        name: model.dev_auc
        for name, model in sorted(models.items())
        if model.configuration != models[model_name].configuration and model.dev_auc is not None
    }
    default = None if model_name == baseline_name else baseline_name
    return max(dev_aucs, key=dev_aucs.__getitem__, default=default)


def compare_models(
    models: Mapping[str, ScoredModel], model_name: str, reference_name: str, test_set: LabeledBags
) -> Comparison:
    model, reference = models[model_name], models[reference_name]
    fact_counts = test_set.count_facts_per_bag()
    differences = compute_paired_differences(
        (model.scores, model.thresholds),
        (reference.scores, reference.thresholds),
        test_set.targets,
        fact_counts,
    )
    return Comparison(
        model=model_name,
        reference=reference_name,
        too_few_to_judge=is_too_few(int(fact_counts.sum())),
        test_data_used_for=reference.test_data_used_for,
        **differences,
    )
