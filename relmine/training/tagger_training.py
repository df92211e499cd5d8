"""Training the mention tagger on the states of a frozen encoder."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from relmine.data.mention_types import TaggedSpan, TagTexts
from relmine.data.progress import Progress
from relmine.data.relations import Relation
from relmine.data.settings import Settings
from relmine.data.settings.train import TrainSettings
from relmine.lang.language import Language, get_language
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.lexicon import Lexicon
from relmine.models.devices import report_out_of_memory, select_device, select_dtype
from relmine.models.encoder import EncoderNetwork, load_encoder
from relmine.models.span_decoding import BEGIN, OUTSIDE
from relmine.models.tagger import HIDDEN_SIZE, Tagger, TaggerConfig, group_tokens, pool_words
from relmine.models.token_shapes import (
    ALL_CAPS,
    LOWER,
    NO_SPACE_BEFORE,
    UPPER,
    TaggerInput,
)
from relmine.models.transformer import TransformerModel
from relmine.storage.run_directory import Run
from relmine.training.tagger_labels import WordLabels, build_word_labels
from relmine.weak_supervision.mention_labels import (
    MAX_TAGGED_CHARACTERS,
    TaggerExamples,
    load_tagger_examples,
)

_TASK = "Training the mention tagger"
_ENCODING_FRACTION = 0.6  # of the task's time
_MIN_STEPS = 400
_SEGMENT_COUNT, _SEGMENT_LENGTH = 16, 32  # in one step; words
_SEGMENT_MARGIN = 2  # words at each end of a segment, which lack context and have no loss
_RANDOM_CENTER_FRACTION = 0.02  # of all words, which centre segments as the starts of names do
_FEATURE_DROPOUT, _STATE_DROPOUT, _EMBEDDING_DROPOUT = 0.3, 0.1, 0.2
_EMBEDDING_SCALE = 0.5
_SPACING_DROPOUT = 0.25  # the fraction of segments that hide spacing, which tokenised text lacks
_UPPER_CASE_FRACTION = 0.05  # of segments; as many again have only their names in upper case
_DOMAIN_TAGGER_MAX_TOKENS = 128


class _Words(NamedTuple):
    """The words of all sentences, with a row of shape 0 before and after each sentence."""

    states: Tensor  # (rows, encoder size) in fp16
    embeddings: Tensor  # (rows, embedding size) in fp16
    shapes: Tensor  # (rows,)
    is_allowed: Tensor  # (rows, 3)
    types: Tensor  # (rows,)


def attach_tagger(
    run: Run, model: TransformerModel, settings: TrainSettings, progress: Progress
) -> None:
    """Train a tagger on the model's hidden states, if the run has mentions to learn from."""
    examples = load_tagger_examples(run, settings.seed)
    if examples.spans:
        lexicon = Lexicon(Gazetteer.load(run.tables))
        model.tagger = fit_tagger(
            model, examples, lexicon.language, lexicon.common_words, settings, progress
        )


def train_domain_tagger(
    texts: list[str], spans: list[TaggedSpan], settings: Settings, progress: Progress
) -> TagTexts:
    """Train a tagger on the pretrained encoder. `spans` are the KB matches in `texts`."""
    seed, device = settings.align.seed, select_device(settings.train.device)
    examples = TaggerExamples(texts, spans).sample_sentences(MAX_TAGGED_CHARACTERS, seed)
    words = {word for text in texts for word in re.findall(r"\w+", text) if word.islower()}
    encoder = load_encoder(settings.train.encoder)
    max_tokens = min(_DOMAIN_TAGGER_MAX_TOKENS, encoder.max_positions)
    train_settings = settings.train.override(max_length=max_tokens)
    with torch.random.fork_rng([]), report_out_of_memory():
        torch.default_generator.manual_seed(seed)
        # The pair head is never run, so its one relation is a placeholder.
        model = TransformerModel.from_encoder(encoder, [Relation("", "")], 1, train_settings)
        model.network.eval().move_to(device, select_dtype(device))
        language = get_language(settings.align.lang)
        model.tagger = fit_tagger(model, examples, language, words, train_settings, progress)
    return report_out_of_memory()(model.tag_mentions)


