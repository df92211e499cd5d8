"""An instruction model, which is asked to answer "yes" or "no"."""

from typing import Any, override

import torch
from torch import Tensor

from relmine.models.pretrained import ModelFilesError
from relmine.weak_supervision.teachers.prompts import ANSWER_WORDS, format_instruction
from relmine.weak_supervision.teachers.scorer import Encoding, Scorer


class InstructionScorer(Scorer):
    """Gives the log-odds of "yes" against "no" as the first token of the reply."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        tokenizer.padding_side = "right" if model.config.is_encoder_decoder else "left"
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        self._answer_ids = _find_answer_ids(tokenizer)

    @override
    def _encode_prompt(self, text: str, claim: str) -> Encoding:
        instruction, is_chat = format_instruction(text, claim), self._tokenizer.chat_template
        prompt = f"{instruction}\n"
        if is_chat:
            prompt = self._tokenizer.apply_chat_template(
                [{"role": "user", "content": instruction}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        return dict(
            self._tokenizer(
                prompt,
                add_special_tokens=not is_chat,  # A chat template includes them.
                truncation=True,
                max_length=self._max_tokens,
            )
        )

    @override
    def _compute_log_odds(self, inputs: dict[str, Tensor]) -> Tensor:
        logits: Tensor  # (questions, vocabulary)
        (logits,) = self._model.generate(
            input_ids=inputs["input_ids"],
            attention_mask=inputs["attention_mask"],
            max_new_tokens=1,
            num_beams=1,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        ).logits
        yes, no = (logits[:, ids].float().logsumexp(1) for ids in self._answer_ids)
        return torch.sub(yes, no)


def _find_answer_ids(tokenizer: Any) -> tuple[list[int], list[int]]:
    """The first tokens of "yes" and of "no", in any capitalisation and after a space or not."""
    yes, no = (
        {
            tokenizer.encode(prefix + variant, add_special_tokens=False)[0]
            for variant in (word, word.title(), word.upper())
            for prefix in ("", " ")
        }
        for word in ANSWER_WORDS
    )
    # A piece such as "N" or a lone space also begins other words.
    yes_ids, no_ids = (
        sorted(i for i in ids if tokenizer.decode([i]).strip().lower() == word)
        or sorted(ids - other)
        for word, ids, other in zip(ANSWER_WORDS, (yes, no), (no, yes), strict=True)
    )
    if not (yes_ids and no_ids):
        raise ModelFilesError('its tokenizer begins "yes" and "no" with the same token.')
    return yes_ids, no_ids
