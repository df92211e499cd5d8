"""The review batches that come from a file of extracted facts or from a run's model."""

from collections.abc import Iterator
from pathlib import Path

from relmine.annotation.batches import QueueItem, add_batch, has_batch, list_batches
from relmine.annotation.queues import BatchView
from relmine.annotation.store import AnnotationStore
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.evaluation.reviewed_precision import ReviewedPrecision
from relmine.extraction.disagreements import TeacherVotes, describe_disagreement
from relmine.extraction.fact_files import read_facts
from relmine.extraction.predictions import predict_queue_items
from relmine.models.directory import compute_fingerprint
from relmine.models.model_registry import is_trained_on_run
from relmine.storage.hashing import hash_file
from relmine.storage.paths import PathLike
from relmine.storage.run_directory import Run


def add_facts_batch(run: Run, path: Path, progress: Progress) -> None:
    """Make the facts of the JSON Lines file `path` the current batch."""
    if not path.is_file():
        raise RelmineError(f"{path}: no such file.")
    items = _read_queue_items(run, path, progress)
    add_batch(AnnotationStore(run.path), path.name, hash_file(path), items, run.relations())


def _read_queue_items(run: Run, path: Path, progress: Progress) -> Iterator[QueueItem]:
    progress.advance(f"Reading {path.name}", None)
    ids, bags = run.table("entities")["id"], run.table("bags", [("split", "in", ["dev", "test"])])
    pairs = zip(*(ids.take(bags[role]).to_pylist() for role in ("head", "tail")), strict=True)
    held_out_pairs = set(map(frozenset, pairs))
    teacher = TeacherVotes.load(run, progress)
    for fact in read_facts(path):
        is_held_out = frozenset((fact.head.id, fact.tail.id)) in held_out_pairs
        # In a file, a conflict may be with another extracted fact, so it is not a vote of the KB.
        kb_vote = True if fact.status == "known" else None
        disagreement = describe_disagreement(model=True, teacher=teacher.get_vote(fact), kb=kb_vote)
        yield QueueItem(
            fact, is_measured=True, is_trainable=not is_held_out, disagreement=disagreement
        )


def is_batch_file(store: AnnotationStore, path: Path) -> bool:
    """Return whether `add_facts_batch` has read a file with the content of `path`."""
    return path.exists() and has_batch(store, hash_file(path))


def needs_prediction_batch(run: Run) -> bool:
    """Return whether RUN/model was trained on the current bags, and has no batch in the store."""
    if not run.model.exists():
        return False
    store, fingerprint = AnnotationStore(run.path), compute_fingerprint(run.model)
    if any(batch.model == fingerprint for batch in list_batches(store)):
        return False
    return not has_batch(store, fingerprint) and is_trained_on_run(Run(run), run.model)


def add_prediction_batch(
    run: Run, nlp: PathLike | None, device: str | None, progress: Progress
) -> None:
    """Make the predictions of RUN/model the current batch, if `needs_prediction_batch`."""
    if needs_prediction_batch(run):
        store, fingerprint = AnnotationStore(run.path), compute_fingerprint(run.model)
        # Scoring is too slow to run inside the write transaction.
        items = list(predict_queue_items(run, nlp, progress, device=device))
        add_batch(store, "the run's own pairs", fingerprint, items, run.relations())


def estimate_model_precision(run: Run, model_directory: Path) -> list[ReviewedPrecision]:
    """Return an estimate for each annotated batch of the model's facts."""
    store, fingerprint = AnnotationStore(run.path), compute_fingerprint(model_directory)
    views = (BatchView(store, batch) for batch in list_batches(store) if batch.model == fingerprint)
    return [estimate for view in views if (estimate := view.estimate_precision())]
