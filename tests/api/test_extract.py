import json
import pickle
import shutil

import pytest
from world import CUES, NOISE, make_world

import relmine
from relmine import Document, Extractor, Mention, RelmineError
from relmine.models.directory import load_model


def test_status_is_known_new_or_conflict(extractor, names):
    person, birthplace, other_town = names
    texts = [
        CUES["born_in"].format(person, birthplace),
        *(cue.format(person, other_town) for cue in CUES.values()),
    ]
    assert {
        (fact.head.id, fact.relation, fact.tail.id, fact.status)
        for fact in extractor.extract(texts)
    } == {
        (person, "born_in", birthplace, "known"),
        (person, "born_in", other_town, "conflict"),
        (person, "works_in", other_town, "new"),
    }


def test_informative_sentence_is_the_only_evidence(trained, write, tmp_path, names):
    person, _, town = names
    sentences = [template.format(person, town) for template in [*NOISE, CUES["works_in"]]]
    text = "😀 First.\r\n\r\n" + " ".join(sentences)
    relmine.extract(trained.run.model, text=write("t.txt", text), out=tmp_path / "f.jsonl")
    (fact,) = map(json.loads, (tmp_path / "f.jsonl").read_text("utf-8").splitlines())
    assert fact["head"] == {"id": person, "name": person, "type": None}
    assert [evidence["text"] for evidence in fact["evidence"]] == sentences[-1:]
    for evidence in fact["evidence"]:
        assert text.startswith(evidence["text"], evidence["start"])
        assert evidence["text"][slice(*evidence["head"])] == person
        assert evidence["text"][slice(*evidence["tail"])] == town


def test_provided_mention_outside_the_kb_has_no_id(extractor, names):
    text = f"Zezeze works in {names[1]}."
    mentions = (Mention(0, 6), Mention(16, 22))
    (fact,) = extractor.extract([Document("d", text, mentions=mentions)])
    assert (fact.head, fact.tail.id) == (relmine.Entity(None, "Zezeze"), names[1])


def test_symmetric_fact_is_output_once(trained, tmp_path, names):
    model = shutil.copytree(trained.run.model, tmp_path / "model")
    description = json.loads((model / "model.json").read_text())
    for relation in description["relations"]:
        relation |= {"threshold": 0, "symmetric": relation["id"] == "works_in"}
    (model / "model.json").write_text(json.dumps(description))
    facts = Extractor.load(model).extract(f"{names[0]} and {names[1]}.")
    assert sorted(fact.relation for fact in facts) == ["born_in", "born_in", "works_in"]


def test_text_without_pairs_returns_no_facts(extractor, names):
    assert extractor.extract([]) == extractor.extract("") == extractor.extract(names[0]) == []


def test_moved_model_returns_the_same_facts(trained, extractor, tmp_path, names):
    moved = shutil.copytree(trained.run.model, tmp_path / "elsewhere")
    text = CUES["born_in"].format(*names)
    assert Extractor.load(moved).extract(text) == extractor.extract(text) != []
    assert {path.suffix for path in moved.rglob("*.*")} == {".json", ".safetensors"}
    assert str(trained.kb.parent.parent) not in (moved / "model.json").read_text()


@pytest.mark.parametrize(
    "name",
    [
        "weights.safetensors",
        "tokenizer.json",
        "gazetteer.json",
        "facts.json",
        "model.json",
        "tagger.safetensors",
        "arguments.json",
        "partner/weights.safetensors",
    ],
)
def test_truncated_model_file_raises(trained, tmp_path, name):
    model = shutil.copytree(trained.run.model, tmp_path / "model")
    (model / name).write_bytes((model / name).read_bytes()[:60])
    with pytest.raises(RelmineError, match="damaged"):
        Extractor.load(model)


def test_documents_from_python_are_validated(extractor, names):
    (fact,) = extractor.extract([Document(7, "\ud83d. " + CUES["born_in"].format(*names))])
    assert fact.evidence[0].doc == "7"
    with pytest.raises(RelmineError, match="Text 1 is None"):
        extractor.extract(["a", None])


