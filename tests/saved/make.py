"""Saves an example of the current formats. Run it once when a format version changes.

Usage, from the tests directory: python -m saved.make
"""

import contextlib
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from planted_teacher import RELATIONS, PlantedTeacher
from world import make_encoder, make_world, write_facts, write_texts

import relmine
from relmine.annotation import store
from relmine.models import directory
from relmine.storage import run_directory
from relmine.weak_supervision import vote_store
from relmine.weak_supervision.teachers import selection

CURRENT = (
    f"run-{run_directory.RUN_FORMAT.version}-model-{directory.FORMAT.version}"
    f"-votes-{vote_store.FORMAT.version}-review-{store.VERSION}"
)
RULES = {"birth": {"relation": "born_in", "phrases": ["was born in"]}}


def main():
    target = Path(__file__).resolve().parent
    target /= CURRENT
    facts, sentences = make_world(people=60, noise_pairs=60)
    kb_facts = [fact for index, fact in enumerate(facts) if index < 10 or index % 3]
    with tempfile.TemporaryDirectory() as temp_directory, contextlib.chdir(temp_directory):
        kb, text = write_facts("kb.csv", kb_facts), write_texts("text.jsonl", sentences)
        relmine.align(kb=kb, text=text, out="run")
        with mock.patch.object(selection, "LocalTeacher", return_value=PlantedTeacher()):
            settings = relmine.Settings(rules=RULES, relations=RELATIONS)
            relmine.label("run", zero_shot="planted", settings=settings)
        relmine.train("run", encoder=make_encoder("tiny", hidden=16))
        person = facts[0][0]
        new = [f"{person} works in {facts[index][2]}." for index in (3, 5, 7)]
        Path("run/new.txt").write_text(" ".join(sentences[:12] + new))
        relmine.extract("run/model", text="run/new.txt", out="run/facts.jsonl")
        relmine.review("run", facts="run/facts.jsonl", sheet="sheet.csv")
        rows = Path("sheet.csv").read_text("utf-8").splitlines(keepends=True)
        Path("sheet.csv").write_text(f"{rows[0]}yes{rows[1]}no{rows[2]}", "utf-8")
        relmine.review("run", verdicts="sheet.csv")
        relmine.extract("run/model", text="run/new.txt", out="run/facts.jsonl")
        relmine.evaluate("run")
        ignore = shutil.ignore_patterns(".*", "*.html", "*.png", "precision-recall.csv")
        shutil.copytree("run", target, ignore=ignore)


if __name__ == "__main__":
    main()
