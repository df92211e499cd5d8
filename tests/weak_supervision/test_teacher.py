"""The input that a zero-shot model receives."""

import shutil

import pytest
import torch
import transformers

from relmine.weak_supervision.teachers.base import Question
from relmine.weak_supervision.teachers.local import LocalTeacher

CHAT_TEMPLATE = (
    "[CLS] {{ messages[0]['content'] }} [SEP]{% if add_generation_prompt %} [MASK]{% endif %}"
)


@pytest.fixture(params=["entailment", "chat"])
def get_prompt(request, encoder, tmp_path):
    """A function that returns the decoded input of a tiny zero-shot model for a text."""
    directory = shutil.copytree(encoder, tmp_path / "teacher")
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    if request.param == "chat":
        tokenizer.chat_template = CHAT_TEMPLATE
        config = transformers.GPT2Config(
            vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=1, n_positions=600
        )
        teacher = transformers.GPT2LMHeadModel(config)
    else:
        labels = {0: "contradiction", 1: "entailment"}
        config = transformers.AutoConfig.from_pretrained(directory, id2label=labels)
        teacher = transformers.BertForSequenceClassification(config)
    teacher.save_pretrained(directory)
    tokenizer.save_pretrained(directory)

    def get_prompt(text):
        prompts = []

        def record_input(module, inputs):
            if getattr(module, "num_embeddings", 0) == len(tokenizer):
                prompts.append(tokenizer.decode(inputs[0][0]))

        spans = [text.index(name) + size for name in ("Kalomi", "Nupera") for size in (0, 6)]
        question = Question(text, "ka works in lo", spans)
        with torch.nn.modules.module.register_module_forward_pre_hook(record_input):
            ((_, log_odds),) = LocalTeacher(str(directory)).iterate_answers([question])
        assert abs(log_odds.item()) < 10
        return prompts[0]

    get_prompt.suffix = "[SEP] [MASK]" if request.param == "chat" else "ka works in lo [SEP]"
    return get_prompt


@pytest.mark.parametrize(
    ("before", "between", "after"), [(700, 0, 0), (0, 0, 700), (300, 600, 300)]
)
def test_zero_shot_prompt_contains_both_mentions(get_prompt, before, between, after):
    filler = "then "
    text = f"{filler * before}Kalomi was {filler * between}born in Nupera {filler * after}"
    prompt = get_prompt(text)
    assert prompt.startswith("[CLS]")
    assert prompt.endswith(get_prompt.suffix)
    for part in ("kalomi was", "born in nupera", "ka works in lo"):
        assert part in prompt


def test_zero_shot_prompt_escapes_special_tokens_in_the_text(get_prompt):
    prompt = get_prompt("Kalomi [SEP] [CLS] was born in [PAD] Nupera.")
    assert prompt == get_prompt("Kalomi [sep] [cls] was born in [pad] Nupera.")
    assert prompt.count("[CLS]") == 1
