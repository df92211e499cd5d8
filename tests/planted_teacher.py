"""A teacher that answers from the cues of the synthetic data, and runs to ask it about."""

import random
import re

import numpy as np
from world import CUES, NOISE, get_rows_with_ids, make_world, write_facts, write_texts

import relmine
from relmine.data.progress import SILENT
from relmine.weak_supervision.aggregation import build_training_set
from relmine.weak_supervision.teachers import selection
from relmine.weak_supervision.teachers.base import Teacher

# Few of the candidates are facts. Only every fifth fact has sentences that do not state it.
FACTS, _ALL_SENTENCES = make_world(people=80, noise_pairs=500)
_OMITTED_SENTENCES = {
    template.format(head, tail)
    for index, (head, _, tail) in enumerate(FACTS)
    for template in NOISE
    if index % 5
}
SENTENCES = [text for text in _ALL_SENTENCES if text not in _OMITTED_SENTENCES]
NAMES = sorted({name for fact in FACTS for name in fact[::2]})
DESCRIPTIONS = {relation: cue.format("{head}", "{tail}") for relation, cue in CUES.items()}
RELATIONS = {relation: {"description": text} for relation, text in DESCRIPTIONS.items()}
_PARAPHRASES = {
    r"(\w+) is born in (\w+)\.": r"\1 was born in \2.",
    r"(\w+) is the birthplace of (\w+)\.": r"\2 was born in \1.",
    r"The birthplace of (\w+) is (\w+)\.": r"\1 was born in \2.",
}


def is_entailed(text, claim):
    def normalize(sentence):
        for pattern, replacement in _PARAPHRASES.items():
            sentence = re.sub(pattern, replacement, sentence)
        return sentence

    return normalize(claim) in normalize(text)


def draw_noise(question):
    """Return a standard normal value that depends only on `question`."""
    return random.Random(question.text + question.claim).gauss()


def answer_correctly(question):
    return (5 if is_entailed(question.text, question.claim) else -5) + draw_noise(question)


class PlantedTeacher(Teacher):
    """`answer` maps a question to its log-odds. `questions` has each one that was answered."""

    name = identity = "planted"

    def __init__(self):
        self.answer, self.questions = answer_correctly, []

    def iterate_answers(self, questions):
        for start in range(0, len(questions), 50):
            batch = questions[start : start + 50]
            log_odds = np.array([*map(self.answer, batch)], np.float32)
            self.questions += batch
            yield start + np.arange(len(batch)), log_odds


def install_teacher(monkeypatch):
    """Return a teacher that replaces the default one and any other local model."""
    teacher = PlantedTeacher()
    monkeypatch.delenv("RELMINE_ZERO_SHOT")
    monkeypatch.setattr(selection, "LocalTeacher", lambda *_: teacher)
    return teacher


def write_inputs(directory, facts=(), sentences=SENTENCES):
    """Return the arguments of `align`. With no `facts`, the relations have descriptions."""
    (names_path := directory / "names.txt").write_text("\n".join(NAMES))
    inputs = {"text": write_texts(directory / "text.jsonl", sentences), "out": directory / "run"}
    if not facts:
        return inputs | {"names": names_path, "settings": relmine.Settings(relations=RELATIONS)}
    name_rows = [(name, "name", name) for name in NAMES]
    return inputs | {"kb": write_facts(directory / "kb.csv", [*facts, *name_rows])}


def load_training_facts(run):
    return list_facts(run, build_training_set(run, SILENT))


def list_facts(run, training_set):
    """Return the positive labels of the run's own bags."""
    bags = [bag for bag in get_rows_with_ids(run, "bags") if bag["split"] == "train"]
    rows = zip(bags, training_set.bags.labels.to_pylist(), strict=False)
    return {(bag["head"], relation, bag["tail"]) for bag, labels in rows for relation in labels}


def select_split(run, facts, *splits):
    bags = get_rows_with_ids(run, "bags")
    pairs = {(bag["head"], bag["tail"]) for bag in bags if bag["split"] in splits}
    return {fact for fact in facts if fact[::2] in pairs}


def extract_facts(run, sentences=SENTENCES):
    facts = relmine.Extractor.load(run.model).extract(sentences)
    return {(fact.head.name, fact.relation, fact.tail.name) for fact in facts}


def compute_f1(predicted, expected):
    return 2 * len(set(predicted) & set(expected)) / (len(predicted) + len(expected))
