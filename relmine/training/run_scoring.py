"""Loading a run's models and scoring a test set with each, for `evaluate`."""

from functools import partial
from pathlib import Path

from relmine.data.bags import Bags, FloatArray
from relmine.data.errors import RelmineError
from relmine.data.held_out_answers import HeldOutAnswers
from relmine.data.progress import Progress
from relmine.data.settings.evaluate import EvaluateSettings
from relmine.data.settings.train import TrainSettings
from relmine.evaluation.agreement import TeacherAgreement, compute_teacher_agreement
from relmine.evaluation.comparison import ScoredModel, select_reference
from relmine.evaluation.datasets import LabeledBags, load_gold_bags, load_test_bags
from relmine.evaluation.evaluator import RunScores
from relmine.evaluation.probes import run_name_probes
from relmine.evaluation.target_precision import select_thresholds
from relmine.models.base import Model
from relmine.models.calibrator import Calibrator
from relmine.models.directory import get_thresholds, load_model, read_description
from relmine.models.model_registry import (
    BASELINE_NAME,
    get_cached_scores,
    get_configuration_key,
    is_trained_on_run,
    list_trained_models,
)
from relmine.models.provenance import find_data_use, read_provenance
from relmine.storage.run_directory import Run
from relmine.training.baseline import get_baseline_vote_version, train_baseline
from relmine.training.crossover import find_crossover
from relmine.training.fitting import check_train_settings
from relmine.training.gold_types import assign_tagged_types


def score_run(
    run: Run, gold_path: Path | None, settings: EvaluateSettings, progress: Progress
) -> RunScores:
    """Score the run's test bags, or those of `gold_path`. Train the baseline if it is missing."""
    train_settings = TrainSettings().override(device=settings.device)
    check_train_settings(train_settings)  # Cached scores and mintz would not check the device.
    directories = _list_models(run, settings, progress)
    model_name = settings.model or next(iter(directories))
    test_set = load_gold_bags(run, gold_path, progress) if gold_path else load_test_bags(run)
    baseline = directories.get(BASELINE_NAME)
    if not baseline or (
        read_description(baseline)["training"].get("votes") != get_baseline_vote_version(run)
    ):
        directories[BASELINE_NAME] = train_baseline(run, progress)

    directory = directories[model_name]
    provenance = read_provenance(run, directory)
    nlp = run.pipeline(settings.nlp or provenance.nlp)
    load_run_model = partial(load_model, nlp=nlp, device=settings.device)
    progress.advance("Loading the model", None)
    model = load_run_model(directory)
    thresholds = model.get_thresholds(settings.precision)
    model_input = _build_model_input(model, test_set)
    calibrator = _load_label_calibrator(directory, test_set)
    output = model.score(model_input, progress, "Scoring test")
    scaled_scores = calibrator.to_kb_probabilities(output.bags)

    def score_test_set(name: str) -> FloatArray:
        if name == model_name:
            return scaled_scores
        other_model = load_run_model(directories[name])
        bags = _build_model_input(other_model, test_set)
        scores = other_model.score(bags, progress, f"Scoring with {name}").bags
        return _load_label_calibrator(directories[name], test_set).to_kb_probabilities(scores)

    def score_probe(bags: Bags) -> FloatArray:
        scores = model.score(bags, progress, "Testing the model's use of names").bags
        return calibrator.to_kb_probabilities(scores)

    models = {}
    for name, path in ({model_name: directory} | directories).items():
        compute_scores = partial(score_test_set, name)
        scores = (
            compute_scores() if gold_path else get_cached_scores(run, name, path, compute_scores)
        )
        # The cache may hold scores from another device, which differ by rounding.
        scores = scaled_scores if name == model_name else scores
        models[name] = _build_scored_model(run, path, test_set, scores)

    scaled_thresholds = calibrator.to_kb_probabilities(thresholds)[test_set.columns]
    name_probes = run_name_probes(
        test_set, model_input, score_probe, model.mask_name, scaled_thresholds, model.window
    )
    crossover = None
    if settings.crossover:
        overrides = train_settings.override(encoder=settings.encoder, nlp=nlp)
        crossover = find_crossover(run, directory, test_set, overrides, progress)
    return RunScores(
        test_set=test_set,
        models=models,
        reference_name=settings.compare or select_reference(models, model_name, BASELINE_NAME),
        model_name=model_name,
        model_directory=directory,
        raw_scores=scaled_scores[:, test_set.columns],
        attention=output.attention[:, test_set.columns],
        thresholds=scaled_thresholds,
        unscaled_scores=test_set.select_scores(output.bags),
        unscaled_thresholds=thresholds[test_set.columns],
        coverage=calibrator.coverage[test_set.columns],
        skipped_count=output.skipped_count,
        training_stats=read_training_stats(directory),
        name_probes=name_probes,
        crossover=crossover,
        teacher_agreement=None if gold_path else load_teacher_agreement(run, directory, thresholds),
    )


