"""Compare a trained student with its teacher on the same dev text, by F1 and by time.

The teacher is asked, with no cache, about every type-compatible candidate that the student's
extractor finds. Its replies are read as in `label`: the run's descriptions and thresholds, and the
check of the reverse direction. Neither time includes loading, and the teacher's excludes finding
the candidates. Both run in this process.
"""

import argparse
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from measurement import describe_cpu, format_metrics, get_data_directory, time_call
from scipy.special import expit
from teacher_candidates import TextCandidates

import relmine
from relmine.data.bags import FloatArray
from relmine.data.progress import SILENT
from relmine.data.settings.inputs import Columns
from relmine.evaluation.raw_text_evaluator import RawTextScores, RawTextTestSet
from relmine.evaluation.raw_text_matching import list_predictions
from relmine.storage.paths import is_url
from relmine.weak_supervision.active_learning.answered_cells import AnsweredCells
from relmine.weak_supervision.active_learning.reliability import Evidence
from relmine.weak_supervision.active_learning.teacher_labels import TeacherLabels
from relmine.weak_supervision.teachers.base import Question, Teacher
from relmine.weak_supervision.teachers.local import LocalTeacher
from relmine.weak_supervision.vote_store import VoteStore

WARM_UP_TEXT = "Ada Voss was born in Kiel in 1950. She did not work for Norva Inc. in Oslo."
METRIC_NAMES = ("f1", "precision", "recall")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["knowledgenet", "conll04"])
    parser.add_argument("run", type=Path, help="a trained run of bench_raw_text.py")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use each Nth document")
    parser.add_argument("--teacher", help="a model's name or directory; the default is the run's")
    parser.add_argument(
        "--timed-sample",
        type=int,
        default=300,
        metavar="N",
        help="of the candidates that cannot affect F1, ask about N at random, and scale their time",
    )
    arguments = parser.parse_args()
    if min(arguments.every, arguments.timed_sample) < 1:
        parser.error("--every and --timed-sample must be at least 1")
    return arguments


def measure_student(run: relmine.Run, test_set: RawTextTestSet) -> float:
    """Print the student's metrics, and return the seconds of its extraction."""
    extractor = relmine.Extractor.load(run.model, workers=1)
    extractor.extract(WARM_UP_TEXT, min_score=0)  # The first call imports and loads lazily.
    facts, seconds = time_call(extractor.extract, [row.document for row in test_set.documents])
    metrics = RawTextScores.from_predictions(test_set, list_predictions(facts)).compute_metrics(0)
    print(f"student: {format_metrics(asdict(metrics), *METRIC_NAMES)}; {seconds:.2f} s", flush=True)
    return seconds


def ask_teacher(teacher: Teacher, questions: list[Question]) -> FloatArray:
    log_odds = np.full(len(questions), np.nan, np.float32)
    for indices, batch in teacher.iterate_answers(questions) if questions else ():
        log_odds[indices] = batch
    return log_odds


def compute_scores(
    candidates: TextCandidates, labels: TeacherLabels, log_odds: FloatArray
) -> FloatArray:
    """Return a score for each cell that is 0.5 at its relation's threshold, or NaN if unasked."""
    zeros = np.zeros_like(log_odds)
    answers = AnsweredCells(candidates.cells, labels.descriptions, Evidence(log_odds, zeros, zeros))
    thresholds = np.array([row.threshold for row in labels.summary.relations], np.float32)
    return expit(answers.evidence.log_odds - thresholds[candidates.cells.relation])


def measure_teacher(
    run: relmine.Run,
    test_set: RawTextTestSet,
    teacher: Teacher,
    labels: TeacherLabels,
    sample_size: int,
) -> float:
    """Print the teacher's metrics, and return its seconds for all candidates."""
    candidates = TextCandidates.find(run, [row.document for row in test_set.documents])
    is_judged, is_needed = candidates.find_judged_cells(test_set), ~candidates.cells.is_mirror
    judged, unjudged = (np.flatnonzero(is_needed & mask) for mask in (is_judged, ~is_judged))
    sample = np.random.default_rng(0).permutation(unjudged)[:sample_size]
    question_cells, questions = candidates.build_questions(judged, labels.descriptions)
    _, sample_questions = candidates.build_questions(sample, labels.descriptions)
    candidate_count = len(judged) + len(unjudged)
    print(f"candidates: {candidate_count:,}, of which {len(judged):,} are judged", flush=True)

    teacher.prepare(candidate_count)  # This count decides between int8 and floating point.
    replies, seconds = time_call(ask_teacher, teacher, questions)
    _, sample_seconds = time_call(ask_teacher, teacher, sample_questions)
    total_seconds = seconds + sample_seconds * len(unjudged) / max(len(sample), 1)

    log_odds = np.full(len(candidates.cells), np.nan, np.float32)
    np.fmax.at(log_odds, question_cells, replies)
    predictions = candidates.list_predictions(compute_scores(candidates, labels, log_odds))
    scores = RawTextScores.from_predictions(test_set, predictions)
    metrics = format_metrics(asdict(scores.compute_metrics(0.5)), *METRIC_NAMES)
    print(f"teacher {teacher.name}: {metrics}; {total_seconds:.2f} s")
    print(f"  f1 {100 * scores.curve.max_f1:.1f} at the best common shift of its thresholds")
    if len(sample) < len(unjudged):
        print(
            f"  The time is an estimate: {seconds:.1f} s for the judged candidates, and "
            f"{sample_seconds:.1f} s for a random {len(sample):,} of the other {len(unjudged):,}, "
            "scaled to all of them."
        )
    return total_seconds


def main() -> None:
    arguments = parse_arguments()
    run = relmine.Run(arguments.run)
    store = VoteStore(run)
    source, labels = arguments.teacher or store.load_teacher_choice(), store.load_teacher_labels()
    if not (source and labels):
        sys.exit(f"{run.path} was not labelled by a teacher.")
    if is_url(source):
        sys.exit("The teacher is a server, whose time is not comparable. Pass a model's name.")
    gold_path = get_data_directory() / arguments.benchmark / "dev.jsonl"
    test_set = RawTextTestSet.load(run, gold_path, Columns(), SILENT)
    test_set = replace(test_set, documents=test_set.documents[:: arguments.every])
    character_count = sum(len(row.document.text) for row in test_set.documents)
    print(describe_cpu())
    print(
        f"{arguments.benchmark}: {len(test_set.documents):,} documents, {character_count:,} "
        f"characters, {len(test_set.match_predictions([]).gold_facts):,} facts"
    )
    student_seconds = measure_student(run, test_set)
    teacher = LocalTeacher(source)
    teacher_seconds = measure_teacher(run, test_set, teacher, labels, arguments.timed_sample)
    print(f"The student is {teacher_seconds / student_seconds:.0f} times as fast.")


if __name__ == "__main__":
    main()
