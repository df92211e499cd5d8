"""The mention tagger: a small network over the encoder's states and the shapes of the words."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from relmine.data.bags import FloatArray, IntArray
from relmine.models.head import PairNetwork
from relmine.models.token_shapes import CONTINUES_WORD, SHAPE_COUNT, TaggerInput

HIDDEN_SIZE = 96


@dataclass(frozen=True)
class TaggerConfig:
    """The field names are keys of model.json. The defaults describe model formats 2 and 3."""

    hidden: int  # the encoder's hidden size
    capitals: bool  # whether nearly all names are capitalised
    types: list[str | None] = field(default_factory=list)  # None is the class of untyped names
    vocabulary_size: int = 0  # 0 for a tagger whose rows are tokens, and not words


class Tagger(nn.Module):
    def __init__(self, config: TaggerConfig) -> None:
        super().__init__()
        self.config = config
        self.states = nn.Linear(config.hidden, HIDDEN_SIZE)
        self.shapes = nn.Embedding(SHAPE_COUNT, HIDDEN_SIZE)
        self.layers = nn.ModuleList(nn.Linear(3 * HIDDEN_SIZE, HIDDEN_SIZE) for _ in range(3))
        self.out = nn.Linear(HIDDEN_SIZE, 3 + len(config.types))
        # A learned projection of the encoder's input embeddings, which fine-tuning leaves intact.
        table = torch.zeros(config.vocabulary_size, HIDDEN_SIZE, dtype=torch.float16)
        self.embeddings = nn.Buffer(table, persistent=config.vocabulary_size > 0)

    def forward(self, inputs: Tensor, shapes: Tensor) -> Tensor:
        """Map (rows, HIDDEN_SIZE) `inputs` to logits: three for BIO, then one for each type.

        A row of shape 0 is masked, which separates the windows.
        """
        mask = (shapes > 0)[:, None]
        rows = (inputs + self.shapes(shapes)) * mask
        for layer in self.layers:
            padded = nn.functional.pad(rows, (0, 0, 1, 1))
            rows = rows + layer(torch.cat([padded[:-2], rows, padded[2:]], dim=1)).relu() * mask
        logits: Tensor = self.out(rows)
        return logits

    @torch.inference_mode()
    def predict_words(
        self, network: PairNetwork, pad_token_id: int, tagger_input: TaggerInput
    ) -> tuple[FloatArray, FloatArray]:
        """Return the probabilities of BIO labels (words, 3) and of types (words, types or 1)."""
        logits = np.zeros((len(tagger_input.shapes) + 1, self.out.out_features), np.float32)
        for batch, tokens in tagger_input.iterate_batches(pad_token_id, network.device):
            inputs = self.states(network.encode(batch).float())
            shapes, rows = tagger_input.get_shapes(tokens), np.arange(len(tokens))
            if self.config.vocabulary_size:
                rows, shapes = group_tokens(shapes)
                inputs = pool_words(inputs + self.embeddings[batch.ids], rows)
            logits[tokens[rows]] = self(inputs, batch.to_tensor(shapes)).cpu().numpy()
        word_logits = torch.from_numpy(logits[tagger_input.find_words()[0]])
        type_logits = word_logits[:, 3:] if self.config.types else word_logits[:, :1]
        return word_logits[:, :3].softmax(1).numpy(), type_logits.softmax(1).numpy()


def group_tokens(shapes: IntArray) -> tuple[IntArray, IntArray]:
    """Return the first token and the shape of each word.

    In a word's shape, CONTINUES_WORD means that it has several tokens.
    """
    first_tokens = np.flatnonzero(shapes & CONTINUES_WORD == 0)
    has_several_tokens = np.diff(first_tokens, append=len(shapes)) > 1
    word_shapes = shapes[first_tokens]
    return first_tokens, word_shapes + CONTINUES_WORD * (has_several_tokens & (word_shapes > 0))


def pool_words(rows: Tensor, first_tokens: IntArray) -> Tensor:
    """Return the mean of each word's `rows`."""
    indices = torch.arange(len(rows), device=rows.device)
    return nn.functional.embedding_bag(indices, rows, torch.from_numpy(first_tokens).to(indices))