def fit_tagger(
    model: TransformerModel,
    examples: TaggerExamples,
    language: Language,
    common_words: set[str],
    settings: TrainSettings,
    progress: Progress,
) -> Tagger:
    """The encoder stays frozen, so that tagging and scoring can share one pass of it."""
    progress.advance(_TASK, 0)
    tagger_input = model.build_tagger_input(examples.texts)
    labels = build_word_labels(tagger_input, examples, language, common_words)
    assert isinstance(model.network, EncoderNetwork)
    table = model.network.encoder.get_input_embeddings().get_parameter("weight").detach().cpu()
    table_mean = table.mean(0).float()

    def embed_tokens(ids: Tensor) -> Tensor:
        return nn.functional.layer_norm(table[ids] - table_mean, table_mean.shape)

    words = _encode_words(model, tagger_input, labels, embed_tokens, progress)
    encoder_size, has_capitals = words.states.shape[1], labels.names_have_capitals
    tagger = Tagger(TaggerConfig(encoder_size, has_capitals, labels.type_names, len(table)))
    projection = nn.Linear(table.shape[1], HIDDEN_SIZE, bias=False)
    _optimize_weights(tagger, projection, words, settings, progress)
    with torch.no_grad():
        for ids in torch.arange(len(table)).split(8192):
            tagger.embeddings[ids] = (projection(embed_tokens(ids)) * _EMBEDDING_SCALE).half()
    return tagger.to(model.pair_network.device)


@torch.no_grad()
def _encode_words(
    model: TransformerModel,
    tagger_input: TaggerInput,
    labels: WordLabels,
    embed_tokens: Callable[[Tensor], Tensor],
    progress: Progress,
) -> _Words:
    network, first_tokens = model.pair_network, tagger_input.find_words()[0]
    word_rows = np.arange(len(first_tokens)) + tagger_input.sentence[first_tokens] + 1
    row_count, token_rows = int(word_rows[-1]) + 2, np.zeros(len(tagger_input.shapes) + 1, np.int64)
    token_rows[first_tokens] = word_rows
    shapes, features, token_count = np.zeros(row_count, np.int64), list[Tensor](), 0
    for batch, tokens in tagger_input.iterate_batches(model.pad_token_id, network.device):
        starts, batch_shapes = group_tokens(tagger_input.get_shapes(tokens))
        rows = token_rows[tokens[starts]]
        is_word = rows > 0
        shapes[rows[is_word]] = batch_shapes[is_word]
        values = (network.encode(batch).float().cpu(), embed_tokens(batch.ids.cpu()))
        features = features or [
            torch.zeros(row_count, x.shape[1], dtype=torch.half) for x in values
        ]
        target_rows = torch.from_numpy(rows[is_word])
        for feature, value in zip(features, values, strict=True):
            feature[target_rows] = pool_words(value, starts)[torch.from_numpy(is_word)].half()
        token_count += int(np.sum(tokens >= 0))
        progress.advance(_TASK, _ENCODING_FRACTION * token_count / len(tagger_input.shapes))
    is_allowed, types = np.ones((row_count, 3), np.bool_), np.full(row_count, -1)
    is_allowed[word_rows], types[word_rows] = labels.is_allowed, labels.types
    states, embeddings = features
    return _Words(states, embeddings, *map(torch.from_numpy, (shapes, is_allowed, types)))


