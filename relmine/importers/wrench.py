"""Reading WRENCH files: each row is one bag, with the votes of some labelling functions."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relmine.data.bags import Bags, to_int_array
from relmine.data.errors import RelmineError, build_json_error
from relmine.data.label_matrix import ALL_RELATIONS, SourceVotes
from relmine.execution.database import (
    Database,
    Table,
    create_empty_table,
    create_table,
    insert_rows,
)
from relmine.importers.dataset import SplitFiles
from relmine.importers.rows import NA, Row, iter_named_files, normalize_relation, parse_argument
from relmine.storage.files import join_lines, read_lines

_FILE_START_PATTERN = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{\s*"(?:label|data|weak_labels)"')


def is_wrench(path: Path) -> bool:
    file_start = "".join(text[:200] for _, text in islice(read_lines(path), 8))
    return bool(_FILE_START_PATTERN.match(file_start))


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Yield each row with its number, from 1. Its entities have the ids `KEY#1` and `KEY#2`."""
    classes = read_classes(path)
    for row_number, (key, record) in enumerate(_read_json_object(path).items(), 1):
        try:
            data, label = record["data"], record.get("label")
            text = data["text"].encode().decode()  # Raises for an unpaired surrogate.
            head, tail = (
                parse_argument(
                    f"span{i}",
                    {"id": f"{key}#{i}", "name": data.get(f"entity{i}"), "pos": data[f"span{i}"]},
                    text,
                    None,
                )
                for i in (1, 2)
            )
            relation = NA if label in (None, -1) else classes[str(label)]
            yield row_number, Row(text, head, tail, relation)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            problem = f"it or label.json has no {error}." if isinstance(error, KeyError) else error
            raise RelmineError(f'{path}: row "{key}": {problem}') from error


def load_votes(db: Database, files: SplitFiles, keyed_rows: Table, bags: Table) -> Table:
    """Return the votes in `files` as (source, bag, relation). A vote for NA has a null relation.

    `keyed_rows` has the (doc, split, head, tail) of each imported row.
    """
    row_votes = create_empty_table(
        db, "row_votes", "is_test BOOL, doc TEXT, source TEXT, relation TEXT"
    )
    for split, path, file_name in iter_named_files(files):
        classes, rows = read_classes(path), []
        for row_number, (key, record) in enumerate(_read_json_object(path).items(), 1):
            try:
                rows += [
                    (split == "test", f"{file_name}:{row_number}", f"lf{index}", classes[str(vote)])
                    for index, vote in enumerate(record.get("weak_labels") or ())
                    if vote != -1
                ]
            except (KeyError, TypeError) as error:
                raise RelmineError(f'{path}: row "{key}" votes for no class: {error}.') from error
        insert_rows(db, row_votes, rows)
    query = f"""
        SELECT DISTINCT source, bag, nullif(v.relation, '{NA}') AS relation
        FROM {row_votes} v JOIN {keyed_rows} r ON r.doc = v.doc AND is_test = (r.split = 'test')
        JOIN {bags} USING (split, head, tail)
    """
    return create_table(db, "bag_votes", query)


def group_votes_by_source(
    votes: pa.Table, bags: Bags, first_bag_number: int, relation_ids: list[str]
) -> dict[str, SourceVotes]:
    """Convert rows of the `votes` table, in which `bags` are numbered from `first_bag_number`."""
    matches = pc.index_in(votes["relation"], pa.array(relation_ids))
    columns = to_int_array(matches.fill_null(ALL_RELATIONS))
    instances = bags.starts[to_int_array(votes["bag"]) - first_bag_number]
    rows = np.stack([instances, columns, columns != ALL_RELATIONS], axis=1)
    names = np.array(votes["source"].to_pylist())
    return {name: SourceVotes.from_rows(rows[names == name]) for name in np.unique(names).tolist()}


def read_classes(path: Path) -> dict[str, str]:
    """Return the relation of each class number, from the `label.json` beside `path`."""
    if not (label_path := path.with_name("label.json")).is_file():
        raise RelmineError(f"{path}: a WRENCH file needs the label.json of its classes beside it.")
    return {key: normalize_relation(name) for key, name in _read_json_object(label_path).items()}


def _read_json_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(join_lines(path, read_lines(path)))
    except (ValueError, RecursionError) as error:
        raise build_json_error(path, error) from error
    if not isinstance(content, dict):
        raise RelmineError(f"{path}: expected one JSON object.")
    return content
