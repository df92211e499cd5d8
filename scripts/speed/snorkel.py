"""The label models compared with Snorkel's, on WRENCH. Tied classes share the credit."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measurement import (
    REPOSITORY,
    format_row,
    get_data_directory,
    install_peer,
    measure_command,
    time_call,
)

import relmine
from relmine.weak_supervision.aggregation import LabelModelComparison
from relmine.weak_supervision.generative_model import GenerativeLabelModel

PEER_SCRIPT = REPOSITORY / "scripts" / "peers" / "snorkel_model.py"


def fit_generative_model(comparison: LabelModelComparison) -> GenerativeLabelModel:
    """The timed work includes building the label matrix from the votes."""
    matrix = comparison.build_matrix(comparison.bags, comparison.votes)
    return GenerativeLabelModel.fit(matrix, comparison.run.exclusive)


def generate_rows(run: relmine.Run, temp_directory: Path) -> Iterator[str]:
    python = install_peer("snorkel", "snorkel==0.10.0", "torch")
    # The benchmark data has no ChemProt train file, so both models are fitted on valid.
    for name, train_split in (("semeval", "train"), ("chemprot", "valid")):
        source = get_data_directory() / "wrench" / name
        train, dev, test = (source / f"{split}.json" for split in (train_split, "valid", "test"))
        snorkel_result = measure_command(python, PEER_SCRIPT, train, test).json
        with tempfile.TemporaryDirectory(dir=temp_directory) as directory:
            # Row ids include the file name, so a renamed copy of valid does not duplicate dev.
            train = shutil.copyfile(train, Path(directory, "fitted.json"))
            shutil.copyfile(source / "label.json", Path(directory, "label.json"))
            run = relmine.import_bags(train=train, dev=dev, test=test, out=Path(directory, "run"))
            comparison = LabelModelComparison(run, {}, (), "best")
            _, seconds = time_call(fit_generative_model, comparison)
            test_set = comparison.load_validation_set("test")
            scores = comparison.compare_models(test_set, comparison.scores.chosen)
        notes = (
            f"{snorkel_result['seconds'] / seconds:.0f} times Snorkel; test accuracy: "
            f"vote {scores.vote:.1%}, generative {scores.generative:.1%}, "
            f"Snorkel {snorkel_result['accuracy']:.1%}; dev chose {scores.chosen}"
        )
        yield format_row("label model", "Python", name, seconds, None, notes)
