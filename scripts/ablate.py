"""Ablate each method on wiki-bags dev and on Re-DocRED. Each variant is one short training.

Usage: python scripts/ablate.py RUN [VARIANT...]
RUN is an aligned or imported run with the relations of wiki-bags. It is not modified.
"""

import sys

from measurement import get_data_directory, get_redocred_path

import relmine
from relmine.data.progress import SILENT
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.evaluation.curve import Curve
from relmine.evaluation.datasets import load_gold_bags
from relmine.training.fitting import train_uncalibrated

# Each `token_budget` is a fifteenth of the model kind's default on a CPU.
BASE_SETTINGS = TrainSettings(token_budget=300_000)
VARIANTS = {
    "default": BASE_SETTINGS,
    "max": BASE_SETTINGS.override(aggregator="max"),
    "mean": BASE_SETTINGS.override(aggregator="mean"),
    "every-sentence": BASE_SETTINGS.override(aggregator="every-sentence"),
    "no-other-pairs": BASE_SETTINGS.override(other_pair_weight=0),
    "no-hidden-names": BASE_SETTINGS.override(name_mask_probability=0),
    "pcnn": TrainSettings(model="pcnn", token_budget=900_000),
    "mintz": TrainSettings(model="mintz"),
}


def main() -> None:
    run = relmine.Run(sys.argv[1])
    paths = (get_data_directory() / "wiki-bags" / "dev.jsonl.gz", get_redocred_path())
    datasets = [load_gold_bags(run, path, SILENT) for path in paths]
    training_set = TrainingSet.from_bags(run.bags("train"))
    for variant in sys.argv[2:] or VARIANTS:
        # `relmine.train` would add calibration and checkpoint selection, and replace RUN/model.
        model = train_uncalibrated(run, training_set, VARIANTS[variant], SILENT)
        dev, redocred = (
            Curve.from_scores(model.score(data.model_input).bags[:, data.columns], data.targets)
            for data in datasets
        )
        print(f"{variant}: dev AUC {dev.auc:.1%}, Re-DocRED {redocred.max_f1:.1%}", flush=True)


if __name__ == "__main__":
    main()
