"""The baseline: logistic regression over the union of the features of a bag's sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load, save
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from relmine.corpus.spacy_pipeline import load_spacy
from relmine.data.bags import Bags, BoolArray, FloatArray, IntArray
from relmine.data.errors import RelmineError
from relmine.data.progress import SILENT, Progress
from relmine.data.relations import Relation
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.models.base import LOGIT, SKIPPED_LOGIT, WEIGHTS_FILE, Model
from relmine.models.lexical_features import extract_lexical_features, extract_path_features

_SENTENCES_PER_BAG = 5
_MAX_POSITIVE_BAGS, _MAX_NEGATIVE_BAGS = 25_000, 40_000
_MAX_WEIGHT_COUNT = 4_000_000  # buckets times relations
_BUCKETS_PER_FEATURE = 4
_ROW_NORM = 2  # of a bag's features, including those too rare to be trained
_DECOY_JITTER = 0.3  # the standard deviation of a decoy weight's log scale
_INTERCEPT_SCALE = 2  # the value of the constant feature
_NEGATIVE_PASSES = 16  # all relations' samples of negatives together, in multiples of the bags
_PROGRESS_INTERVAL = 20_000
_IMPOSSIBLE_LOGIT = -30.0  # the logit of a relation with no training facts


@dataclass
class MintzModel(Model):
    """Each feature is hashed to a bucket. Every bucket has weights, so no word can be looked up."""

    setting_names = frozenset({"nlp", "l2_penalty"})

    columns: IntArray | None  # only in formats 1 and 2: the hash that each row of `weights` is for
    weights: FloatArray  # (buckets, relations)
    bias: FloatArray  # (relations,)
    parser: Any  # a spaCy pipeline, or None

    @classmethod
    def fit(
        cls,
        training_set: TrainingSet,
        relations: list[Relation],
        window: int,
        settings: TrainSettings,
        progress: Progress,
    ) -> Self:
        """The features include dependency paths if the `nlp` pipeline has a parser."""
        parser, bags, seed = _load_parser(settings.nlp), training_set.usable_bags, settings.seed
        bag_indices = bags.sample_indices(_MAX_POSITIVE_BAGS, _MAX_NEGATIVE_BAGS, seed)
        sample = bags.select_bags(bag_indices, _SENTENCES_PER_BAG)
        instance_rows = hash_features(
            sample, parser, progress, "Extracting the baseline's features"
        )
        rows = _merge_by_bag(instance_rows, sample.bag, len(sample))
        columns, counts = np.unique(rows.indices, return_counts=True)
        max_bucket_count = _MAX_WEIGHT_COUNT // max(len(relations), 16)
        most_frequent = np.argsort(-counts, kind="stable")[:max_bucket_count]
        columns = columns[most_frequent[counts[most_frequent] >= min(2, int(counts.max()))]]
        relation_ids = [relation.id for relation in relations]
        targets = sample.build_targets(relation_ids)
        is_known = (
            training_set.get_label_weights(
                relation_ids, np.flatnonzero(training_set.weights)[bag_indices]
            )
            > 0
        )
        rows = normalize(rows)
        rows.data *= np.isin(rows.indices, columns)
        rows.eliminate_zeros()
        bucket_count = min(_BUCKETS_PER_FEATURE * len(columns), max_bucket_count)
        features = _fold_into_buckets(rows, bucket_count)
        bucket_counts = np.bincount(features.indices, minlength=bucket_count)
        weights, bias = _fit_one_vs_rest(
            features[:, bucket_counts > 0],
            targets & is_known,
            ~targets & is_known,
            settings,
            progress,
        )
        weights = _add_decoy_weights(weights, bucket_counts, seed)
        model = cls(relations, window, None, weights, bias, parser)
        model.statistics = {
            "positive_bags": int(sample.is_positive.sum()),
            "na_bags": int((~sample.is_positive).sum()),
            "pairs_in_sentences": len(sample.bag),
            "features": len(columns),
        }
        return model

    @classmethod
    def load(
        cls,
        directory: Path,
        relations: list[Relation],
        description: dict[str, Any],
        nlp: str | None,
        device: str | None,
    ) -> Self:
        parser = _load_parser(nlp) if description["paths"] else None
        if description["paths"] and parser is None:
            raise RelmineError(
                f"{directory} uses dependency paths. Pass --nlp the spaCy pipeline that it was "
                "trained with."
            )
        arrays = load((directory / WEIGHTS_FILE).read_bytes())
        parts = (arrays.get("columns"), arrays["weights"], arrays["bias"])
        return cls(relations, description["window"], *parts, parser)

    def save(self, directory: Path) -> dict[str, Any]:
        arrays: dict[str, np.ndarray] = {"weights": self.weights, "bias": self.bias}
        if self.columns is not None:
            arrays["columns"] = self.columns
        (directory / WEIGHTS_FILE).write_bytes(save(arrays))
        return {"paths": self.parser is not None}

    def compute_logits(self, bags: Bags, progress: Progress, task: str) -> FloatArray:
        logits = self._compute_logits(hash_features(bags, self.parser, progress, task))
        return np.stack([logits, np.zeros_like(logits)], axis=1)

    def aggregate_logits(self, bags: Bags, instance_outputs: FloatArray) -> FloatArray:
        """Merge only each bag's highest-scoring sentences, so that the others add no noise."""
        order = np.lexsort((-instance_outputs[:, LOGIT].max(axis=1), bags.bag))
        best = order[np.arange(len(order)) - bags.starts[bags.bag] < _SENTENCES_PER_BAG]
        logits = np.full((len(bags), len(self.relations)), SKIPPED_LOGIT, np.float32)
        logits[bags.bag[best]] = instance_outputs[best, LOGIT]
        multi_instance_bags = bags.select_instances(best[bags.sizes[bags.bag[best]] > 1])
        rows = hash_features(multi_instance_bags, self.parser, SILENT, "")
        merged_logits = self._compute_logits(
            _merge_by_bag(rows, multi_instance_bags.bag, len(bags))
        )
        return np.where(multi_instance_bags.sizes[:, None] > 0, merged_logits, logits)

    def _compute_logits(self, rows: sparse.csr_matrix) -> FloatArray:
        if not rows.shape[0]:
            return np.empty((0, len(self.bias)), np.float32)
        if self.columns is None:
            features = _fold_into_buckets(normalize(rows), len(self.weights))
        else:
            features = normalize(rows[:, self.columns])
        return np.asarray(features @ self.weights + self.bias, np.float32)


