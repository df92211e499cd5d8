import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import spacy
from spacy.tokens import DocBin, Span

from relmine import Mention, RelmineError
from relmine.corpus.corpus import Corpus
from relmine.corpus.readers import plain
from relmine.data.progress import SILENT
from relmine.data.settings.inputs import Columns

TEXT = "Norva bought Telk, a maker of looms, last year."


def read_corpus(path, progress=SILENT, **columns):
    return list(Corpus(path, Columns(**columns), progress))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TEXT),
        ("a.jsonl", "\n" + json.dumps({"Text": TEXT}) + "\n\n"),
        ("a.json", json.dumps([{"text": TEXT}], indent=2)),
        ("wiki_00", f'<doc id="1" title="Norva">\n{TEXT}\n</doc>\n'),
        ("a.csv", f'News export\n\nID,Body\n1,"{TEXT}"\n,\n'),
        ("a.csv", f"id;TEXT\r\n1;{TEXT}\r\n"),
        ("a.csv", f"http://x/1\t{TEXT}\n"),
        (
            "a.md",
            "---\ndate: 1\n---\n**Norva** bought [Telk](http://x), a maker of\nlooms, last year.",
        ),
        (
            "a.html",
            "<html><head><title>T</title><style>p {}</style></head><nav>Home</nav><p><b>Norva</b> "
            "bought\n Telk&#44; a maker of looms, last year.</p><script>x()</script></html>",
        ),
    ],
)
def test_each_format_yields_the_text(write, name, content):
    assert [document.text.strip() for document in read_corpus(write(name, content))] == [TEXT]


def test_ids_and_titles_are_read(write, tmp_path):
    pq.write_table(pa.table({"key": [7], "prose": [TEXT], "title": ["T"]}), tmp_path / "a.parquet")
    assert read_corpus(tmp_path / "a.parquet", text="prose", id="key")[0][:3] == ("7", TEXT, "T")
    (wiki,) = read_corpus(write("w", '<doc id="1" title="The "A" &amp; B">\nx\n</doc>'))
    assert (wiki.id, wiki.title) == ("1", 'The "A" & B')


def test_long_file_is_split_into_chunks_with_exact_offsets(write, monkeypatch):
    monkeypatch.setattr(plain, "_CHUNK_LENGTH", 200)
    text = (TEXT + "\r\n") * 50
    chunks = read_corpus(write("a.txt", text))
    assert len(chunks) > 5
    assert "".join(chunk.text for chunk in chunks) == text
    assert all(text.startswith(chunk.text, chunk.offset) for chunk in chunks)


def test_pubtator_provides_mentions(write):
    lines = ["1|t|Aspirin works.", "1|a|No pain.", "1\t0\t7\tAspirin\tChemical\tD1"]
    lines += ["1\t18\t22\tpain\tDisease\t-1", "1\tCID\tD1\tD2", "", "2|t|Next."]
    first, second = read_corpus(write("a.txt", "\n".join(lines)))
    assert [
        (first.text[mention.start : mention.end], mention.id) for mention in first.mentions
    ] == [
        ("Aspirin", "D1"),
        ("pain", None),
    ]
    assert (second.id, second.mentions) == ("2", None)


def test_docred_provides_mentions_and_sentences(write):
    record = {
        "title": "T",
        "sents": [["Ada", "Voss", "sings", "."], ["She", "was", "born", "in", "1950", "."]],
        "vertexSet": [
            [{"sent_id": 0, "pos": [0, 2]}, {"sent_id": 1, "pos": [0, 1]}],
            [{"sent_id": 1, "pos": [4, 5], "type": "TIME"}],
        ],
    }
    (document,) = read_corpus(write("a.json", json.dumps([record])))
    assert document.mentions == (Mention(0, 8, "T#0"), Mention(17, 20, "T#0"))
    assert document.sentences == (0, 17)


def test_docbin_provides_entity_mentions(tmp_path):
    doc = spacy.blank("en")(TEXT)
    doc.ents = [Span(doc, 0, 1, "ORG", kb_id="Q1"), Span(doc, 9, 11, "DATE")]
    DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    (document,) = read_corpus(tmp_path / "a.spacy")
    assert (document.text, document.mentions) == (TEXT, (Mention(0, 5, "Q1"),))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", "%PDF-1.4", "Convert them to text"),
        ("a.docx", "PK", "Convert them to text"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', r"a\.jsonl:2: not a line of JSON"),
        ("a.jsonl", '{"body": "a"}', r'a\.jsonl:1: no "text" string. The keys are: body'),
        ("wiki_00", '<doc id="1">\ntext', "wiki_00:1: this <doc> has no </doc>"),
        ("a.csv", "a,b\n1,2\n", 'no column is called "text"'),
        ("a.csv", "id,text\n1,Norva, the firm\n2,x\n", r"a\.csv:2: too many cells"),
        ("a.txt", "1|t|Short.\n1\t0\t70\tx\ty\tD1", r"a\.txt:2: offsets"),
        ("a.parquet", "text", "cannot be read as Parquet"),
        ("a.spacy", "text", "not a spaCy DocBin"),
    ],
)
def test_invalid_file_error_names_the_location(write, name, content, message):
    with pytest.raises(RelmineError, match=message):
        read_corpus(write(name, content))


def test_skipped_files_in_a_directory_are_counted(write, tmp_path, progress):
    write("a.txt", TEXT), write("b.pdf", "%PDF"), write("c.png", "x")
    assert len(read_corpus(tmp_path, progress)) == 1
    assert "Skipped 2 files" in progress.notes[0]


def test_wikiextractor_character_references_are_decoded(write):
    text = '&lt;a href="N%26V"&gt;N&amp;V&lt;/a&gt; has &lt;9 R&D&copy labs.'
    (document,) = read_corpus(write("wiki_00", f'<doc id="1" title="N&amp;V">\n{text}\n</doc>\n'))
    assert (document.text.strip(), document.title) == ("N&V has <9 R&D&copy labs.", "N&V")


def test_wikiextractor_json_is_decoded_and_other_json_is_not(write):
    record = {"id": "1", "title": "N&V", "text": "N&amp;V grew."}
    source = {"revid": "2", "url": "https://en.wikipedia.org/wiki?curid=1"}
    path = write("wiki_00", f"{json.dumps(record | source)}\n{json.dumps(record)}\n")
    assert [document.text for document in read_corpus(path)] == ["N&V grew.", "N&amp;V grew."]


def test_real_corpora_are_read(data):
    assert len(read_corpus(data / "bc5cdr" / "CDR_TestSet.PubTator.txt.gz")) == 500
    assert len(read_corpus(data / "re-docred")) == 500
    abstracts = read_corpus(data / "formats" / "sample-dbpedia-abstracts.csv")
    assert abstracts[0].id.endswith("Andorra")
    assert abstracts[0].text.startswith("Andorra (")
