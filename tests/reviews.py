"""Helpers for review tests, and a small trained run whose mintz model loads without torch."""

import shutil
from pathlib import Path

import relmine

SAVED_RUN = Path(__file__).parent / "saved" / "run-2-model-2-votes-1-review-1"


def copy_saved_run(directory, *, with_review=False):
    """Its model.json has another fingerprint in RUN/model than in RUN/models/mintz."""
    ignored = ("model",) if with_review else ("model", "review.sqlite", "rejected.json")
    shutil.copytree(SAVED_RUN, directory, ignore=shutil.ignore_patterns(*ignored))
    shutil.copytree(directory / "models" / "mintz", directory / "model")
    with (directory / "model" / "model.json").open("a") as file:
        file.write("\n")
    return relmine.Run(directory)


def add_annotations(store, keys, answer, reviewer="unknown"):
    with store.open_writer(reviewer) as writer:
        for key in keys:
            writer.add_annotation(key, answer)


def annotate_pending(view, queue, limit, is_correct):
    """Accept or reject the next `limit` facts of `queue`, and return them."""
    pending = view.fetch_pending(queue, limit)
    with view.store.open_writer("unknown") as writer:
        for key, fact in pending:
            writer.add_annotation(key, "accept" if is_correct(fact) else "reject")
    return [fact for _, fact in pending]
