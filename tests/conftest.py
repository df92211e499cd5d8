import os
import select
import shutil
import socket
import uuid
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from planted_teacher import FACTS, install_teacher, write_inputs
from world import make_encoder, make_world, write_facts, write_texts

import relmine
from relmine.data import registry
from relmine.data.progress import SILENT
from relmine.execution.database import open_temp_database
from relmine.kb.load import load_kb
from relmine.storage.settings_file import load_settings

# No test, and no subprocess of one, downloads the default recogniser or teacher unless it removes
# these.
os.environ["RELMINE_NER"] = os.environ["RELMINE_ZERO_SHOT"] = "none"


def pytest_addoption(parser):
    parser.addoption("--fuzz", type=int, default=150, help="damaged files for each reader")


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the other workers are busy while it runs."""
    items.sort(key=lambda item: item.name != "test_demo_runs_with_the_default_encoder")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not (torch.cuda.is_available() or torch.backends.mps.is_available()):
            pytest.skip("torch finds no CUDA or MPS device")


class RecordingProgress(relmine.Progress):
    def __init__(self):
        self.notes, self.funnels, self.details = [], {}, []

    def advance(self, task, done, detail=""):
        self.details.append(detail)

    def funnel(self, stage, counts):
        self.funnels[stage] = dict(counts)

    def note(self, message):
        self.notes.append(message)


@pytest.fixture
def progress():
    return RecordingProgress()


@pytest.fixture
def write(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def unvisited_url():
    """The address of a server of the test's own. The test fails if anything connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/"
        assert select.select([server], [], [], 0)[0] == []


@pytest.fixture
def read_kb():
    """Return a function that loads a KB, and returns its facts, names and types by entity id."""

    def read(sources, settings=None, lang="en", strict=False):
        with open_temp_database() as db:
            kb = load_kb(db, sources, load_settings(settings), lang, strict, SILENT)
            entities = kb.tables.entities
            facts = db.execute(f"""
                SELECT h.id, relation, t.id FROM {kb.tables.facts}
                JOIN {entities} h ON h.entity = head JOIN {entities} t ON t.entity = tail
            """).fetchall()
            rows = db.execute(
                f"SELECT id, n.name FROM {kb.tables.names} n JOIN {entities} USING (entity)"
            )
            names = {}
            for entity, name in rows.fetchall():
                names.setdefault(entity, set()).add(name)
            types = db.execute(
                f"SELECT id, type FROM {kb.tables.types} JOIN {entities} USING (entity)"
            ).fetchall()
        return SimpleNamespace(
            facts=set(facts),
            names=names,
            types=set(types),
            find_relation=kb.find_relation,
            **vars(kb),
        )

    return read


@pytest.fixture
def align(tmp_path):
    """Return a function that aligns the rows of a CSV file with texts."""

    def align(facts, texts, out="run", **options):
        kb = write_facts(tmp_path / "kb.csv", facts)
        text = write_texts(tmp_path / "text.jsonl", texts)
        return relmine.align(kb=kb, text=text, out=tmp_path / out, **options)

    return align


@pytest.fixture(scope="session")
def data():
    if not (directory := os.environ.get("RELMINE_DATA")):
        pytest.skip("RELMINE_DATA does not name the directory of real data")
    return Path(directory)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, encoder):
    """A run on the synthetic data, trained and evaluated. Tests must not modify it."""
    directory = tmp_path_factory.mktemp("trained")
    facts, sentences = make_world()
    kb, text = (
        write_facts(directory / "kb.csv", facts),
        write_texts(directory / "t.jsonl", sentences),
    )
    settings = relmine.Settings(
        relations={"born_in": {"single_valued": True}, "works_in": {}},
    )
    result = relmine.run(
        kb=kb, text=text, out=directory / "run", encoder=encoder, settings=settings
    )
    return SimpleNamespace(
        run=relmine.Run(directory / "run"), result=result, facts=facts, kb=kb, text=text
    )


@pytest.fixture
def copied(trained, tmp_path):
    """A copy of the trained run, which a test may modify."""
    return relmine.Run(shutil.copytree(trained.run.path, tmp_path / "copied"))


@pytest.fixture(scope="session")
def extractor(trained):
    return relmine.Extractor.load(trained.run.model)


@pytest.fixture
def names(trained):
    """A person, the town of their birth, and a town that they have no fact with."""
    (person, _, home), (_, _, work) = trained.facts[:2]
    return person, home, next(town for _, _, town in trained.facts if town not in (home, work))


@pytest.fixture
def planted_teacher(monkeypatch):
    return install_teacher(monkeypatch)


@pytest.fixture
def few_rounds(monkeypatch):
    """Make `label` quicker, for a test that does not depend on the selection of questions."""
    monkeypatch.setattr("relmine.weak_supervision.active_learning.questioning._ROUND_COUNT", 2)


@pytest.fixture(scope="session")
def copy_aligned_run(tmp_path_factory):
    """Return a function that copies a run for `planted_teacher`. Its KB has every `step`th fact."""

    @cache
    def align_facts(step):
        inputs = write_inputs(tmp_path_factory.mktemp("planted"), FACTS[::step] if step else ())
        return relmine.align(**inputs, workers=1)

    def copy_run(step=None):
        directory = tmp_path_factory.mktemp("copy") / "run"
        return relmine.Run(shutil.copytree(align_facts(step), directory))

    return copy_run


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Return a function that installs a module with one entry point, for this test only."""

    def install(group, name, attribute, source):
        directory, module = tmp_path / "site-packages", f"plugin_{uuid.uuid4().hex}"
        (metadata := directory / f"{module}-1.0.dist-info").mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[{group}]\n{name} = {module}:{attribute}\n")
        (directory / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(directory)
        registry._find_entry_points.cache_clear()
        return directory

    yield install
    registry._find_entry_points.cache_clear()


@pytest.fixture(autouse=True)
def restore_registrations():
    """A plug-in that one test registers does not reach the next."""
    registrations = registry.get_registrations()
    yield
    registry.restore_registrations(registrations)
