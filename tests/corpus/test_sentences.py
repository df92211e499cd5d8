"""Sentence boundaries. In the test data, `|` marks each expected boundary."""

import base64
import random
import textwrap

import pytest

from relmine import Document
from relmine.corpus.sentences import flatten_text, split_sentence_starts

BASE64 = base64.b64encode(random.Random(0).randbytes(3001)).decode()
PARAGRAPH = (
    "The firm that Ada Voss and Ben Ito founded in Lyon in 1984 became Norva Pump Works after its "
    "merger with Telk Valve Holdings. |Mira Tolvan, Jon Arkwell and Dr. Cy Lam joined the board of "
    "The Quenby Trust in June 1990, and Orlix Marine Engineering bought a third of Norva."
)


def split_sentences(text, lang="en"):
    flat_text = flatten_text(Document("d", text))
    assert len(flat_text) == len(text)
    starts = split_sentence_starts(flat_text, lang)
    return [text[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]


def assert_boundaries(marked, lang="en"):
    expected = [sentence.strip() for sentence in marked.split("|")]
    assert split_sentences(marked.replace("|", ""), lang) == expected


@pytest.mark.parametrize(
    "marked",
    [
        "She served in World War I. |Norva was founded later.",
        "The diet lacks vitamin D. |Cy Lam disagreed.",
        "It has vitamins A, C and E. |Cy Lam sells it.",
        "They chose Plan B. |Norva's board resigned.",
        "Ada Voss married Charles V. |Ben Ito stayed in Lyon.",
        "The rats received verapamil A. |Norva funded the study.",
        "Ada Voss admired Malcolm X. |Ben Ito did not.",
        "Ada Voss moved to the U.S. |Ben Ito stayed in Lyon.",
        "Ada Voss lives in Washington, D.C. |Ben Ito lives in Lyon.",
        "Ada Voss works for Norva Inc. |Telk was founded later.",
        "Ada Voss works for Norva, Inc. |The firm grew.",
        "Ada Voss wrote it in C. |Ben Ito founded Telk.",
        "Ada Voss lives on Main St. |Ben Ito lives on Elm Dr. |Cy Lam left.",
        "Norva sells pumps, valves, etc. |Telk sells looms.",
        "Ada Voss joined Norva S.A. |Telk was founded later.",
        "Ada Voss moved to the U.S.12 |Telk grew.[1]|Orlix closed.",
        "Ada Voss said no. |Telk grew.",
        "The test took 50 min. |Telk paid for it.",
        "It was kept at 37 °C. |Telk paid for it.",
        "The level fell. |p53 rose. |12 rats died.",
        "ada voss founded norva. |ben ito founded telk.",
        "Ada Voss left.|Telk grew.",
    ],
)
def test_period_after_letter_or_abbreviation_ends_sentence(marked):
    assert_boundaries(marked)


@pytest.mark.parametrize(
    "marks", ["12", "3,4", "3, 4", "5–7", "¹²", "[1]", "[2][3]", " [4, 5]", "[citation needed]"]
)
@pytest.mark.parametrize(
    "sentence", ["Ada Voss left.", "She left in 2004.", "Norva (Lyon) won 5%."]
)
def test_citation_marks_end_sentence(sentence, marks):
    assert_boundaries(f"{sentence}{marks} |Telk grew.")


@pytest.mark.parametrize(
    "marked",
    [
        "Jon Arkwell toured in the '90s. |Orlix was founded later. |The workers' union objected.",
        'Norva makes 12" pipe. |Telk makes 8" pipe.',
        "Ada Voss is 5'6\". |Ben Ito is 6'1\".",
        'She said: "Norva is in Lyon. |Telk is in Oslo." |Ben Ito agreed.',
        "“Ada Voss left. |Telk grew,” he said.",
        "'Ada Voss left. |Telk grew.' |Ben Ito agreed.",
        "Norva grew. |(Ada Voss left. |Telk shrank.) |Orlix closed.",
        "Norva grew (slowly. |Telk shrank.",
    ],
)
def test_quotation_marks_do_not_join_sentences(marked):
    assert_boundaries(marked)


@pytest.mark.parametrize(
    "text",
    [
        "Mira Tolvan, as Hode et al. [2011] showed, founded Quenby.",
        "Mira Tolvan, as Hode et al. (2011) showed, founded Quenby.",
        "Mira Tolvan, as Hode et al.12 showed, founded Quenby.",
        "Mira Tolvan ran the Mfg. & Eng. unit before she founded Quenby.",
        "Mira Tolvan ran the Agric. and Mech. dept. of Quenby.",
        "Ms. Tolvan met Lt.-Gen. Ito and Prof. J. R. Lam in St. Louis.",
        "The firm that was founded by John F. Arkwell is in Lyon.",
        "Norva said that J. Arkwell had left.",
        "Norva hired Ada I. Voss in June.",
        "Norva said the U.S. Navy was a client.",
        "Norva Inc. Chairman Ben Ito resigned.",
        "Norva Inc. (NYSE: NRV) bought Telk Co. Ltd. for approx. $3.5 million.",
        "Norva moved to No.12 Quenby Street, shown in Fig. 3 and on p. 4.",
        "Norva paid 3.5 Million for E. coli tests.",
        'Ada Voss wrote the song "Stop! Look Back" for Norva.',
        '"Who founded Norva?" asked Ada Voss.',
        "Ada Voss (born in Lyon. Died in Oslo) founded Norva.",
        'Jon "J.J." Arkwell founded Norva.',
        "Norva runs https://example.org/a.Telk and ada.Voss@example.org today.",
        "1. Ada Voss founded Norva.",
    ],
)
def test_sentence_is_not_split(text):
    assert split_sentences(text) == [text]


@pytest.mark.parametrize(
    "marked",
    [
        "An interview with Ben Ito\n|The firm Telk was founded in 2004.",
        "An interview with the engineer Ben Ito\n|Telk was founded in 2004.",
        "Ben Ito on the future of pumps\n|In 2004, Telk grew.",
        "Norva buys rival pump maker\n|Telk makes valves.",
        "Ben Ito Joins The Board Of Norva\n|Telk, a maker of valves, grew.",
        "An interview with Ben Ito\n|Pumps sell well at Telk.",
        "What Ben Ito is known for\n|The firm Telk was founded in 2004.",
        "Sign in\n|Telk was founded in 2004.",
        "Norva was sold to\nThe Quenby Trust.",
        "By Ada Voss\n|Telk was founded in 2004.",
        "A history of Norva\n|by Ada Voss\n|Telk was founded in 2004.",
        "Home\n|Norva\n|By Ada Voss, Oslo\n|3 min read\n|Telk grew in 2004.\n|Share\n|Ben Ito",
        "About Norva Inc.\n|Telk was founded in 2004 by Ben Ito.",
        "Author: Ada Voss\n|Subject: Norva\n|Telk grew.",
        "Norva\n|=====\n|Telk was founded by\nBen Ito.\n|Page 2",
        "Ada Voss left.\f|Telk\u2028|Orlix grew.",
        "aspirin\n|headache\n|fever",
        "Norva bought\nTelk in June for a sum that neither firm has disclosed.",
        "Ada Voss founded Norva with Ben\nIto in 2004.",
        "Norva hired Dr.\nAda Voss in June of the same year as its chief engineer.",
    ],
)
@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_heading_is_separate_and_wrapped_line_joins(marked, line_ending):
    assert_boundaries(marked.replace("\n", line_ending))


@pytest.mark.parametrize("width", range(40, 101, 4))
def test_wrapped_paragraph_joins_below_heading(width):
    paragraph = textwrap.fill(PARAGRAPH, width)
    assert_boundaries(f"A talk with Ben Ito\n|By Sela Brandt\n|{paragraph}\n|More from Oslo")


@pytest.mark.parametrize(
    ("lang", "marked"),
    [
        ("de", "Er sagte: „Norva wuchs. |Telk schrumpfte.“ |Dann ging er."),
        ("de", "„Wer gründete Norva?“, fragte Ada Voss."),
        ("de", "Er sagte: „Norva wuchs.“\n|Sie schrieb „Wer bin ich?“. |Dann ging sie."),
        ("de", "Ada Voss ging fort.12 |Telk wuchs."),
        ("de", "Ein Gespräch mit Ben Ito\n|Die Firma Telk wurde 2004 gegründet."),
        ("de", "Ada Voss arbeitet seit Jahren bei\nZedra in Bonn."),
        ("fr", "Il dit : « Norva grandit. |Telk ferme. » |L'usine reste."),
        ("pt", 'A Norva faz tubos de 12" em Lisboa. |A Telk faz tubos de 8" no Porto.'),
        ("zh", "他说：“诺瓦在里昂。|泰克在奥斯陆。”|然后他走了。"),
    ],
)
def test_non_english_sentence_boundaries(lang, marked):
    assert_boundaries(marked, lang)


def test_trailing_blank_lines_are_no_sentences():
    assert split_sentences("Norva grew." + "\n " * 200_000) == ["Norva grew."]


@pytest.mark.parametrize(
    "data", [f"data:image/png;base64,{BASE64}", BASE64, textwrap.fill(BASE64, 76)]
)
def test_base64_is_separate_from_prose(data):
    assert_boundaries(f"Norva bought Telk\n|{data}\n|Ada Voss left.")
    flat_text = flatten_text(Document("d", f"Norva bought Telk {data} in June."))
    assert flat_text.replace("\ufffc", "").split() == ["Norva", "bought", "Telk", "in", "June."]