def read_training_stats(model_directory: Path) -> dict[str, int]:
    return {
        key: value
        for key, value in read_description(model_directory)["training"].items()
        if type(value) is int and key not in ("seed", "minutes")
    }


def read_thresholds(model_directory: Path, precision: float | None) -> FloatArray:
    """Return what `Model.get_thresholds` does, without loading the model."""
    description = read_description(model_directory)
    return select_thresholds(precision, get_thresholds(description), description["dev_points"])


def load_teacher_agreement(
    run: Run, model_directory: Path, thresholds: FloatArray
) -> TeacherAgreement | None:
    """Return None if the model has no held-out answers."""
    values, relations = read_description(model_directory).get("held_out_answers"), run.relations()
    try:
        if not (values and values["relation"]):
            return None
        return compute_teacher_agreement(HeldOutAnswers.from_dict(values), relations, thresholds)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise RelmineError(
            f'{model_directory}: "held_out_answers" in model.json is damaged ({error}). '
            f"Run `relmine train {run.path}` again."
        ) from error


def select_model(run: Run, settings: EvaluateSettings, progress: Progress) -> tuple[str, Path]:
    """Return the name and directory of the model to evaluate. Train it if it is the baseline."""
    directories = _list_models(run, settings, progress)
    name = settings.model or next(iter(directories))
    return name, directories.get(name) or train_baseline(run, progress)


def _build_model_input(model: Model, test_set: LabeledBags) -> Bags:
    return assign_tagged_types(model, test_set.bags) if test_set.gold else test_set.bags


def _load_label_calibrator(model_directory: Path, test_set: LabeledBags) -> Calibrator:
    """Return the calibrator that relates scores to the test labels. Gold labels are complete."""
    calibrator = Calibrator.from_dict(read_description(model_directory)["blend"])
    return Calibrator.create_identity(len(calibrator.bias)) if test_set.gold else calibrator


def _list_models(run: Run, settings: EvaluateSettings, progress: Progress) -> dict[str, Path]:
    """Return each model's directory, the latest first. Check the names that `settings` has."""
    if not run.model.exists():
        raise RelmineError(f"{run.path} has no model yet. Run `relmine train {run.path}`.")
    if not is_trained_on_run(run, run.model):
        raise RelmineError(
            f"{run.model} was trained on other bags, which may have included these test pairs. "
            f"Run `relmine train {run.path}` again."
        )
    directories = list_trained_models(run, progress)
    valid_names = dict.fromkeys([*directories, BASELINE_NAME])
    for name in (settings.model, settings.compare):
        if name is not None and name not in valid_names:
            raise RelmineError(
                f'{run.path} has no model "{name}". It has: {", ".join(valid_names)}.'
            )
    return directories


def _build_scored_model(
    run: Run, directory: Path, test_set: LabeledBags, scores: FloatArray
) -> ScoredModel:
    description = read_description(directory)
    calibrator = _load_label_calibrator(directory, test_set)
    return ScoredModel(
        scores=test_set.select_scores(scores),
        thresholds=calibrator.to_kb_probabilities(get_thresholds(description))[test_set.columns],
        configuration=get_configuration_key(description),
        seed=description["training"].get("seed", 0),
        dev_auc=description["training"].get("dev_auc"),
        test_data_used_for=find_data_use(run, directory, test_set.gold),
    )
