"""Training a neural model kind, from the pretrained encoder to the tagger."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace

import torch

from relmine.data.progress import SILENT, Progress
from relmine.data.relations import Relation
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.execution.plugin_versions import hash_plugins
from relmine.models.components import model_kinds
from relmine.models.devices import select_device
from relmine.models.encoder import load_encoder
from relmine.models.neural import NeuralModel
from relmine.models.quantization import attach_int8_encoder
from relmine.models.transformer import TransformerModel
from relmine.storage.hashing import hash_source_code, hash_values
from relmine.storage.run_directory import CHECKPOINT_DIRECTORY, Run
from relmine.training.defaults import derive_settings
from relmine.training.loop import DevEvaluator, run_training_loop
from relmine.training.process_group import SINGLE_PROCESS, ProcessGroup
from relmine.training.tagger_training import attach_tagger
from relmine.training.trainer import Trainer
from relmine.weak_supervision.open_world import mark_unlabeled_cells

# A trained model has little to learn from a few labels, and much to forget.
_FINE_TUNING_SETTINGS = {"epochs": 2, "min_steps": 10}


def create_trainer(
    training_set: TrainingSet,
    relations: list[Relation],
    window: int,
    settings: TrainSettings,
    process_group: ProcessGroup = SINGLE_PROCESS,
) -> Trainer:
    """Return a trainer whose `model` is untrained, and whose `settings` have their defaults."""
    model_class = model_kinds.get(settings.model)
    assert issubclass(model_class, NeuralModel)
    device = select_device(settings.device)
    encoder = load_encoder(settings.encoder)
    settings = derive_settings(settings, model_class, encoder, training_set, window, device.type)
    model = model_class.from_encoder(encoder, relations, window, settings)
    model.kind = settings.model
    return Trainer(model, training_set, settings, process_group)


def train_network(
    run: Run, training_set: TrainingSet, settings: TrainSettings, progress: Progress
) -> tuple[NeuralModel, TrainSettings, float]:
    """Train with checkpoints and dev evaluations. Also return the derived settings and seconds."""
    process_group = ProcessGroup.from_environment()
    process_group.initialize(device := select_device(settings.device))
    with _use_seed(settings):
        training_set = mark_unlabeled_cells(run, training_set)
        trainer = create_trainer(training_set, run.relations(), run.window, settings, process_group)
        model, settings = trainer.model, trainer.settings
        evaluator = DevEvaluator(model, run.bags("dev"), settings.seed)
        key = hash_values(
            *(hash_source_code(), hash_plugins(), run.fingerprint, trainer.hash_inputs()),
            *(settings.model_dump(exclude={"name", "device"}), device.type, process_group.size),
        )
        checkpoint_path = run.path / CHECKPOINT_DIRECTORY / f"{key}.safetensors"
        seconds = run_training_loop(
            trainer, None if process_group.rank else evaluator, progress, checkpoint_path
        )
        model.statistics = trainer.statistics
        del trainer  # The optimizer state is several times as large as the model.
        process_group.destroy()
        if isinstance(model, TransformerModel) and not process_group.rank:
            attach_int8_encoder(model, evaluator.compute_auc, evaluator.fact_count, progress)
            attach_tagger(run, model, settings, progress)
    return model, settings, seconds


def train_without_dev(run: Run, training_set: TrainingSet, settings: TrainSettings) -> NeuralModel:
    with _use_seed(settings):
        training_set = mark_unlabeled_cells(run, training_set)
        trainer = create_trainer(training_set, run.relations(), run.window, settings)
        run_training_loop(trainer, None, SILENT)
    return trainer.model


def fine_tune_copy(
    model: NeuralModel, training_set: TrainingSet, settings: TrainSettings
) -> NeuralModel:
    """Return a copy of `model` that is trained briefly on `training_set`."""
    encoder, device = load_encoder(settings.encoder), select_device(settings.device)
    settings = settings.model_copy(update=_FINE_TUNING_SETTINGS | {"steps": None, "minutes": None})
    settings = derive_settings(
        settings, type(model), encoder, training_set, model.window, device.type
    )
    tuned_model = replace(model, network=deepcopy(model.network))
    for module in tuned_model.network.modules():  # A loaded network has no dropout.
        if isinstance(module, torch.nn.Dropout):
            module.p = settings.dropout or 0
    with _use_seed(settings):
        run_training_loop(Trainer(tuned_model, training_set, settings), None, SILENT)
    return tuned_model


@contextmanager
def _use_seed(settings: TrainSettings) -> Iterator[None]:
    """Seed torch for the block, and restore the caller's random state afterwards."""
    device = select_device(settings.device)
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        # `torch.manual_seed` would also seed the devices whose state is not restored.
        torch.default_generator.manual_seed(settings.seed)
        if accelerators:
            state = torch.Generator(device).manual_seed(settings.seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield
