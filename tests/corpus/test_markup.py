"""HTML, Markdown and XML input."""

import base64
import gzip
import random
import textwrap

import pytest

from relmine import RelmineError
from relmine.corpus.corpus import Corpus
from relmine.data.progress import SILENT
from relmine.data.settings.inputs import Columns

SENTENCE = "Norva bought Telk."
BASE64 = base64.b64encode(random.Random(0).randbytes(3001)).decode()
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
PUBMED = f"<PubmedArticleSet>\n<AbstractText>{SENTENCE}</AbstractText>\n</PubmedArticleSet>"
JATS = f"<article><front><aff>Orlix, Oslo</aff></front><body><p>{SENTENCE}</p></body></article>"
NOTES = f"<notes>\n<note>{SENTENCE}</note>\n</notes>"


def read_texts(path, progress=SILENT):
    return [document.text for document in Corpus(path, Columns(), progress)]


@pytest.mark.parametrize(
    "markup",
    [
        "<p hidden>Orlix</p>",
        "<p hidden>Orlix",
        '<div style="color: red; DISPLAY : none"><div>Orlix</div>Quenby</div>',
        '<span style="visibility:hidden">Orlix</span>',
        "<style>/* x */ p{display:block} .a, #b {display:none}</style><p class=a>X<p id=b>Y</p>",
        '<style>.a{display:none!important}</style><p class=a style="display:block">Orlix</p>',
        "<ix:header><ix:hidden><ix:nonNumeric>Orlix</ix:nonNumeric></ix:hidden></ix:header>",
        "<dialog>Orlix</dialog><iframe>Orlix</iframe><video>Orlix</video><!-- Orlix -->",
        "<img hidden><input hidden><br hidden>",
        "<pre><code>orlix = Quenby()</code></pre>",
        f'<img src="data:image/png;base64,{BASE64}">',
    ],
)
def test_hidden_html_is_not_read(write, markup):
    assert read_texts(write("a.html", f"{markup}<p>{SENTENCE}</p>")) == [SENTENCE]


@pytest.mark.parametrize(
    "markup",
    [
        '<p aria-hidden="true" data-hidden>Norva bought Telk.</p>',
        "<p>Norva <ix:nonNumeric>bought</ix:nonNumeric> <my-link>Telk</my-link>.</p>",
        "<p>Norva <span hidden>never </span>bought Telk.</p>",
        "<style>@media print{.a{display:none}} p:bad(,{display:none}</style><p class=a>" + SENTENCE,
        "<style>.a.b{display:block} .a{display:none}</style><p class='a b'>" + SENTENCE,
        "<style>body{display:none}</style><p>" + SENTENCE,
        f'{DECLARATION}<html><head><title/></head><body><div hidden="hidden"/><p>{SENTENCE}</p>',
        "<pre>Norva   bought\n<b>Telk</b>.</pre>",
        "<pre><code>Norva bought Telk.</code></pre>",
    ],
)
def test_visible_html_is_read(write, markup):
    assert read_texts(write("a.html", markup)) == [SENTENCE]


def test_preformatted_text_keeps_headings_and_paragraphs_separate(write):
    markup = "<pre>A talk with Ben Ito\nThe firm was founded by\nAda Voss.\n\nOslo</pre>"
    expected = "A talk with Ben Ito\nThe firm was founded by Ada Voss.\nOslo"
    assert read_texts(write("a.html", markup)) == [expected]


def test_title_is_first_visible_heading(write):
    path = write("a.html", "<title>Site</title><h1 hidden>Orlix</h1><h1>Ada <i>Voss</i></h1>")
    assert [document.title for document in Corpus(path, Columns(), SILENT)] == ["Ada Voss"]


def test_deeply_nested_html_is_refused(write):
    with pytest.raises(RelmineError, match="nested more than 5,000 deep"):
        read_texts(write("a.html", "<div>" * 200_000))


def test_html_is_decoded_with_declared_encoding(write):
    markup = '<meta charset="windows-1250"><p>Norva is in Łódź.</p>'.encode("cp1250")
    assert read_texts(write("a.html", markup)) == ["Norva is in Łódź."]


@pytest.mark.parametrize(
    "image",
    [
        f"![](data:image/png;base64,{BASE64})",
        f"![](data:image/svg+xml;base64,{BASE64})",
        f"![](data:image/png;base64,{textwrap.fill(BASE64, 76)})",
        f"![][image1]\n\n[image1]: <data:image/bmp;base64,{BASE64}>",
    ],
)
def test_base64_image_in_markdown_is_not_read(write, image):
    assert read_texts(write("a.md", f"{SENTENCE}\n\n{image}\n")) == [f"{SENTENCE}\n\ufffc"]


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a.xml", DECLARATION + PUBMED, "PubMed XML"),
        ("a.xml.gz", gzip.compress(PUBMED.encode()), "PubMed XML"),
        ("a.txt", PUBMED, "PubMed XML"),
        ("a.nxml", JATS, "JATS XML"),
        ("a", f"<!-- export -->\n{JATS}", "JATS XML"),
        ("a.html", DECLARATION + JATS, "JATS XML"),
        ("a.xml", "<collection><source>PubMed</source></collection>", "BioC XML"),
        ("a.xml", NOTES, "XML"),
        ("a.txt", NOTES, "XML"),
        ("a.txt", (DECLARATION + NOTES).encode("utf-16"), "XML"),
    ],
)
def test_xml_is_refused_by_format_name(write, tmp_path, name, content, format_name):
    for path in write(name, content), tmp_path:
        with pytest.raises(RelmineError, match=f"{name}: this file is {format_name},"):
            read_texts(path)


def test_directory_skips_generic_xml_and_refuses_articles(write, tmp_path, progress):
    write("a.txt", SENTENCE), write("sitemap.xml", NOTES)
    assert read_texts(tmp_path, progress) == [SENTENCE]
    assert "sitemap.xml" in progress.notes[0]
    write("b.xml", PUBMED)
    with pytest.raises(RelmineError, match="PubMed XML"):
        read_texts(tmp_path)


@pytest.mark.parametrize("text", ["<unk> bought <unk>.", "<s> Norva grew. </s>", "<3 Norva"])
def test_plain_text_can_start_with_angle_bracket(write, text):
    assert read_texts(write("a.txt", text)) == [text]