def test_earlier_output_in_text_directory_is_not_read(trained, write, names):
    text_directory = write("news/a.txt", CUES["born_in"].format(*names)).parent
    for _ in range(2):
        assert (
            len(relmine.extract(trained.run, text=text_directory, out=text_directory / "f.jsonl"))
            == 1
        )


@pytest.mark.parametrize("name", ["t.jsonl", "kb.csv", "kb.ttl"])
def test_output_does_not_replace_user_file(trained, write, name):
    path = write(name, '{"text": "Mine."}')
    with pytest.raises(RelmineError, match="not a file of extracted facts"):
        relmine.extract(trained.run.model, documents="Text.", out=path)
    assert path.read_text() == '{"text": "Mine."}'


def get_triples(facts):
    return {(fact.head.name, fact.relation, fact.tail.name, fact.status) for fact in facts}


def test_name_outside_the_kb_is_found_unless_known_only(trained, extractor, names):
    text = f"Zezeze works in {names[1]}."
    (fact,) = extractor.extract(text)
    assert (fact.head, fact.tail.id) == (relmine.Entity(None, "Zezeze"), names[1])
    assert Extractor.load(trained.run, known_only=True).extract(text) == []


def test_tagging_and_scoring_share_one_encoder_pass(trained, names, monkeypatch):
    extractor, batches = Extractor.load(trained.run), []
    network = extractor._model.inference_network
    encode = network.encode
    monkeypatch.setattr(network, "encode", lambda batch: batches.append(batch) or encode(batch))
    assert len(extractor.extract(f"Zezeze works in {names[1]}.")) == len(batches) == 1


def test_second_extracted_value_conflicts_with_higher_scored_value(extractor, names):
    facts = extractor.extract([f"Zezeze was born in {town}." for town in names[1:]])
    assert [fact.status for fact in facts] == ["new", "conflict"]


@pytest.mark.parametrize("text", ["{} never works in {}.", "If {} works in {}.", "{} works in {}?"])
def test_denied_statement_is_counted_and_not_output(trained, tmp_path, names, text, progress):
    model = shutil.copytree(trained.run.model, tmp_path / "model")
    description = json.loads((model / "model.json").read_text())
    for relation in description["relations"]:
        relation["threshold"] = 1e-9
    (model / "model.json").write_text(json.dumps(description))
    assert Extractor.load(model).extract(text.format(*names), progress=progress) == []
    assert progress.funnels["extraction"]["denied_or_hedged_statements"] > 0


def test_facts_do_not_depend_on_shard_size_or_worker_count(trained, extractor, monkeypatch):
    _, sentences = make_world(people=30, noise_pairs=30)
    texts = [*sentences, *(f"And then {text}" for text in sentences), *sentences]
    expected = extractor.extract(texts)
    assert any(len(fact.evidence) == 2 for fact in expected)
    assert all(
        len({evidence.text for evidence in fact.evidence}) == len(fact.evidence)
        for fact in expected
    )
    scores = [fact.score for fact in expected]
    assert scores == sorted(scores, reverse=True)
    monkeypatch.setattr("relmine.extraction.pipeline._SHARD_CHARACTERS", 3000)
    monkeypatch.setattr("relmine.execution.sorting._BATCH_ROWS", 3)
    monkeypatch.setattr("relmine.execution.sorting._MAX_IN_MEMORY_BYTES", 2000)
    facts = list(Extractor.load(trained.run, workers=2).stream(iter(texts)))
    assert get_triples(facts) == get_triples(expected)
    assert sum(len(fact.evidence) for fact in facts) == sum(len(fact.evidence) for fact in expected)


@pytest.mark.parametrize("option", ["workers", "work"])
def test_loaded_extractor_ignores_retrained_model(copied, names, monkeypatch, tmp_path, option):
    monkeypatch.setattr("relmine.execution.shards._MIN_POOL_SHARDS", 1)
    extractor = Extractor.load(
        copied, **{option: {"workers": 2, "work": tmp_path / "work"}[option]}
    )
    text = CUES["born_in"].format(*names)
    expected = Extractor.load(copied, workers=1).extract(text)
    relmine.train(copied, model="mintz")
    assert extractor.extract(text) == expected != Extractor.load(copied, workers=1).extract(text)


