"""Reading labelled rows: OpenNRE's JSON Lines and the NYT10 text format."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from relmine.corpus.readers.spans import contains_words, is_span_of
from relmine.data.errors import build_line_error
from relmine.storage.files import read_lines

NA = "NA"
_NO_RELATION_NAMES = ("na", "no_relation", "other", "others")  # as common data sets spell it
_MANUAL_LABELS_KEY = "anno_relation_list"
_NYT_END_MARKER = "###END###"


class Argument(NamedTuple):
    """An entity in a row. It has no offsets if its name is not in the sentence."""

    id: str
    name: str
    start: int | None
    end: int | None


class Row(NamedTuple):
    """One labelled pair in one sentence."""

    text: str
    head: Argument
    tail: Argument
    relation: str


def iter_named_files(files: Mapping[str, list[Path]]) -> Iterator[tuple[str, Path, str]]:
    """Yield each file's split, path and unique name: the file name, or else the full path."""
    name_counts = Counter(
        path.name for path in {path for paths in files.values() for path in paths}
    )
    for split, paths in files.items():
        for path in paths:
            yield split, path, path.name if name_counts[path.name] == 1 else path.as_posix()


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Yield each row with its line number. A line with several labels has a row for each."""
    for line_number, line in read_lines(path):
        if line := line.strip():
            try:
                for row in _parse_opennre_rows(line) if line[0] in "{[" else [_parse_nyt_row(line)]:
                    yield line_number, row
            except ValueError as error:
                raise build_line_error(path, line_number, str(error)) from error


def _parse_opennre_rows(line: str) -> list[Row]:
    record = _parse_record(line)
    if not isinstance(record, dict):
        raise ValueError("expected one JSON object per line, not an array.")
    # Manual labels replace the distant one.
    label_key = "relation" if record.get(_MANUAL_LABELS_KEY) is None else _MANUAL_LABELS_KEY
    if missing := [key for key in ("h", "t", label_key) if record.get(key) in (None, "")]:
        raise ValueError(f'no "{missing[0]}". An OpenNRE row has h, t, relation and text or token.')
    text, tokens = record.get("text"), record.get("token")
    if isinstance(text, str):
        tokens = None
    elif isinstance(tokens, list) and all(isinstance(token, str) for token in tokens):
        text = " ".join(tokens)
    else:
        raise ValueError('expected "text" (a string) or "token" (a list of strings).')
    head, tail = (parse_argument(key, record[key], text, tokens) for key in "ht")
    (text + head.id + head.name + tail.id + tail.name).encode()  # Rejects unpaired surrogates.
    labels = record[label_key] if isinstance(record[label_key], list) else [record[label_key]]
    if not all(isinstance(label, str | int) and str(label).strip() for label in labels):
        raise ValueError(f'"{label_key}" needs a relation name or a list of them.')
    return [Row(text, head, tail, name) for name in map(normalize_relation, labels or [NA])]


def normalize_relation(name: object) -> str:
    relation = str(name).strip()
    return NA if relation.lower() in _NO_RELATION_NAMES else relation


def _parse_record(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        try:
            with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
                return ast.literal_eval(line)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            raise ValueError(f"neither JSON nor a Python literal ({error}).") from None


def parse_argument(key: str, value: Any, text: str, tokens: list[str] | None) -> Argument:
    """Parse the entity under `key`. Its "pos" counts `tokens`, or characters if that is None."""
    match value:
        case {"pos": [int(start), int(end)]}:
            pass
        case _:
            raise ValueError(f'"{key}" needs "pos": [start, end].')
    length, unit = (len(text), "characters") if tokens is None else (len(tokens), "tokens")
    if not 0 <= start < end <= length:
        raise ValueError(f'"{key}" has pos [{start}, {end}], but the sentence has {length} {unit}.')
    if tokens is not None:
        start, end = sum(map(len, tokens[:start])) + start, sum(map(len, tokens[:end])) + end - 1
    name = str(value.get("name") or text[start:end])
    # A name that the sentence lacks is the entity's main name, and the span is an alias.
    if not is_span_of(text[start:end], name) and contains_words(text, name):
        raise ValueError(
            f'"{key}" has pos {list(value["pos"])} in {unit}, which gives '
            f"{text[start:end][:80]!r}, but its name is {name[:80]!r}."
        )
    return Argument(name if value.get("id") in (None, "") else str(value["id"]), name, start, end)


def _parse_nyt_row(line: str) -> Row:
    body = line.partition(_NYT_END_MARKER)[0].rstrip()
    fields = body.split("\t", 5) if body.count("\t") >= 5 else body.split(None, 5)
    if len(fields) < 6 or not (_NYT_END_MARKER in line or body.count("\t") >= 5):
        raise ValueError(
            "neither an OpenNRE JSON object nor an NYT10 row "
            f"(head id, tail id, head name, tail name, relation, sentence, {_NYT_END_MARKER})."
        )
    head_id, tail_id, head_name, tail_name, relation, text = (field.strip() for field in fields)
    head, tail = _locate_names(text, head_name, tail_name)
    # The format joins a name's words with underscores; an encoder expects spaces.
    return Row(
        text.replace("_", " "),
        Argument(head_id, head_name.replace("_", " "), *head),
        Argument(tail_id, tail_name.replace("_", " "), *tail),
        relation,
    )


def _locate_names(
    text: str, head_name: str, tail_name: str
) -> tuple[tuple[int | None, int | None], ...]:
    """Return the names' closest spans, preferring those that are disjoint and whole words."""

    def find_spans(name: str) -> list[tuple[int, int]]:
        return [m.span() for m in re.finditer(re.escape(name), text)] if name else []

    def is_inside_word(start: int, end: int) -> bool:
        return bool(re.search(r"\w", text[max(start - 1, 0) : start] + text[end : end + 1]))

    def compute_cost(pair: tuple[tuple[int, int], ...]) -> tuple[bool, int, int]:
        head, tail = pair
        overlaps = head[0] < tail[1] and tail[0] < head[1]
        return overlaps, is_inside_word(*head) + is_inside_word(*tail), abs(head[0] - tail[0])

    pairs = list(product(find_spans(head_name), find_spans(tail_name)))
    return min(pairs, key=compute_cost) if pairs else ((None, None), (None, None))
