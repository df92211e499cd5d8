"""`inspect`: a summary of a run's labels, before any training."""

from relmine.data.relations import RUN_RELATIONS_HINT, find_relation
from relmine.distant.inspection import Inspection, inspect_run
from relmine.storage.paths import PathLike
from relmine.storage.run_directory import Run


def inspect(run: PathLike, *, relation: str | None = None, samples: int = 2) -> Inspection:
    """Report the unaligned facts, the most frequent names, and `samples` bags for each relation.

    `relation` restricts the report to one relation. Examples come from the training split, so
    that corrections based on them do not leak test data.
    """
    run = Run(run)
    relations = run.relations()
    if relation is not None:
        relations = [find_relation(relation, relations, RUN_RELATIONS_HINT)]
    return inspect_run(run, relations, samples)
