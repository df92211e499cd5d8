"""Measure the gain of rules, and then of `distill`, over the KB alone.

knowledgenet is scored from raw text, and wikidata on Re-DocRED. Each step replaces RUN's model.
"""

import argparse
import shutil
from pathlib import Path

from measurement import (
    REPOSITORY,
    WIKIDATA_RULES,
    describe_cpu,
    format_evaluation,
    format_metrics,
    get_data_directory,
    get_redocred_path,
    read_benchmark_relations,
)
from raw_text_scoring import compute_results

import relmine
from relmine.data.settings.label import DEFAULT_TEACHER

RULE_OPTIONS = {
    "knowledgenet": {"settings": REPOSITORY / "examples" / "knowledgenet" / "rules.toml"},
    "wikidata": {"rules": WIKIDATA_RULES},
}
DISTILL_BUDGET = 20_000  # sentences


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=list(RULE_OPTIONS))
    parser.add_argument("run", type=Path)
    parser.add_argument("--kb", choices=["half", "ten"], default="half", help="for knowledgenet")
    parser.add_argument(
        "--teacher",
        nargs="?",
        const=DEFAULT_TEACHER,
        default="none",
        help="ask a teacher in every step: the default one, or this value of --zero-shot",
    )
    parser.add_argument(
        "--trained", action="store_true", help="take RUN's model as that of the first step"
    )
    parser.add_argument("--minutes", type=float, help="the length of each training")
    parser.add_argument("--rounds", type=int, help="the maximum number of rounds of distill")
    return parser.parse_args()


def align_benchmark(benchmark: str, kb_name: str, run_directory: Path) -> relmine.Run:
    data = get_data_directory()
    if benchmark == "wikidata":
        text, relations = data / "wikipedia" / "simple", read_benchmark_relations()
        return relmine.align(kb=data / benchmark, text=text, relations=relations, out=run_directory)
    kb, text = data / benchmark / f"kb-{kb_name}.csv", data / benchmark / "text.jsonl"
    return relmine.align(kb=kb, text=text, out=run_directory)


def print_evaluation(benchmark: str, run: relmine.Run, step: str) -> None:
    if benchmark == "wikidata":
        summary = format_evaluation(vars(relmine.evaluate(run, gold=get_redocred_path())))
    else:
        gold_path = get_data_directory() / benchmark / "dev.jsonl"
        results = compute_results(str(run.path), str(gold_path), benchmark)
        summary = format_metrics(results["all"], "f1", "precision", "recall", "max_f1")
        for subset in ("even", "odd"):
            summary += f"; {subset} documents: {format_metrics(results[subset], 'f1')}"
    print(f"{step}: {summary}", flush=True)


def main() -> None:
    arguments = parse_arguments()
    benchmark, teacher, minutes = arguments.benchmark, arguments.teacher, arguments.minutes
    print(f"{describe_cpu()}\nteacher: {teacher}", flush=True)
    if arguments.trained:
        run = relmine.Run(arguments.run)
    else:
        run = align_benchmark(benchmark, arguments.kb, arguments.run)
        shutil.rmtree(run.votes, ignore_errors=True)  # `align` keeps an earlier run's rules.
        if teacher != "none":
            relmine.label(run, zero_shot=teacher)
        print(relmine.train(run, minutes=minutes))
    print_evaluation(benchmark, run, "without rules")

    label_result = relmine.label(run, zero_shot=teacher, **RULE_OPTIONS[benchmark])
    print(label_result.funnel, label_result.label_models)
    print(relmine.train(run, minutes=minutes))
    print_evaluation(benchmark, run, "with rules")

    options = {"minutes": minutes, "rounds": arguments.rounds, "budget": DISTILL_BUDGET}
    print(*relmine.distill(run, zero_shot=teacher, **options).rounds, sep="\n")
    print_evaluation(benchmark, run, "distilled")


if __name__ == "__main__":
    main()
