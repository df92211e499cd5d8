"""Measure the F1 that simulated annotations add to a trained run, for each way to select them.

For each selection, a copy of RUN gets --count annotations through `relmine.review`, is trained
again, and is scored on the raw text of dev. RUN is not modified.

Selections:
  informative  the start of the informative queue
  random       a uniform sample of the same batch's facts that the KB lacks
  sample       the start of the sample queue. Training excludes the pairs of test bags, so these
               annotations may act through the score offset alone.

No person annotates. Each simulated reviewer accepts a fact if kb-half.csv has it, where two names
match if one has all the words of the other. That file has a random half of the facts that people
marked in the training text, so neither reviewer is accurate:
  closed-world  rejects every other fact, and so rejects about half of the true facts.
  open-world    rejects a fact only if the file contradicts it: it has the pair with another
                relation or direction, or the head and the relation with another tail. It skips
                the others, which still count towards --count. Most skipped facts are about
                entities that the file lacks, and a true second tail is still rejected.
"""

import argparse
import csv
import random
import re
import shutil
import statistics
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from measurement import get_data_directory
from raw_text_scoring import compute_results

import relmine

SELECTIONS = ("informative", "random", "sample")
WHOLE_BATCH = 1_000_000  # a sheet size


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("benchmark", choices=["knowledgenet", "conll04"])
    parser.add_argument("run", type=Path, help="a trained run from kb-ten.csv, with no review")
    parser.add_argument(
        "--reviewer", choices=["closed-world", "open-world"], default="closed-world"
    )
    parser.add_argument("--selections", choices=SELECTIONS, nargs="+", default=SELECTIONS[:2])
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of the random selection")
    parser.add_argument("--model", default="attention", help="the kind of RUN's model")
    arguments = parser.parse_args()
    if (arguments.run / "review.sqlite").exists():
        parser.error(f"{arguments.run} has a review. Pass a run without review.sqlite.")
    return arguments


def split_words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", name.casefold()))


def is_same_name(first: frozenset[str], second: frozenset[str]) -> bool:
    return bool(first and second) and (first <= second or second <= first)


class SimulatedReviewer:
    def __init__(self, kb_path: Path, symmetric_labels: set[str], is_closed_world: bool) -> None:
        with kb_path.open(encoding="utf-8", newline="") as file:
            rows = [(row["head"], row["relation"], row["tail"]) for row in csv.DictReader(file)]
        rows += [row[::-1] for row in rows if row[1] in symmetric_labels]
        self._facts = [(split_words(head), label, split_words(tail)) for head, label, tail in rows]
        self._is_closed_world = is_closed_world

    def get_verdict(self, row: dict[str, str]) -> str:
        head, tail, is_contradicted = split_words(row["head"]), split_words(row["tail"]), False
        for kb_head, label, kb_tail in self._facts:
            if is_same_name(head, kb_head):
                matches = (label == row["relation"], is_same_name(tail, kb_tail))
                if all(matches):
                    return "yes"
                is_contradicted |= any(matches)
            is_contradicted |= is_same_name(head, kb_tail) and is_same_name(tail, kb_head)
        return "no" if is_contradicted or self._is_closed_world else "skip"


def fetch_queue(run_directory: Path, queue: str) -> list[dict[str, str]]:
    """Return the sheet rows of the whole queue. Deleting the sheet releases its facts."""
    sheet = run_directory.parent / f"{queue}.csv"
    relmine.review(run_directory, sheet=sheet, queue=queue, size=WHOLE_BATCH)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    sheet.unlink()
    return rows


def select_rows(run_directory: Path, selection: str, count: int, seed: int) -> list[dict[str, str]]:
    rows = fetch_queue(run_directory, "sample" if selection == "sample" else "informative")
    if selection == "random":
        rows = [row for row in rows if row["status"] != "known"]
        random.Random(seed).shuffle(rows)
    return rows[:count]


def annotate_rows(
    run_directory: Path, rows: list[dict[str, str]], reviewer: SimulatedReviewer
) -> Counter[str]:
    """Import the reviewer's verdicts on `rows`, and return their counts."""
    rows = [row | {"verdict": reviewer.get_verdict(row)} for row in rows]
    sheet = run_directory.parent / "verdicts.csv"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    relmine.review(run_directory, verdicts=sheet)
    return Counter(row["verdict"] for row in rows)


def compute_f1_scores(run_directory: Path, benchmark: str) -> tuple[float, float]:
    """Return the F1 on dev at the default threshold and at the best one, in percent."""
    gold_path = get_data_directory() / benchmark / "dev.jsonl"
    metrics = compute_results(str(run_directory), str(gold_path), benchmark)["all"]
    return 100 * metrics["f1"], 100 * metrics["max_f1"]


def main() -> None:
    arguments = parse_arguments()
    benchmark, relations = arguments.benchmark, relmine.Run(arguments.run).relations()
    reviewer = SimulatedReviewer(
        get_data_directory() / benchmark / "kb-half.csv",
        {relation.label for relation in relations if relation.symmetric},
        arguments.reviewer == "closed-world",
    )
    baseline = compute_f1_scores(arguments.run, benchmark)
    print("no annotations: f1 {:.1f}, max_f1 {:.1f}".format(*baseline), flush=True)
    gains = defaultdict(list)
    with tempfile.TemporaryDirectory() as directory:
        source = shutil.copytree(arguments.run, Path(directory) / "source")
        for selection in arguments.selections:
            for seed in arguments.seeds if selection == "random" else arguments.seeds[:1]:
                rows = select_rows(source, selection, arguments.count, seed)
                copy = shutil.copytree(source, Path(directory) / "annotated")
                counts = annotate_rows(copy, rows, reviewer)
                relmine.train(copy, model=arguments.model)
                f1, max_f1 = compute_f1_scores(copy, benchmark)
                shutil.rmtree(copy)
                gains[selection].append((f1 - baseline[0], max_f1 - baseline[1]))
                print(
                    f"{selection}, seed {seed}: f1 {f1:.1f}, max_f1 {max_f1:.1f}; {counts['yes']} "
                    f"accepted, {counts['no']} rejected, {counts['skip']} skipped",
                    flush=True,
                )
    for selection, values in gains.items():
        f1_gain, max_f1_gain = map(statistics.fmean, zip(*values, strict=True))
        print(f"{selection}, {arguments.reviewer}: f1 {f1_gain:+.1f}, max_f1 {max_f1_gain:+.1f}")


if __name__ == "__main__":
    main()
