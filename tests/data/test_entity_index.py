"""Matching keys to entities."""

import numpy as np
import pyarrow as pa

from relmine.data.entity_index import EntityIndex

ENTITIES = pa.table(
    {"id": ["Q1", "Q2", "Q3", "Ada", "Q5"], "name": ["Ada", "York", "York", "Countess", None]}
)


def build_index(rows=range(5)):
    return EntityIndex.from_table(ENTITIES, np.array(rows, np.int64))


def test_higher_level_hides_lower_level():
    index = build_index()
    assert index.find_unique("Ada") == 3
    assert index.find_unique("York", "Q1") == 0
    assert index.find_unique("Countess") == 3


def test_ambiguous_key_has_no_unique_match_even_if_a_lower_level_has_one():
    index = EntityIndex(name=enumerate(["York", "York"]), alias=[(0, "York")])
    assert (index.find_all("York"), index.find_unique("York")) == ([0, 1], None)


def test_several_keys_of_one_entity_are_one_match():
    index = EntityIndex(alias=[(7, "NYC"), (7, "NYC"), (7, "New York"), (8, "York")])
    assert index.find_unique("NYC", "New York") == 7
    assert index.find_unique("NYC", "York") is None


def test_none_and_unknown_keys_match_nothing():
    index = build_index()
    assert index.find_all(None) == index.find_all("Leeds") == build_index([]).find_all("Q1") == []
    assert index.find_record({"id": "Q9", "name": None}) is None


def test_record_compares_each_key_at_its_own_level():
    index = build_index([0, 2, 3])
    assert index.find_record({"id": "Q3", "name": "Ada"}) == 2
    assert index.find_record({"id": "Q2", "name": "Ada"}) == 0
    assert index.find_record({"id": "Q2"}) is None
    assert index.find_record({"id": "York", "name": "Q1"}) is None


def test_pairs_include_ambiguous_names_and_every_level():
    head, tail = {"id": "Ada", "name": "Ada"}, {"id": "Q5", "name": "York"}
    assert build_index().find_pairs(head, tail) == {(3, 4), (0, 1), (0, 2)}


def test_level_is_consumed_only_when_a_lookup_reaches_it():
    names = iter([(0, "Ada")])
    assert EntityIndex(id=[(0, "Q1")], name=names).find_unique("Q1") == 0
    assert list(names) == [(0, "Ada")]
