"""Cross-sentence windows, and annotated documents."""

import random

import pytest
from world import generate_names, get_rows_with_ids

import relmine
from relmine import RelmineError


def format_pubtator(document_id, drug, disease, distractor, has_relation=True):
    """Return a document whose `drug` and `disease` are in different sentences."""
    title, abstract = f"{drug} wrote about {distractor}.", f"And then {disease} was born."
    text = f"{title} {abstract}"
    lines = [f"{document_id}|t|{title}", f"{document_id}|a|{abstract}"]
    for name, entity_type in ((drug, "Chemical"), (disease, "Disease"), (distractor, "Disease")):
        start = text.index(name)
        lines.append(
            f"{document_id}\t{start}\t{start + len(name)}\t{name}\t{entity_type}\t{name.upper()}"
        )
    lines += [f"{document_id}\tCID\t{drug.upper()}\t{disease.upper()}"] * has_relation
    return "\n".join(lines) + "\n\n"


@pytest.mark.parametrize(("window", "pair_count"), [(1, 1), (2, 3), (3, 5)])
def test_window_pairs_mentions_of_nearby_sentences(align, window, pair_count):
    facts = [("Ada", "knows", "Ben"), ("Cy", "knows", "Di")]
    run = align(facts, ["Ada met Ben. Then came Cy. Later Di left."], window=window)
    bags, texts = get_rows_with_ids(run, "bags"), run.table("sentences")["text"].to_pylist()
    assert len(bags) == 2 * (pair_count + (window > 1))
    assert ("Then came Cy. Later Di left." in texts) == (window > 1)


def test_bag_is_typed_pair_within_one_document(write, tmp_path):
    train = write("train.txt", format_pubtator(1, "Kaka", "Lolo", "Mimi"))
    test = write(
        "test.txt",
        format_pubtator(2, "Kaka", "Lolo", "Mimi") + format_pubtator(3, "Kaka", "Mimi", "Lolo"),
    )
    run = relmine.import_bags(train=train, dev=test, test=test, out=tmp_path / "run")
    rows = [
        (bag["tail"], bag["labels"])
        for bag in get_rows_with_ids(run, "bags")
        if bag["split"] == "test"
    ]
    assert rows == [("LOLO", ["CID"]), ("MIMI", []), ("LOLO", []), ("MIMI", ["CID"])]
    assert (run.funnel["skipped_repeated_documents"], run.funnel["dev_bags"]) == (2, 0)
    with pytest.raises(RelmineError, match="files of one kind"):
        relmine.import_bags(train=train, test=write("r.txt", "a b A B r A B"), out=tmp_path / "x")


def test_cross_sentence_fact_is_learned_and_extracted(write, tmp_path, encoder):
    names = generate_names(390, random.Random(0))
    documents = [
        format_pubtator(document_id, *names[document_id::130]) for document_id in range(130)
    ]
    train, test = write("a.txt", "".join(documents[:100])), write("b.txt", "".join(documents[100:]))
    run = relmine.import_bags(train=train, test=test, out=tmp_path / "run")
    relmine.train(run, encoder=encoder)
    result = relmine.evaluate(run, predictions=tmp_path / "p.csv")
    assert (result.facts, result.bags, result.f1) == (30, 60, 1)
    assert (tmp_path / "p.csv").read_text().startswith("head,relation,tail,score,doc\n")
    facts = relmine.extract(
        run, text=write("c.txt", format_pubtator(9, "Kaka", "Lolo", "Mimi", False))
    )
    assert [(fact.head.name, fact.tail.name) for fact in facts] == [("Kaka", "Lolo")]
