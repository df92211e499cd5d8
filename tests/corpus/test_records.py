"""The header of a table of texts."""

import pytest

from relmine.corpus.corpus import Corpus
from relmine.data.progress import SILENT
from relmine.data.settings.inputs import Columns

TEXT = "Ada Voss founded Norva in the spring of that year."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"7,news,{TEXT}"),
        ("a.csv", f"id,text,source\n7,{TEXT},wiki"),
        ("a.csv", f"text\n{TEXT}"),
        ("a.csv", f"id,abstract,body\n7,A summary.,{TEXT}"),
        ("a.jsonl", f'{{"text": "{TEXT}"}}'),
    ],
)
def test_header_overrides_the_text_column_number(write, name, content):
    documents = Corpus(write(name, content), Columns(text=3), SILENT)
    assert [document.text for document in documents] == [TEXT]


@pytest.mark.parametrize(
    "content",
    [
        f"news,{TEXT}\nblog,{TEXT}\narticle,{TEXT}\n",
        f"news,{TEXT}\narticle,{TEXT}\nblog,{TEXT}\n",
        f"id,text\n1,{TEXT}\nid,text\n2,{TEXT}\n3,{TEXT}\n",
    ],
)
def test_only_the_header_row_is_dropped(write, content):
    documents = Corpus(write("a.csv", content), Columns(), SILENT)
    assert [document.text for document in documents] == [TEXT] * 3