def test_extract_each_separates_facts_by_text(extractor, names):
    text = CUES["born_in"].format(*names)
    first, empty, last = extractor.extract_each([text, "", text])
    assert (empty, get_triples(first)) == ([], get_triples(last))
    assert [fact.evidence[0].doc for fact in first + last] == ["0", "2"]


def test_extraction_scores_equal_evaluation_scores(trained, extractor):
    bags = trained.run.bags("test")
    scores = load_model(trained.run.model).score(bags).bags
    ids = trained.run.table("entities")["id"]
    actual = {
        (fact.head.id, fact.tail.id): fact.score
        for fact in extractor.extract(bags.sentences["text"].to_pylist())
        if fact.relation == "born_in"
    }
    expected = {
        (ids[head].as_py(), ids[tail].as_py()): score
        for head, tail, score in zip(bags.head, bags.tail, scores[:, 0], strict=True)
        if score >= trained.result.per_relation["born_in"].threshold
    }
    assert expected
    assert actual == pytest.approx(expected, abs=0.01)


def test_extractor_options_override_the_settings_file(trained, names, write):
    settings = write("settings.toml", "[extract]\nknown_only = true\n")
    text = f"Zezeze works in {names[1]}."
    assert Extractor.load(trained.run, settings=settings).extract(text) == []
    assert Extractor.load(trained.run, settings=settings, known_only=False).extract(text) != []
    with pytest.raises(RelmineError, match='Did you mean "known_only"'):
        Extractor.load(trained.run, knownonly=True)


def test_precision_argument_overrides_the_setting(trained, monkeypatch):
    extractor, precisions = Extractor.load(trained.run, precision=0.6), []
    model = extractor._model
    monkeypatch.setattr(
        model, "get_thresholds", lambda value: precisions.append(value) or model.thresholds
    )
    extractor.extract("Text.")
    extractor.extract("Text.", precision=0.7)
    assert precisions == [0.6, 0.7]


def test_unavailable_device_raises_and_writes_nothing(trained, tmp_path):
    with pytest.raises(RelmineError, match="cuda:99 is not available"):
        relmine.extract(trained.run, documents="Text.", out=tmp_path / "f.jsonl", device="cuda:99")
    assert list(tmp_path.iterdir()) == []


def test_workers_load_the_model_on_the_selected_device(trained, monkeypatch):
    extractor, devices = Extractor.load(trained.run, device="cpu"), []

    def record_device(directory, nlp, device):
        devices.append(device)
        return extractor._model

    def map_in_worker(load_scorer, shards, *args):
        return map(pickle.loads(pickle.dumps(load_scorer))(), shards)

    monkeypatch.setattr("relmine.extraction.shard_scorer.load_model", record_device)
    monkeypatch.setattr("relmine.extraction.pipeline.map_shards", map_in_worker)
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)
    extractor.extract("Text.")
    assert devices == ["cpu"]


def test_sidecar_records_model_and_settings(trained, extractor, names, tmp_path):
    out, text = tmp_path / "f.jsonl", CUES["born_in"].format(*names)
    sidecar = tmp_path / ".relmine-f.jsonl.sha256"
    settings = relmine.Settings(block_names=["Zezeze"])
    relmine.extract(trained.run, documents=text, out=out, settings=settings, known_only=True)
    checksum_line, metadata_line = sidecar.read_bytes().splitlines(keepends=True)
    metadata = json.loads(metadata_line)
    assert metadata["model"] == extractor.fingerprint
    saved = relmine.Settings.model_validate(metadata["settings"])
    assert (saved.block_names, saved.extract.known_only) == (["Zezeze"], True)
    assert "work" not in metadata["settings"]["extract"]

    sidecar.write_bytes(checksum_line)  # Release 0.2 wrote only this line.
    relmine.extract(trained.run, documents=text, out=out)
    assert '"known_only": false' in sidecar.read_text()
