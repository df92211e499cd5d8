"""Extraction through each interface. Only the CLI's times include loading the model."""

import json
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
from measurement import (
    RELMINE,
    format_command_row,
    format_row,
    get_data_directory,
    measure_call,
    measure_command,
    open_corpus,
    time_call,
)
from server_client import Client, start_server

import relmine

CLIENT_COUNT = 16
LATENCY_SAMPLE_SIZE = 200
ARTICLE_CHARACTERS = 1_000_000
EXAMPLE_SENTENCE = "Max Planck was born in Kiel."
QUANTILES = [0.5, 0.99]


def load_texts() -> dict[str, list[str]]:
    """Return complete articles, and some of their sentences."""
    articles, character_count = [], 0
    for document in islice(open_corpus(get_data_directory() / "wikipedia/simple"), 0, None, 9):
        articles.append(document.text)
        if (character_count := character_count + len(document.text)) > ARTICLE_CHARACTERS:
            break
    sentences = re.findall(r"[A-Z][^\n]{30,}?[a-z\d]\.(?=\s)", "\n".join(articles))
    return {"articles": articles, "sentences": sentences[:3000]}


def time_interface(interface: str, model: str, texts_path: str) -> dict:
    """Return the latency quantiles, and the seconds for each kind of text."""
    texts_by_kind, latency_sentences = json.loads(Path(texts_path).read_bytes())
    if interface == "spaCy":
        import spacy

        (nlp := spacy.blank("en")).add_pipe("relmine", config={"model": model})
        extract_facts = lambda texts: list(nlp.pipe(texts))  # noqa: E731
    else:
        extract_facts = relmine.Extractor.load(model).extract
    results = {"latency": measure_latency(lambda text: extract_facts([text]), latency_sentences)}
    kinds = texts_by_kind if interface == "Python" else ["articles"]
    return results | {kind: time_call(extract_facts, texts_by_kind[kind])[1] for kind in kinds}


def measure_latency(extract_facts: Callable[[str], object], sentences: list[str]) -> list[float]:
    """Return the `QUANTILES` of the seconds per sentence, after one warm-up call."""
    extract_facts(EXAMPLE_SENTENCE)
    latencies = [time_call(extract_facts, sentence)[1] for sentence in sentences]
    return np.quantile(latencies, QUANTILES).tolist()


def run_load_test(url: str, texts: list[str]) -> tuple[float, list[float]]:
    """Return the total seconds and the latency `QUANTILES`. A request has one text."""
    pending_texts = iter(texts)

    def send_texts(client: Client) -> list[float]:
        return [time_call(client.extract_facts, text)[1] for text in pending_texts]

    start_time = time.perf_counter()
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        clients = [Client(url) for _ in range(CLIENT_COUNT)]
        latencies = list(chain.from_iterable(pool.map(send_texts, clients)))
    return time.perf_counter() - start_time, np.quantile(latencies, QUANTILES).tolist()


def format_latency_row(interface: str, quantiles: list[float]) -> str:
    median, p99 = quantiles
    notes = f"median; the 99th percentile is {p99:.3f}"
    return format_row("extract", interface, "one sentence with a fact", median, None, notes)


def generate_rows(run: relmine.Run, temp_directory: Path) -> Iterator[str]:
    texts_by_kind, texts_path = load_texts(), temp_directory / "texts.json"
    # Most sentences have no pair and cost almost nothing, so latency uses those with a fact.
    sentences = texts_by_kind["sentences"][:2000]
    facts_by_sentence = relmine.Extractor.load(run).extract_each(sentences)
    latency_sentences = list(compress(sentences, facts_by_sentence))[:LATENCY_SAMPLE_SIZE]
    texts_path.write_text(json.dumps([texts_by_kind, latency_sentences]))
    input_names = {kind: f"{len(texts):,} {kind}" for kind, texts in texts_by_kind.items()}

    command = [*RELMINE, "extract", run.model]
    yield format_command_row("extract", "one sentence", measure_command(*command, EXAMPLE_SENTENCE))
    articles_path, facts_path = temp_directory / "a.jsonl", temp_directory / "facts.jsonl"
    lines = (json.dumps({"text": text}) for text in texts_by_kind["articles"])
    articles_path.write_text("\n".join(lines))
    result = measure_command(*command, "--text", articles_path, "--out", facts_path)
    yield format_command_row("extract", f"{input_names['articles']}, 1 MB", result)

    results = {
        interface: measure_call(time_interface, interface, run.model, texts_path)
        for interface in ("Python", "spaCy")
    }
    for interface, result in results.items():
        yield format_latency_row(interface, result.json["latency"])
        for kind, name in input_names.items():
            if kind in result.json:
                yield format_row("extract", interface, name, result.json[kind], result.gigabytes)

    with start_server(run.model) as (process, url):
        quantiles = measure_latency(Client(url).extract_facts, latency_sentences)
        yield format_latency_row("HTTP", quantiles)
        for kind, texts in texts_by_kind.items():
            seconds, (median, p99) = run_load_test(url, texts)
            notes = (
                f"{results['Python'].json[kind] / seconds:.0%} of Python's rate; a request takes "
                f"{median:.3f}, and {p99:.3f} at the 99th percentile"
            )
            name = f"{input_names[kind]}, {CLIENT_COUNT} clients"
            gigabytes = process.memory_info().rss / 1e9
            yield format_row("extract", "HTTP", name, seconds, gigabytes, notes)