def _optimize_weights(
    tagger: Tagger,
    projection: nn.Linear,
    words: _Words,
    settings: TrainSettings,
    progress: Progress,
) -> None:
    """Each step reads segments around random names, since most other words are easy negatives."""
    row_count, learning_rate = len(words.shapes), settings.tagger_learning_rate
    step_size = _SEGMENT_COUNT * _SEGMENT_LENGTH
    step_count = max(int(settings.tagger_epochs * row_count // step_size), _MIN_STEPS)
    parameters = [*tagger.parameters(), projection.weight]
    optimizer = torch.optim.AdamW(parameters, learning_rate, weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, learning_rate, step_count, pct_start=0.1, anneal_strategy="linear"
    )
    is_center = words.is_allowed[:, BEGIN] & (words.shapes > 0)
    is_center |= torch.rand(row_count) < _RANDOM_CENTER_FRACTION
    centers = is_center.nonzero()[:, 0] if is_center.any() else torch.arange(row_count)
    offsets = torch.arange(_SEGMENT_LENGTH) - _SEGMENT_LENGTH // 2
    for step in range(step_count):
        rows = (centers[torch.randint(len(centers), (_SEGMENT_COUNT, 1))] + offsets) % row_count
        batch = _Words(*(column[rows] for column in words))
        inputs = _apply_dropout(tagger.states, batch.states, _STATE_DROPOUT)
        inputs += (
            _apply_dropout(projection, batch.embeddings, _EMBEDDING_DROPOUT) * _EMBEDDING_SCALE
        )
        logits = tagger(inputs.flatten(0, 1), _perturb_shapes(batch).flatten()).unflatten(
            0, rows.shape
        )
        # No shape marks unmatched lower-case names, so the partly trained tagger's predictions do.
        ignores_predicted_names = not tagger.config.capitals and 2 * step > step_count
        _compute_loss(logits, batch, ignores_predicted_names).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        progress.advance(_TASK, _ENCODING_FRACTION + (1 - _ENCODING_FRACTION) * step / step_count)


def _apply_dropout(linear: nn.Linear, features: Tensor, word_dropout: float) -> Tensor:
    """Apply `linear` to (segments, words, size) `features`, without some features and words."""
    segment_count, word_count, size = features.shape
    feature_mask = torch.dropout(torch.ones(segment_count, 1, size), _FEATURE_DROPOUT, True)
    outputs: Tensor = linear(features.float() * feature_mask)
    return outputs * (torch.rand(segment_count, word_count, 1) > word_dropout)


def _perturb_shapes(batch: _Words) -> Tensor:
    """Return the shapes of `batch`, with some segments in upper case or without spacing."""
    case_draws, spacing_draws = torch.rand(2, len(batch.shapes), 1)
    shapes, classes = batch.shapes, batch.shapes % NO_SPACE_BEFORE
    is_name = ~batch.is_allowed[..., OUTSIDE]
    is_upper = (case_draws < _UPPER_CASE_FRACTION * (1 + is_name)) & (
        (classes == UPPER) | (classes == LOWER)
    )
    shapes = torch.where(is_upper, (shapes - classes + UPPER) | ALL_CAPS, shapes)
    return torch.where(spacing_draws < _SPACING_DROPOUT, shapes & ~NO_SPACE_BEFORE, shapes)


def _compute_loss(logits: Tensor, batch: _Words, ignores_predicted_names: bool) -> Tensor:
    """Return the marginal likelihood loss of the allowed BIO labels, plus the loss of the types."""
    log_probabilities = logits[..., :3].log_softmax(2)
    losses = -log_probabilities.masked_fill(~batch.is_allowed, -torch.inf).logsumexp(2)
    if ignores_predicted_names:
        is_predicted_name = log_probabilities[..., OUTSIDE].exp() < 0.5
        losses = losses * ~(batch.is_allowed[..., OUTSIDE] & is_predicted_name)
    losses = losses + nn.functional.cross_entropy(
        logits[..., 3:].mT, batch.types, ignore_index=-1, reduction="none", label_smoothing=0.1
    )
    return losses[:, _SEGMENT_MARGIN:-_SEGMENT_MARGIN].mean()
