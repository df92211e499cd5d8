"""Reading `--names` files."""

import pytest

from relmine import RelmineError
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.readers.names import read_names
from relmine.kb.triples import ALIAS, LABEL, TYPE, BadLines


@pytest.fixture
def read_entities(write):
    """Return each entity's labels, types and aliases."""

    def read_entities(text):
        entities = {}
        file = KbFile(write("names.csv", text), bad_lines=BadLines(strict=True))
        for triple in read_names(file):
            values = entities.setdefault(triple.s, ([], [], []))
            values[(LABEL, TYPE, ALIAS).index(triple.p)].append(triple.o)
        return entities

    return read_entities


@pytest.mark.parametrize("header", ["", "Name\n", "Our firms\n\nname\n"])
@pytest.mark.parametrize(
    "names",
    [
        ["Norva", "Entity", "Telk", "Name"],
        ["Norva, Inc.", "Entity, Inc.", "Voss, Ada"],
        ["1,2-dioxane", '7" Single', 'Ada "Ace"'],
    ],
)
def test_every_line_of_a_list_is_a_name(read_entities, header, names):
    assert list(read_entities(header + "\n".join(names))) == names


@pytest.mark.parametrize(
    "header", ["Full name,Type", "name,class", "Company Name,Entity Type", "Firms\n\nLabel,Type"]
)
def test_header_variants_identify_name_and_type_columns(read_entities, header):
    entities = read_entities(f'{header}\n"Norva, Inc.",firm\nEntity,firm\n')
    assert entities == {name: ([name], ["firm"], []) for name in ("Norva, Inc.", "Entity")}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("aliases", "NV|Norva Group"),
        ("Synonyms", "NV; Norva Group"),
        ("aliases", '"NV, Norva Group"'),
        ("aliases", "\"['NV', 'Norva Group']\""),
        ("Alias 1,Alias 2", "NV,Norva Group"),
    ],
)
def test_id_and_alias_columns_are_read(read_entities, header, cells):
    assert read_entities(f"id,name,{header}\nQ1,Norva,{cells}\nQ2,Norva\n") == {
        "Q1": (["Norva"], [], ["NV", "Norva Group"]),
        "Q2": (["Norva"], [], []),
    }


@pytest.mark.parametrize(
    "text",
    [
        "X01|77||Blue Fever|BF\nX02||Red Cough\n",
        "Norva\nTelk\nX02||Red Cough\n",
        "Q1\tNorva\nQ2\tTelk\n",
        "Norva,firm\nAda Voss,person\n",
        "Person,Job\nAda Voss,engineer\n",
        "First name,Last name\nAda,Voss\n",
        "name,type\nNorva, Inc.,firm\n",
    ],
)
def test_unknown_layout_is_rejected(read_entities, text):
    with pytest.raises(RelmineError, match=r"names\.csv:\d: .*(Expected one name a line|quotes)"):
        read_entities(text)
