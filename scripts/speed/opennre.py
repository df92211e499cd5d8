"""Training and scoring on wiki-bags, and extraction from Wikipedia, compared with OpenNRE.

All times include tokenising, and exclude loading the model.
"""

import gzip
import json
import tempfile
from collections.abc import Iterator, Mapping
from itertools import islice, permutations
from pathlib import Path

from measurement import (
    REPOSITORY,
    format_row,
    get_data_directory,
    import_benchmark,
    install_peer,
    measure_command,
    open_corpus,
    time_call,
)

import relmine
from relmine.data.progress import SILENT
from relmine.data.settings.train import DEFAULT_ENCODER, TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.evaluation.curve import Curve
from relmine.evaluation.datasets import load_gold_bags
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.scanner import NilTagger, Scanner
from relmine.models.directory import load_model
from relmine.training.neural_training import create_trainer

PEER_SCRIPT = REPOSITORY / "scripts" / "peers" / "opennre_rates.py"
BERT = "google-bert/bert-base-uncased"
STEP_COUNT, PEER_STEP_COUNT = 60, 8
# OpenNRE pads each row to 128 tokens, so all rows cost the same and a sample suffices.
PEER_ROW_COUNTS = {DEFAULT_ENCODER: 1600, BERT: 240}
PEER_NAMES = {DEFAULT_ENCODER: "OpenNRE", BERT: "with BERT-base"}
ARTICLE_COUNT = 400


class StatisticsRecorder(relmine.Progress):
    def funnel(self, stage: str, counts: Mapping[str, int]) -> None:
        self.counts = counts


def generate_pair_lines(run: relmine.Run, articles: list[relmine.Document]) -> Iterator[bytes]:
    """Yield the pairs that relmine finds in `articles`, since OpenNRE finds no mentions."""
    tagger = NilTagger(load_model(run.model).tag_mentions, True)
    scan = Scanner(Gazetteer.load(run.model))(articles, tagger)
    mentions = scan.mentions.to_pylist()
    for index, text in enumerate(scan.sentences["text"].to_pylist()):
        arguments = [
            {"id": f"{index}-{row['start']}", "name": "", "pos": [row["start"], row["stop"]]}
            for row in mentions
            if row["sentence"] == index
        ]
        for head, tail in permutations(arguments, 2):
            yield (
                json.dumps({"text": text, "h": head, "t": tail, "relation": "NA"}).encode() + b"\n"
            )


def time_training(run_directory: Path) -> tuple[int, float]:
    """Return the number of bags in `STEP_COUNT` steps and their seconds, after a warm-up step."""
    run = import_benchmark("wiki-bags", run_directory)
    training_set = TrainingSet.from_bags(run.bags("train"))
    trainer = create_trainer(training_set, run.relations(), run.window, TrainSettings())
    trainer.step(0.01)
    warmup_bag_count = trainer.bag_count
    _, seconds = time_call(lambda: [trainer.step(0.01) for _ in range(STEP_COUNT)])
    return trainer.bag_count - warmup_bag_count, seconds


def measure_peer_rates(
    lines_by_input: dict[str, list[bytes]], temp_directory: Path
) -> dict[str, dict[str, float]]:
    """Return OpenNRE's items per second, by encoder and by input name."""
    python = install_peer("opennre", "open-nre==0.1.1", "six", "torch")
    source, rates = get_data_directory() / "wiki-bags", {}
    with tempfile.TemporaryDirectory(dir=temp_directory) as directory:
        train_rows = gzip.decompress((source / "train.jsonl.gz").read_bytes())
        Path(directory, "train").write_bytes(train_rows)
        for encoder, row_count in PEER_ROW_COUNTS.items():
            for input_name, lines in lines_by_input.items():
                Path(directory, input_name).write_bytes(b"".join(lines[:row_count]))
            step_count = 0 if encoder == BERT else PEER_STEP_COUNT
            arguments = [encoder, source / "rel2id.json", step_count, directory, *lines_by_input]
            rates[encoder] = measure_command(python, PEER_SCRIPT, *arguments).json
    return rates


def generate_rows(run: relmine.Run, temp_directory: Path) -> Iterator[str]:
    data = get_data_directory()
    articles = list(islice(open_corpus(data / "wikipedia" / "en"), ARTICLE_COUNT))
    test_path = data / "wiki-bags" / "test.jsonl.gz"
    test_lines = gzip.decompress(test_path.read_bytes()).splitlines(keepends=True)
    pair_lines = list(generate_pair_lines(run, articles[:5]))
    lines_by_input = {"wiki-bags test": test_lines, "raw text": pair_lines}
    peer_rates = measure_peer_rates(lines_by_input, temp_directory)

    def format_comparison(
        feature: str, input_name: str, count: int, unit: str, seconds: float, suffix: str = ""
    ) -> str:
        rate = count / seconds
        speedups = (
            f"{rate / rates[input_name]:.1f} times {PEER_NAMES[encoder]} ({rates[input_name]:.1f})"
            for encoder, rates in peer_rates.items()
            if input_name in rates
        )
        description = f"{input_name}, {count:,} {unit}"
        notes = f"{rate:.0f} a second; {', '.join(speedups)}{suffix}"
        return format_row(feature, "Python", description, seconds, None, notes)

    bag_count, seconds = time_training(temp_directory / "run")
    yield format_comparison("train", "training", bag_count, "bags", seconds)

    test_set, aucs = load_gold_bags(run, test_path, SILENT), []
    for int8 in (False, True):
        scores, seconds = time_call(load_model(run.model, int8=int8).score, test_set.model_input)
        aucs.append(Curve.from_scores(scores.bags[:, test_set.columns], test_set.targets).auc)
    suffix = f"; int8 changes AUC by {100 * (aucs[1] - aucs[0]):+.2f}"
    yield format_comparison("score", "wiki-bags test", len(test_lines), "rows", seconds, suffix)

    extractor, recorder = relmine.Extractor.load(run), StatisticsRecorder()
    _, seconds = time_call(lambda: sum(1 for _ in extractor.stream(articles, progress=recorder)))
    suffix = f"; {sum(len(article.text) for article in articles):,} characters"
    pair_count = recorder.counts["pairs_in_sentences"]
    yield format_comparison("extract", "raw text", pair_count, "pairs", seconds, suffix)