def _fold_into_buckets(rows: sparse.csr_matrix, bucket_count: int) -> sparse.csr_matrix:
    """Return (rows, buckets) sums of the unit-length `rows`, scaled to `_ROW_NORM`."""
    parts = (_ROW_NORM * rows.data, rows.indices % bucket_count, rows.indptr.copy())
    folded = sparse.csr_matrix(parts, (rows.shape[0], bucket_count))
    folded.sum_duplicates()
    return folded


def _add_decoy_weights(trained: FloatArray, bucket_counts: IntArray, seed: int) -> FloatArray:
    """Return (buckets, relations) weights: `trained` for the used buckets, decoys for the others.

    Empty buckets would show which words of a dictionary the text has. A decoy is drawn from the
    rarest features' weights, which are small, so that an unseen word looks like a rare one.
    """
    rng, is_used = np.random.default_rng(seed), bucket_counts > 0
    rare = trained[bucket_counts[is_used] <= np.median(bucket_counts[is_used])]
    weights = rng.choice(rare, len(bucket_counts))
    weights *= rng.lognormal(0, _DECOY_JITTER, weights.shape)
    weights[is_used] = trained
    return weights


def _fit_one_vs_rest(
    features: sparse.csr_matrix,
    is_positive: BoolArray,
    is_negative: BoolArray,
    settings: TrainSettings,
    progress: Progress,
) -> tuple[FloatArray, FloatArray]:
    """Return (features, relations) weights and (relations,) biases.

    `is_positive` and `is_negative` are (bags, relations) masks. An unknown label is in neither.
    """
    bag_count, relation_count = is_positive.shape
    # SAG damps its own intercept on sparse input, so a constant feature converges much faster.
    constant = np.full((bag_count, 1), _INTERCEPT_SCALE, np.float32)
    inputs = sparse.hstack([features, constant], format="csr")
    weights = np.zeros((features.shape[1], relation_count), np.float32)
    bias = np.where(is_positive.any(axis=0), -_IMPOSSIBLE_LOGIT, _IMPOSSIBLE_LOGIT).astype(
        np.float32
    )
    classifier = LogisticRegression(
        alpha=settings.l2_penalty,
        solver="sag",
        tol=0.03,
        fit_intercept=False,
        random_state=settings.seed,
    )
    rng = np.random.default_rng(settings.seed)
    for column in np.flatnonzero(is_positive.any(axis=0) & is_negative.any(axis=0)):
        progress.advance("Training the baseline", column / relation_count)
        labels, negatives = is_positive[:, column], np.flatnonzero(is_negative[:, column])
        sample_size = max(_NEGATIVE_PASSES * bag_count // relation_count, 5 * int(labels.sum()))
        coefficients = _fit_relation(classifier, inputs, labels, negatives, sample_size, rng)
        weights[:, column], bias[column] = coefficients[:-1], _INTERCEPT_SCALE * coefficients[-1]
    return weights, bias


def _fit_relation(
    classifier: LogisticRegression,
    inputs: sparse.csr_matrix,
    labels: BoolArray,
    negatives: IntArray,
    sample_size: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Return one relation's coefficients, fitted on at most 3 * `sample_size` negative rows.

    Fitting every relation on every row takes quadratic time. Beyond that limit, fit on a random
    sample of negatives, then refit with the highest-scoring negatives added (hard negative mining).
    """
    rows = np.append(np.flatnonzero(labels), negatives)
    if len(negatives) > 3 * sample_size:
        rows = np.append(np.flatnonzero(labels), rng.choice(negatives, sample_size, replace=False))
        logits = inputs @ classifier.fit(inputs[rows], labels[rows]).coef_[0]
        hardest = np.argpartition(-logits[negatives], sample_size)[:sample_size]
        rows = np.union1d(rows, negatives[hardest])
    return np.asarray(classifier.fit(inputs[rows], labels[rows]).coef_[0], np.float32)


def _load_parser(nlp: str | None) -> Any:
    pipeline = load_spacy(nlp) if nlp else None
    return pipeline if pipeline and pipeline("It is so.").has_annotation("DEP") else None


def hash_features(bags: Bags, parser: Any, progress: Progress, task: str) -> sparse.csr_matrix:
    """Return binary (instances, hashes) features. Each sentence is parsed once."""
    order = np.argsort(bags.sentence, kind="stable")
    texts = bags.sentences["text"].to_pylist()

    def iterate_features() -> Iterator[list[str]]:
        docs = parser.pipe(texts) if parser else iter(texts)
        doc, doc_index = None, -1
        for position, instance in enumerate(order.tolist()):
            if not position % _PROGRESS_INTERVAL:
                progress.advance(task, position / len(order))
            sentence, span = int(bags.sentence[instance]), bags.spans[instance].tolist()
            while doc_index < sentence:
                doc, doc_index = next(docs), doc_index + 1
            lexical_features = extract_lexical_features(texts[sentence], span)
            yield (
                [*lexical_features, *extract_path_features(doc, span)]
                if parser
                else lexical_features
            )
        yield []  # The hasher rejects an empty input.

    hasher = FeatureHasher(2**22, input_type="string", dtype=np.float32, alternate_sign=False)
    return hasher.transform(iterate_features())[np.argsort(order)].sign()


def _merge_by_bag(
    rows: sparse.csr_matrix, bag_indices: IntArray, bag_count: int
) -> sparse.csr_matrix:
    """Return binary (bags, features): the union of each bag's rows."""
    coordinates = (bag_indices, np.arange(len(bag_indices)))
    members = sparse.csr_matrix(
        (np.ones(len(bag_indices), np.float32), coordinates), (bag_count, len(bag_indices))
    )
    return (members @ rows).sign()
