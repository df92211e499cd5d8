"""Finding the facts on which a run's teacher, KB and model disagree."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from relmine.data.bags import FloatArray, IntArray
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.records import Fact
from relmine.data.training_set import SparseLabels
from relmine.storage.run_directory import Run
from relmine.weak_supervision.vote_store import VoteStore

type _CellKey = tuple[str, str, tuple[int, ...]]  # relation id, sentence text and spans


def describe_disagreement(*, model: bool, teacher: bool | None, kb: bool | None) -> str:
    """Return each source's vote, or "" if they agree. A vote of None is an abstention.

    >>> describe_disagreement(model=False, teacher=True, kb=None)
    'model: no, teacher: yes'
    >>> describe_disagreement(model=True, teacher=None, kb=True)
    ''
    """
    votes = {"model": model, "teacher": teacher, "KB": kb}
    votes = {source: vote for source, vote in votes.items() if vote is not None}
    if len(set(votes.values())) < 2:
        return ""
    return ", ".join(f"{source}: {'yes' if vote else 'no'}" for source, vote in votes.items())


@dataclass(frozen=True)
class TeacherVotes:
    """The teacher's answers on the training instances. It is empty if the run has no teacher."""

    answers: SparseLabels  # P(stated), whose rows are the instances of `Run.bags("train")`
    vote_by_cell: dict[_CellKey, bool]  # whether it confirmed any instance of the cell's bag

    @classmethod
    def load(cls, run: Run, progress: Progress) -> Self:
        """Stale or damaged votes are reported to `progress`, since a review works without them."""
        try:
            labels = VoteStore(run).load_teacher_labels()
        except RelmineError as error:
            progress.note(f"The informative queue ignores the teacher. {error}")
            labels = None
        if not labels:
            return cls(SparseLabels.create_empty(), {})
        cells, bags, relations = labels.train, run.bags("train"), run.relations()
        answers = SparseLabels(cells.instance, cells.relation, cells.answer)
        answers = answers.select_cells(cells.is_answered)
        bag_cells = bags.bag[answers.row] * len(relations) + answers.column
        votes = np.isin(bag_cells, bag_cells[answers.value >= 0.5])
        keys = zip(
            [relations[index].id for index in answers.column],
            bags.get_instance_texts(answers.row),
            map(tuple, bags.spans[answers.row].tolist()),
            strict=True,
        )
        return cls(answers, dict(zip(keys, votes.tolist(), strict=True)))

    def get_vote(self, fact: Fact) -> bool | None:
        """Return None unless the teacher was asked about the first evidence of `fact`."""
        evidence = fact.evidence[0]
        return self.vote_by_cell.get((fact.relation, evidence.text, evidence.head + evidence.tail))

    def build_confirmations(self, instances: IntArray, relation_count: int) -> FloatArray:
        """Return (instances, relations) answers. Those below 0.5 and unasked cells are 0."""
        defaults = np.zeros((len(instances), relation_count), np.float32)
        return self.answers.select_cells(self.answers.value >= 0.5).to_dense(instances, defaults)
