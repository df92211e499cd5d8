"""The piecewise convolutional network of Zeng et al. (2015)."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from relmine.data.settings.train import TrainSettings
from relmine.models.batches import Batch
from relmine.models.network import INITIAL_LOGIT, Network, bucketize_distances, gather_windows
from relmine.models.neural import NeuralModel

if TYPE_CHECKING:
    from transformers import PreTrainedModel

_WORD_SIZE, _POSITION_SIZE, _FILTER_COUNT = 50, 5, 230  # as in the paper
_MAX_DISTANCE = 60  # tokens; greater distances share one embedding
_CHUNK_SIZE = 128  # pairs


class PcnnModel(NeuralModel):
    # Only the word vectors are pretrained, and a token is cheap, so it trains for longer.
    epoch_scale, token_scale = 2, 3

    @classmethod
    def get_default_settings(cls, encoder: PreTrainedModel) -> dict[str, Any]:
        return {"learning_rate": 3e-3, "dropout": 0.5}

    @classmethod
    @torch.no_grad()
    def create_network(
        cls, encoder: PreTrainedModel, relation_count: int, window: int, settings: TrainSettings
    ) -> Network:
        """The word vectors start as the principal components of the encoder's."""
        vectors = encoder.get_input_embeddings().get_parameter("weight")  # (words, hidden)
        word_size = min(_WORD_SIZE, *vectors.shape)
        components, _, _ = torch.pca_lowrank(vectors, word_size)
        network = Pcnn(len(vectors), word_size, relation_count, settings.dropout or 0)
        network.words.weight.copy_(components / components.std() / 2)
        return network

    @classmethod
    def build_network(cls, description: dict[str, Any]) -> Network:
        config = description["pcnn"]
        return Pcnn(config["words"], config["size"], len(description["relations"]))


class Pcnn(Network):
    """Its attention score is linear in the sentence vector, as in Lin et al. (2016)."""

    def __init__(
        self, vocabulary_size: int, word_size: int, relation_count: int, dropout: float = 0
    ) -> None:
        super().__init__(relation_count)
        # The attribute names are the keys of the saved weights.
        self.words = nn.Embedding(vocabulary_size, word_size)
        self.head_place = nn.Embedding(2 * _MAX_DISTANCE + 1, _POSITION_SIZE)
        self.tail_place = nn.Embedding(2 * _MAX_DISTANCE + 1, _POSITION_SIZE)
        self.convolution = nn.Linear(3 * (word_size + 2 * _POSITION_SIZE), _FILTER_COUNT)
        self.dropout = nn.Dropout(dropout)
        self.out = nn.Linear(3 * _FILTER_COUNT, 2 * relation_count)
        with torch.no_grad():
            self.out.bias[:relation_count] = INITIAL_LOGIT

    def describe(self) -> dict[str, Any]:
        vocabulary_size, word_size = self.words.weight.shape
        return {"pcnn": {"words": vocabulary_size, "size": word_size}}

    def forward(self, batch: Batch) -> Tensor:
        words = self.words(batch.ids)
        chunks = zip(*(x.split(_CHUNK_SIZE) for x in batch.get_pair_tensors()), strict=True)
        sentences = torch.cat([self._encode_sentences(words, *chunk) for chunk in chunks])
        outputs: Tensor = self.out(self.dropout(sentences))
        return outputs.view(len(outputs), 2, -1)

    def _encode_sentences(
        self, words: Tensor, starts: Tensor, lengths: Tensor, spans: Tensor
    ) -> Tensor:
        """Return (pairs, 3 * filters): the maxima before, between and after the mentions."""
        positions, windows = gather_windows(words, starts, lengths)
        mask = positions < lengths[:, None]  # (pairs, tokens)
        head = self.head_place(bucketize_distances(positions, spans[:, :2], _MAX_DISTANCE))
        tail = self.tail_place(bucketize_distances(positions, spans[:, 2:], _MAX_DISTANCE))
        inputs = torch.cat([windows, head, tail], dim=2) * mask[..., None]
        padded = nn.functional.pad(inputs, (0, 0, 1, 1))
        features = self.convolution(padded.unfold(1, 3, 1).flatten(2))  # (pairs, tokens, filters)
        segments = (positions >= spans[:, 1:2]).long() + (positions >= spans[:, 3:4])
        segments = segments.masked_fill(~mask, 3)[..., None].expand_as(features)
        pooled = features.new_zeros(len(features), 4, _FILTER_COUNT).scatter_reduce(
            1, segments, features, "amax", include_self=False
        )
        return torch.tanh(pooled[:, :3].flatten(1))
