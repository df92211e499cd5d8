import os
import shutil
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc

from relmine import Extractor, RelmineError


def test_saved_pipeline_includes_model_and_batches_documents(trained, names, tmp_path, monkeypatch):
    model = shutil.copytree(trained.run.model, tmp_path / "model")
    nlp = spacy.blank("en")
    nlp.add_pipe("relmine", config={"model": str(model)})
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(model)
    nlp = spacy.load(tmp_path / "pipeline")

    calls, extract_each = [], Extractor.extract_each
    monkeypatch.setattr(
        Extractor, "extract_each", lambda *args: calls.append(args) or extract_each(*args)
    )
    text = f"{names[0]} was born in {names[1]}."
    first, empty, last = nlp.pipe([text, "", "Then. " + text])
    assert (len(calls), empty._.relations) == (1, [])
    (fact,) = last._.relations
    evidence = fact.evidence[0]
    assert last.char_span(*(evidence.start + offset for offset in evidence.tail)).text == names[1]
    assert Doc(nlp.vocab).from_bytes(first.to_bytes())._.relations == first._.relations != []


def test_component_uses_entities_of_earlier_components(trained, names):
    nlp = spacy.blank("en")
    patterns = [("zezeze", "someone"), (names[1], names[1])]
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": "X", "pattern": text, "id": key} for text, key in patterns]
    )
    nlp.add_pipe("relmine", config={"model": str(trained.run.model)})
    (fact,) = nlp(f"zezeze works in {names[1]}.")._.relations
    assert (fact.head.name, fact.tail.id) == ("zezeze", names[1])


def test_pipeline_saved_without_device_key_loads(trained, names, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("relmine", config={"model": str(trained.run.model)})
    nlp.to_disk(tmp_path)
    config = spacy.util.load_config(tmp_path / "config.cfg")
    del config["components"]["relmine"]["device"]
    config.to_disk(tmp_path / "config.cfg")
    text = f"{names[0]} was born in {names[1]}."
    assert spacy.load(tmp_path)(text)._.relations == nlp(text)._.relations != []


def test_component_passes_device_to_extractor(trained):
    nlp = spacy.blank("en")
    nlp.add_pipe("relmine", config={"model": str(trained.run.model), "device": "cuda:99"})
    with pytest.raises(RelmineError, match="cuda:99 is not available"):
        nlp("Text.")


def test_component_without_model_raises():
    nlp = spacy.blank("en")
    nlp.add_pipe("relmine")
    with pytest.raises(RelmineError, match="has no model"):
        nlp("Text.")


MULTIPROCESS_SCRIPT = """
import multiprocessing, sys
import spacy

if __name__ == "__main__":
    start_method, model, text = sys.argv[1:]
    multiprocessing.set_start_method(start_method)
    nlp = spacy.blank("en")
    nlp.add_pipe("relmine", config={"model": model})
    expected = nlp(text)._.relations  # This starts the parent's thread pools.
    docs = nlp.pipe([text] * 4, n_process=2, batch_size=1)
    print(len(expected), sum(doc._.relations == expected for doc in docs))
"""


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_component_runs_in_several_processes(trained, names, write, start_method):
    arguments = [start_method, trained.run.model, f"{names[0]} was born in {names[1]}."]
    command = [sys.executable, write("script.py", MULTIPROCESS_SCRIPT), *arguments]
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output(command, env=environment, text=True, timeout=300) == "1 4\n"
