"""Time Snorkel's default label model. speed/snorkel.py runs this in the peer's environment."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from snorkel.labeling.model import LabelModel


def main(train: Path, test: Path) -> None:
    train_rows, test_rows = (list(json.loads(path.read_text()).values()) for path in (train, test))
    model = LabelModel(len(json.loads(test.with_name("label.json").read_text())), verbose=False)
    label_matrix = np.array([row["weak_labels"] for row in train_rows])
    start_time = time.perf_counter()
    model.fit(label_matrix, seed=0, progress_bar=False)
    seconds = time.perf_counter() - start_time
    probabilities = model.predict_proba(np.array([row["weak_labels"] for row in test_rows]))
    is_best = np.isclose(probabilities, probabilities.max(axis=1, keepdims=True))
    labels = [row["label"] for row in test_rows]
    credits = is_best[np.arange(len(labels)), labels] / is_best.sum(axis=1)
    print(json.dumps({"accuracy": credits.mean(), "seconds": seconds}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
