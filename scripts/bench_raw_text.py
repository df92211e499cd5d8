"""Measure the whole path from raw text against people's labels.

knowledgenet and conll04 call `relmine run` with any further options, in RUN or, for several seeds,
in RUN/seedN. `--kb none` starts from the data's relations.toml alone. wikidata takes a trained run,
and scores the six relations that it shares with KnowledgeNet, and plain_sentences.toml.
"""

import argparse
import statistics
import tomllib
from pathlib import Path

from measurement import (
    RELMINE,
    describe_cpu,
    format_metrics,
    get_data_directory,
    measure_call,
    measure_command,
)
from raw_text_scoring import RELATION_BY_PROPERTY, TARGET_PRECISION, compute_results

import relmine
from relmine.data.relations import get_last_segment

SENTENCES_PATH = Path(__file__).with_name("plain_sentences.toml")


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("benchmark", choices=["knowledgenet", "conll04", "wikidata"])
    parser.add_argument("run", type=Path)
    parser.add_argument("--kb", choices=["half", "ten", "none"], default="half")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--trained", action="store_true", help="evaluate RUN without training")
    parser.add_argument("--errors", action="store_true", help="list those of the even documents")
    arguments, run_options = parser.parse_known_args()
    arguments.trained |= arguments.benchmark == "wikidata"
    if arguments.trained and run_options:
        parser.error(f"nothing is trained, so these options do not apply: {' '.join(run_options)}")
    return arguments, run_options


def list_input_options(data: Path, kb_name: str) -> list[object]:
    text_options = ["--text", data / "text.jsonl"]
    if kb_name == "none":
        return [*text_options, "--settings", data / "relations.toml"]
    return [*text_options, "--kb", data / f"kb-{kb_name}.csv"]


def print_results(results: dict, show_errors: bool) -> None:
    for outcome in ("wrong", "missed") if show_errors else ():
        for fact in results[outcome]:
            cells = (fact["relation"], fact["head"], fact["tail"], repr(fact["quote"]["text"]))
            print(outcome, *cells, sep=" | ")
    for name, row in results["all"]["per_relation"].items():
        print(f"  {name}: {format_metrics(row, 'f1', 'precision', 'recall')}; {row['facts']} facts")
    for name in ("even", "odd", "all"):
        metrics = results[name] | {"loss": results[name]["max_f1"] - results[name]["f1"]}
        print(
            f"{name} documents: {format_metrics(metrics, 'f1', 'precision', 'recall', 'macro_f1')}"
            f"; {format_metrics(metrics, 'max_f1')} at {metrics['best_threshold']:.2f}, "
            f"{format_metrics(metrics, 'loss', 'max_recall')}"
        )
    target = results.get("target")
    delivered = format_metrics(target, "precision", "recall") if target else "not attainable"
    print(f"--precision {TARGET_PRECISION}: {delivered}")


def is_same_fact(expected: list[str], fact: tuple[str, str, str]) -> bool:
    """A KB's name may extend the expected one, as "Nokia Corporation" does."""
    head, relation, tail = fact
    directions = [(head, tail), (tail, head)][: 1 + (relation == "spouse")]
    return relation == expected[1] and any(
        first.startswith(expected[0]) and second.startswith(expected[2])
        for first, second in directions
    )


def print_sentence_results(run_directory: Path) -> None:
    """A text passes if its facts of the six relations are exactly the expected ones."""
    cases = tomllib.loads(SENTENCES_PATH.read_text("utf-8"))
    passed_count = 0
    results = relmine.Extractor.load(run_directory).extract_each(list(cases))
    for (text, expected), facts in zip(cases.items(), results, strict=True):
        triples = {
            (fact.head.name, relation, fact.tail.name)
            for fact in facts
            if (relation := RELATION_BY_PROPERTY.get(get_last_segment(fact.relation)))
        }
        missed = [row for row in expected if not any(is_same_fact(row, fact) for fact in triples)]
        wrong = [fact for fact in triples if not any(is_same_fact(row, fact) for row in expected)]
        if missed or wrong:
            print(f"  {text} missed: {missed}, wrong: {wrong}")
        else:
            passed_count += 1
    print(f"plain sentences: {passed_count} of {len(cases)} pass")


def main() -> None:
    arguments, run_options = parse_arguments()
    benchmark, f1_scores = arguments.benchmark, []
    data = get_data_directory() / ("knowledgenet" if benchmark == "wikidata" else benchmark)
    print(describe_cpu(), flush=True)
    for seed in arguments.seeds:
        run_directory = arguments.run / f"seed{seed}" if len(arguments.seeds) > 1 else arguments.run
        if not arguments.trained:
            inputs = list_input_options(data, arguments.kb)
            options = ["--out", run_directory, "--seed", seed, "--json", *run_options]
            training = measure_command(*RELMINE, "run", *inputs, *options, capture_stderr=False)
            print(f"{benchmark}, --kb {arguments.kb}, seed {seed}: run {training} at the peak")
        evaluation = measure_call(compute_results, run_directory, data / "dev.jsonl", benchmark)
        print_results(evaluation.json, arguments.errors)
        print(f"extraction and scoring: {evaluation}")
        f1_scores.append(100 * evaluation.json["all"]["f1"])
        if benchmark == "wikidata":
            print_sentence_results(run_directory)
    if len(f1_scores) > 1:
        mean, deviation = statistics.fmean(f1_scores), statistics.stdev(f1_scores)
        print(f"f1 over {len(f1_scores)} seeds: {mean:.1f} ± {deviation:.1f}")


if __name__ == "__main__":
    main()
