"""`evaluate`: score a run's models against its held-out facts, its teacher or a gold file."""

from pathlib import Path

from relmine.api.options import accept_settings
from relmine.data.errors import RelmineError
from relmine.data.progress import SILENT, Progress
from relmine.data.settings import Settings
from relmine.evaluation.datasets import build_no_test_facts_error, has_test_facts
from relmine.evaluation.evaluator import (
    build_agreement_evaluation,
    build_evaluation,
    compute_evaluation_stats,
)
from relmine.evaluation.predictions import check_predictions, write_predictions
from relmine.evaluation.raw_text_evaluator import (
    CURVE_MIN_SCORE,
    RawTextScores,
    RawTextTestSet,
    build_raw_text_evaluation,
    compute_raw_text_stats,
)
from relmine.evaluation.raw_text_file import is_raw_text_file
from relmine.evaluation.raw_text_matching import list_predictions
from relmine.evaluation.report import write_agreement_report, write_raw_text_report, write_report
from relmine.evaluation.results import Evaluation
from relmine.evaluation.target_precision import check_precision
from relmine.extraction.extractor import Extractor
from relmine.extraction.review_batches import estimate_model_precision
from relmine.models.provenance import find_data_use
from relmine.storage.paths import PathLike, to_local_path
from relmine.storage.run_directory import Run, lock_run
from relmine.training.run_scoring import (
    load_teacher_agreement,
    read_thresholds,
    read_training_stats,
    score_run,
    select_model,
)


@accept_settings("evaluate")
def evaluate(
    run: PathLike,
    *,
    gold: PathLike | None = None,
    predictions: PathLike | None = None,
    overwrite: bool = False,
    settings: Settings,
    progress: Progress = SILENT,
) -> Evaluation:
    """Score the test bags with the run's models, and write the report to RUN/evaluation.

    A model that was trained with a teacher also gets `teacher_agreement`. It needs no test facts;
    without them, the held-out scores are None.

    `gold` is a labelled file in any format that `import_bags` reads, or raw text with annotated
    passages, from which the facts are extracted as `extract` does; its report goes to RUN/gold.
    `predictions` is a CSV file for the score of every bag and relation; `overwrite` allows
    replacing an edited one. The other keywords are the fields of the `[evaluate]` settings.
    """
    check_precision(settings.evaluate.precision)
    gold_path = None if gold is None else to_local_path(gold)
    predictions_path = None if predictions is None else to_local_path(predictions)
    if predictions_path:
        check_predictions(predictions_path, overwrite)
    with lock_run(run) as locked_run:
        if gold_path and is_raw_text_file(gold_path):
            _reject_pair_options(f"{gold_path} has raw text", predictions_path, settings)
            result = _evaluate_raw_text(locked_run, gold_path, settings, progress)
        elif gold_path or has_test_facts(locked_run):
            result = _evaluate_bags(
                locked_run, gold_path, predictions_path, overwrite, settings, progress
            )
        else:
            reason = f"{locked_run.path} has no test facts, and --gold is not set"
            _reject_pair_options(reason, predictions_path, settings)
            result = _evaluate_agreement(locked_run, settings, progress)
    if result.bias_warning:
        progress.note(result.bias_warning)
    return result


def _evaluate_bags(
    run: Run,
    gold_path: Path | None,
    predictions_path: Path | None,
    overwrite: bool,
    settings: Settings,
    progress: Progress,
) -> Evaluation:
    scores = score_run(run, gold_path, settings.evaluate, progress)
    reviewed = estimate_model_precision(run, scores.model_directory)
    result = build_evaluation(run, scores, reviewed, settings.evaluate)
    progress.advance("Writing the report", None)
    write_report(run, scores, result)
    if predictions_path:
        write_predictions(predictions_path, scores.test_set, scores.raw_scores, overwrite)
    progress.funnel("evaluation", compute_evaluation_stats(scores, result))
    return result


def _evaluate_agreement(run: Run, settings: Settings, progress: Progress) -> Evaluation:
    """The model has saved its scores with the teacher's answers, so it is not loaded."""
    options = settings.evaluate
    name, directory = select_model(run, options, progress)
    thresholds = read_thresholds(directory, options.precision)
    if not (agreement := load_teacher_agreement(run, directory, thresholds)):
        raise build_no_test_facts_error(run)
    reviewed = estimate_model_precision(run, directory)
    result = build_agreement_evaluation(
        run, name, directory, thresholds, agreement, reviewed, options
    )
    write_agreement_report(run, read_training_stats(directory), result)
    return result


def _reject_pair_options(reason: str, predictions_path: Path | None, settings: Settings) -> None:
    """Raise if an option needs labelled pairs. `reason` says why there are none."""
    options = {
        "--predictions": predictions_path,
        "--compare": settings.evaluate.compare,
        "--crossover": settings.evaluate.crossover,
    }
    for option, value in options.items():
        if value:
            raise RelmineError(f"{option} needs labelled pairs, but {reason}. Omit {option}.")


def _evaluate_raw_text(
    run: Run, gold_path: Path, settings: Settings, progress: Progress
) -> Evaluation:
    """Extract once, below every threshold, so that the facts give the whole curve."""
    options = settings.evaluate
    test_set = RawTextTestSet.load(run, gold_path, settings.columns, progress)
    name, directory = select_model(run, options, progress)
    progress.advance("Loading the model", None)
    extractor = Extractor.load(directory, settings=settings, nlp=options.nlp, device=options.device)
    thresholds = extractor.get_thresholds(options.precision)
    facts = extractor.stream(
        [document for document, _ in test_set.documents],
        min_score=min(CURVE_MIN_SCORE, *thresholds.values()),
        progress=progress,
    )
    scores = RawTextScores.from_predictions(test_set, list_predictions(facts))
    data_use = find_data_use(run, directory, gold_path)
    reviewed = estimate_model_precision(run, directory)
    result = build_raw_text_evaluation(
        run, scores, name, directory, thresholds, data_use, reviewed, options
    )
    progress.advance("Writing the report", None)
    assert result.raw_text
    write_raw_text_report(run, scores.curve, result.raw_text, result)
    progress.funnel("evaluation", compute_raw_text_stats(result.raw_text))
    return result
