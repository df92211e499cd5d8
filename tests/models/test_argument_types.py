"""Learned and declared argument types, for entities inside and outside the KB."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from relmine import RelmineError, Settings
from relmine.data.bags import NIL_ENTITY, NIL_VALUE
from relmine.data.mention_types import NAME_TYPES
from relmine.models.argument_types import ArgumentTypes, fit_argument_types
from relmine.models.mention_type_learning import learn_allowed_types
from relmine.models.mention_type_mask import BUILTIN_TYPES, MentionTypeMask
from relmine.storage.settings_file import load_settings

PEOPLE = ["Ada", "Ben", "Cyd", "Dov", "Eva", "Fay", "Gil", "Hal"]
FIRMS = ["Norva", "Zedra", "Quelto", "Brio", "Kestra", "Lumo", "Orvin", "Parker"]
FACTS = [(person, "employer", firm) for person, firm in zip(PEOPLE, FIRMS, strict=True)]
FACTS += [(firm, "founded", str(1950 + index)) for index, firm in enumerate(FIRMS)]
FACTS += [("Norva", "type", "Bank"), ("Zedra", "type", "Bank"), ("Brio", "type", "Club")]
TEXTS = [f"{head} and {tail} are in the news." for head, _, tail in FACTS[:16]]
# Parker is mistyped, and Hal has no type.
MENTION_TYPES = dict.fromkeys(FIRMS, "organization") | dict.fromkeys(
    [*PEOPLE[:7], "Parker"], "person"
)


@pytest.fixture
def fit_types(align):
    """Return a function that aligns `FACTS`, sets `MENTION_TYPES`, and appends a NIL person."""

    def fit_types(relations):
        run = align(
            FACTS,
            TEXTS,
            settings=Settings(relations=relations),
            dev_fraction=1e-6,
            test_fraction=1e-6,
        )
        table = run.table("entities")
        rows = [
            row | {"type": MENTION_TYPES.get(row["id"], row["type"])} for row in table.to_pylist()
        ]
        rows.append(rows[0] | {"entity": len(rows), "id": "Ivo", "kind": "entity"})
        rows[-1] |= {"name": "Ivo", "type": "person", "nil": True}
        pq.write_table(pa.Table.from_pylist(rows, table.schema), run.tables / "entities.parquet")
        keys = {row["id"]: row["entity"] for row in rows}
        return run, fit_argument_types(run, list(relations)), keys

    return fit_types


def is_allowed(types, head, tail, relation_index=0):
    return types.get_allowed_relations(np.array([head]), np.array([tail]))[0, relation_index]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"organization": 7, "person": 1}, {"organization"}),
        ({"organization": 2, "person": 1}, {"organization"}),
        ({"person": 6, "organization": 2}, {"person", "organization"}),
        ({"organization": 7200, "person": 300, "location": 300, "other": 200}, {"organization"}),
        ({"person": 7200, "organization": 800}, {"person", "organization"}),
        ({"unknown": 500, "person": 1}, {"person"}),
        ({"unknown": 500, "7": 1}, set(NAME_TYPES)),
        ({}, {*NAME_TYPES, "date", "1950", "7"}),
        ({"date": 20, "unknown": 6}, {"date", "1950"}),
        ({"1950": 9, "7": 1}, {"date", "1950"}),
        ({"7": 6, "1950": 3}, {"7", "1950"}),
    ],
)
def test_type_needs_a_significant_share_of_the_arguments(counts, expected):
    """A key in digits is a number with that value."""
    mask = MentionTypeMask.allow_all(1)

    def get_index(key):
        return mask.get_type_index("number" if key.isdigit() else key, key)

    types = np.repeat(
        np.array([*map(get_index, counts)], np.int64), np.array([*counts.values()], int)
    )
    arguments = np.column_stack([np.arange(len(types)), np.zeros_like(types)])
    allowed = learn_allowed_types(types, arguments, len(BUILTIN_TYPES), 1)[:, 0]
    assert {
        key for key in (*NAME_TYPES, "date", "1950", "7") if allowed[get_index(key)]
    } == expected


def test_learned_types_hold_outside_the_kb_and_after_saving(fit_types, tmp_path):
    run, fitted, keys = fit_types({"employer": {}, "founded": {}})
    fitted.save(tmp_path)
    types = ArgumentTypes.load(tmp_path)
    assert [*map(types.describe_types, (0, 1))] == [
        "person -> organization",
        "organization -> date",
    ]
    person, firm = types.get_nil_key("person"), types.get_nil_key("organization")
    assert (types.get_type_name(person), types.get_type_name(keys["Norva"])) == NAME_TYPES[:2]
    assert types.get_nil_key(None) == types.get_nil_key("unseen") == NIL_ENTITY
    employer_pairs = {
        (person, firm): True,
        (person, person): False,
        (keys["Ada"], keys["Ben"]): False,
        (NIL_ENTITY, NIL_ENTITY): True,
        (person, keys["Parker"]): True,  # mistyped, but an employer in training
        (keys["Ada"], keys["Hal"]): True,
        (keys["Ada"], types.get_entity_key(keys["Hal"], "person")): False,
        (types.get_entity_key(keys["Hal"], "location"), firm): True,
        (types.get_entity_key(keys["Ada"], "location"), firm): True,
    }
    assert {pair: is_allowed(types, *pair) for pair in employer_pairs} == employer_pairs
    values = [("date", "1950-03"), ("number", "1871"), ("number", "42"), ("person", "")]
    allowed_values = [is_allowed(types, firm, types.get_nil_key(*value), 1) for value in values]
    assert allowed_values == [True, True, False, False]

    # The file omits the run's NIL entities.
    assert types.get_type_name(keys["Ivo"]) is None
    for complete in (fitted, types.with_run_entities(run)):
        assert not is_allowed(complete, keys["Ada"], keys["Ivo"])


def test_file_without_mention_types_constrains_only_kb_types_and_values(tmp_path):
    content = {"types": [0, 1, 2], "shape": [2, 3, 1], "ruled_out": [2, 4]}
    (tmp_path / "arguments.json").write_text(json.dumps(content))
    types = ArgumentTypes.load(tmp_path)
    keys = [0, 1, 2, NIL_ENTITY, NIL_VALUE, *map(types.get_nil_key, ("person", "date"))]
    keys = np.array([*keys, types.get_entity_key(2, "person")])
    assert np.flatnonzero(~types.get_role_mask(0, keys)).tolist() == [2, 7]
    assert np.flatnonzero(~types.get_role_mask(1, keys)).tolist() == [1, 4, 6]


def test_declared_types_override_learned_ones_and_need_no_facts(fit_types):
    _, types, keys = fit_types(
        {
            "employer": {"tail_types": ["Location", "PERSON"]},
            "banks_at": {"head_types": ["person"], "tail_types": ["bank"]},
            "born": {"tail_types": ["date"]},
        }
    )
    assert [*map(types.describe_types, range(3))] == [
        "person -> person or location",
        "person -> organization",
        "any -> date",
    ]
    person, firm = types.get_nil_key("person"), types.get_nil_key("organization")
    assert [is_allowed(types, person, tail) for tail in (person, firm)] == [True, False]
    tails = (keys["Norva"], firm, keys["Brio"], person, NIL_VALUE)
    assert [is_allowed(types, person, tail, 1) for tail in tails] == [True, True] + [False] * 3
    tails = (types.get_nil_key("number", "1871"), types.get_nil_key("number", "42"), NIL_ENTITY)
    assert [is_allowed(types, person, tail, 2) for tail in tails] == [True, False, False]


def test_declared_date_tail_makes_align_link_dates(align):
    settings = Settings(relations={"born": {"tail_types": ["date"]}})
    run = align(
        [("Ada", "name", "Ada")],
        ["Ada was born on 3 May 1950.", "Ada left in 1971."],
        settings=settings,
    )
    assert {"1950-05-03", "1971"} <= set(run.table("entities")["id"].to_pylist())
    assert [relation.id for relation in run.relations()] == ["born"]


def test_invalid_declaration_is_an_error(read_kb, write):
    kb = write("kb.csv", "Ada,employer,Norva\nNorva,type,Bank\n")
    message = (
        'relations.employer.tail_types: there is no type "organisation". Did you mean '
        '"organization". Valid: person, organization, location, other, date, number, Bank.'
    )
    with pytest.raises(RelmineError, match=message):
        read_kb(kb, Settings(relations={"employer": {"tail_types": ["organisation"]}}))
    for line, message in [
        ('head_types = ["Date"]', "valid only in tail_types"),
        ('description = "{head} works."', "description.*lacks {tail}"),
    ]:
        with pytest.raises(RelmineError, match=message):
            load_settings(write("settings.toml", f"[relations.employer]\n{line}\n"))
