"""An entailment model, whose premise is the text and whose hypothesis is the claim."""

from typing import Any, override

from torch import Tensor
from transformers import PreTrainedConfig

from relmine.models.deberta import cache_position_projections
from relmine.models.int8 import Int8Session
from relmine.models.quantization import create_int8_session
from relmine.weak_supervision.teachers.scorer import Encoding, Scorer


def find_entailment_index(config: PreTrainedConfig) -> int | None:
    """Return the index of the class "entailment", or None for another kind of model."""
    labels = (config.id2label or {}).items()
    return next((int(i) for i, label in labels if label.lower().startswith("entail")), None)


class EntailmentScorer(Scorer):
    """Gives the log-odds of the class `entailment_index` against all other classes."""

    def __init__(self, model: Any, tokenizer: Any, entailment_index: int) -> None:
        super().__init__(model, tokenizer)
        cache_position_projections(model)
        self._session: Int8Session | None = None
        # DeBERTa's tokenizer returns token types, which its model ignores.
        self._has_token_types = (
            getattr(model.config, "type_vocab_size", 0) > 1
            and "token_type_ids" in tokenizer.model_input_names
        )
        self._entailment_index = entailment_index
        self._other_indices = [i for i in range(model.config.num_labels) if i != entailment_index]

    def quantize_model(self) -> bool:
        """Replace the model by an int8 session. If the result is false, the scorer is unusable."""
        self._session = create_int8_session(self._model, self._has_token_types)
        self._model = None
        return self._session is not None

    @override
    def _encode_prompt(self, text: str, claim: str) -> Encoding:
        return dict(self._tokenizer(text, claim, truncation=True, max_length=self._max_tokens))

    @override
    def _compute_log_odds(self, inputs: dict[str, Tensor]) -> Tensor:
        logits: Tensor  # (questions, classes)
        if self._session:
            types = {"types": inputs["token_type_ids"]} if self._has_token_types else {}
            logits = self._session.run_graph(
                ids=inputs["input_ids"], mask=inputs["attention_mask"], **types
            )
        else:
            logits = self._model(**inputs).logits.float()
        log_odds = logits[:, self._entailment_index]
        if not self._other_indices:  # A single logit is the log-odds.
            return log_odds
        return log_odds - logits[:, self._other_indices].logsumexp(1)
