"""Small runs whose model has planted answers of a teacher."""

import json

import numpy as np
from world import CUES, make_world, write_texts

import relmine
from relmine.data.held_out_answers import HeldOutAnswers

MARKUP = "<script>[red]</script>"
# The relation, score, answer and weight of a question, and the number of its copies.
_QUESTIONS = [
    (0, 1.0, True, 1, 12),
    (0, 0.97, False, 2, 2),
    (0, 0.0, True, 4, 3),
    (0, 0.0, False, 30, 20),
    (1, 1.0, True, 1, 4),
]


def update_description(run, **values):
    path = run.model / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def add_answers(run):
    *columns, counts = zip(*_QUESTIONS, strict=True)
    descriptions = [["{head} was born in {tail}.", "{head} {tail} " + MARKUP], []]
    arrays = (np.repeat(column, counts) for column in columns)
    answers = HeldOutAnswers("acme/teacher" + MARKUP, descriptions, *arrays)
    update_description(run, held_out_answers=answers.to_dict())


def train_run_without_facts(directory):
    """Rules label the run, which is quicker than a teacher."""
    facts, sentences = make_world(people=30, noise_pairs=30)
    names_path = directory / "names.txt"
    names_path.write_text("\n".join(sorted({name for fact in facts for name in fact[::2]})))
    text_path = write_texts(directory / "text.jsonl", sentences)
    relations = {"born_in": {"description": "{head} {tail} " + MARKUP}, "works_in": {}}
    settings = relmine.Settings(relations=relations)
    run = relmine.align(names=names_path, text=text_path, settings=settings, out=directory / "run")
    rules = {
        relation: {"relation": relation, "phrases": [cue.format("{head}", "{tail}")]}
        for relation, cue in CUES.items()
    }
    relmine.label(run, settings=relmine.Settings(rules=rules))
    relmine.train(run, model="mintz", name="student")
    add_answers(run)
    return run
