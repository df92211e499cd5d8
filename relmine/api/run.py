"""`run`: the whole job in one call."""

from collections.abc import Iterable

from relmine.api.align import align
from relmine.api.evaluate import evaluate
from relmine.api.label import label
from relmine.api.options import accept_settings
from relmine.api.train import train
from relmine.data.errors import RelmineError
from relmine.data.progress import SILENT, Progress
from relmine.data.settings import TEACHER_OPTIONS, Settings
from relmine.evaluation.datasets import check_test_facts
from relmine.evaluation.results import Evaluation
from relmine.kb.load import KbSources
from relmine.models.model_registry import BASELINE_NAME
from relmine.storage.paths import PathLike, Paths
from relmine.storage.run_directory import lock_output_directory
from relmine.training.fitting import check_train_settings, require_single_process
from relmine.weak_supervision.teacher_source import open_teacher
from relmine.weak_supervision.vote_store import VoteStore


@accept_settings("align", "train", *TEACHER_OPTIONS, "label.device", "evaluate.device")
def run(
    *,
    kb: KbSources | None = None,
    text: Paths,
    out: PathLike,
    names: Paths | None = None,
    relations: str | Iterable[str] | None = None,
    heldout: KbSources | None = None,
    settings: Settings,
    progress: Progress = SILENT,
) -> Evaluation:
    """Call `align`, `label`, `train` and `evaluate`. `label` asks the teacher and runs `[rules]`.

    With no `kb`, the relations are those of `settings` or of `relations`.
    """
    require_single_process("run")
    check_train_settings(settings.train)
    if settings.train.model == BASELINE_NAME and kb is None and not (names or settings.align.nlp):
        raise RelmineError(
            f"--model {BASELINE_NAME} finds only the names of --kb, --names or --nlp, so it would "
            "extract nothing. Pass one of them, or omit --model."
        )
    has_label_settings = bool(settings.label.get_explicit_values().keys() - {"device", "zero_shot"})
    stages = [stage for stage in ("label", "evaluate") if not getattr(settings, stage).device]
    settings = settings.override(stages, {"device": settings.train.device})
    with lock_output_directory(out):
        aligned = align(
            kb=kb,
            text=text,
            out=out,
            names=names,
            relations=relations,
            heldout=heldout,
            settings=settings,
            progress=progress,
        )
        store = VoteStore(aligned)
        store.save_teacher_choice(None)  # The arguments alone decide.
        teacher = open_teacher(aligned, settings, progress)
        choice = teacher.choice if teacher else settings.label.zero_shot and "none"
        if not teacher:
            check_test_facts(aligned)
            settings = settings.override(["label.zero_shot"], {"zero_shot": "none"})
        # Labelling again also removes the sources that were deleted from the settings.
        if teacher or settings.rules or has_label_settings or store.recorded_origins:
            result = label(
                aligned, settings=settings.with_source(settings.source or ""), progress=progress
            )
            if teacher and not result.teacher:  # The default one is unavailable.
                check_test_facts(aligned)
                choice = None
        store.save_teacher_choice(choice)
        train(aligned, settings=settings, progress=progress)
        return evaluate(aligned, settings=settings, progress=progress)
