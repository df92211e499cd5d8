"""`distill`: self-training, with a teacher that checks the proposals of each round."""

from relmine.api.options import accept_settings
from relmine.data.progress import SILENT, Progress
from relmine.data.settings import TEACHER_OPTIONS, Settings
from relmine.storage.paths import PathLike, to_local_path
from relmine.storage.run_directory import lock_run
from relmine.training.distill_teacher import open_learner
from relmine.training.fitting import require_single_process
from relmine.training.self_training import DistillationResult, SelfTrainer


@accept_settings("distill", *TEACHER_OPTIONS, "train")
def distill(
    run: PathLike,
    *,
    gold: PathLike | None = None,
    settings: Settings,
    progress: Progress = SILENT,
) -> DistillationResult:
    """Train, pseudo-label the training bags, and train again, for as long as the model improves.

    The keywords are the `[distill]` and `[train]` settings. The latter default to those of
    RUN/model, whose `train --gold` files are trained on too. `gold` replaces dev for validation.
    The teacher `zero_shot` checks the model's proposals; the default is the run's, as in `label`.
    """
    require_single_process("distill")
    with lock_run(run) as locked_run:
        validation_path = to_local_path(gold) if gold else None
        with open_learner(locked_run, settings, progress) as learner:
            return SelfTrainer(locked_run, settings, validation_path, progress).run_rounds(learner)
