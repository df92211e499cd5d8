"""Loading a teacher's model with transformers."""

from typing import Any

import torch
import transformers
from transformers import PreTrainedConfig

from relmine.data.progress import Progress
from relmine.execution.memory import release_free_memory
from relmine.models.devices import report_out_of_memory, select_device, select_dtype
from relmine.models.pretrained import ModelFilesError, describe_load_failure, load_pretrained
from relmine.models.quantization import is_int8_faster
from relmine.weak_supervision.teachers.base import ALTERNATIVES_HINT, TeacherUnavailableError
from relmine.weak_supervision.teachers.entailment import EntailmentScorer, find_entailment_index
from relmine.weak_supervision.teachers.instruction import InstructionScorer
from relmine.weak_supervision.teachers.scorer import Scorer

# int8 changes the log-odds slightly, so it must save twice the time of its export, which uses
# only one thread.
_MIN_INT8_QUESTIONS_PER_THREAD = 2400


def load_scorer(
    source: str, device_name: str | None, question_count: int, progress: Progress
) -> Scorer:
    """Load a Hub name or a directory, to answer up to `question_count` questions."""
    device = select_device(device_name)
    progress.advance("Loading the teacher", None)
    try:
        model, tokenizer = load_pretrained(
            source, _select_class, select_dtype(device), progress=progress
        )
        with report_out_of_memory():
            torch.nn.Module.to(model, device).eval()
        if (entailment_index := find_entailment_index(model.config)) is None:
            return InstructionScorer(model, tokenizer)
    except ModelFilesError as error:
        message = describe_load_failure("teacher", source, "--zero-shot", error)
        raise TeacherUnavailableError(message + ALTERNATIVES_HINT) from error
    scorer = EntailmentScorer(model, tokenizer, entailment_index)
    min_int8_questions = _MIN_INT8_QUESTIONS_PER_THREAD * torch.get_num_threads()
    if not is_int8_faster(model) or question_count < min_int8_questions:
        return scorer
    progress.advance("Exporting the teacher to int8", None)
    del model
    is_exported = scorer.quantize_model()
    release_free_memory()
    return scorer if is_exported else load_scorer(source, device_name, 0, progress)


def release_device_memory() -> None:
    """Free the memory of the models that are no longer referenced."""
    release_free_memory()
    torch.cuda.empty_cache()


def _select_class(config: PreTrainedConfig) -> Any:
    if find_entailment_index(config) is not None:
        return transformers.AutoModelForSequenceClassification
    if not any(
        "Generation" in name or "LM" in name.replace("MaskedLM", "")
        for name in config.architectures or ()
    ):
        raise ModelFilesError("it is neither an entailment model nor a text generation model.")
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    return transformers.AutoModelForCausalLM
