"""Synthetic facts and text with planted cues, and a tiny encoder that can learn them."""

import csv
import json
import random
import string
from pathlib import Path

CUES = {"born_in": "{} was born in {}.", "works_in": "{} works in {}."}
NOISE = ["{} once visited {}.", "{} wrote about {}.", "{} has never seen {}."]
_SYLLABLES = ["ka", "lo", "mi", "nu", "pe", "ra", "si", "tu", "vo", "ze"]
_WORDS = "was born in works once visited wrote about has never seen and then"


def generate_names(count, rng):
    codes = rng.sample(range(1000), count)
    return ["".join(_SYLLABLES[int(digit)] for digit in f"{code:03}").title() for code in codes]


def make_world(people=120, noise_pairs=240, seed=0):
    """Return facts and sentences. One sentence states each fact; others only mention its pair."""
    rng = random.Random(seed)
    names = generate_names(people + 40, rng)
    persons, towns = names[:people], names[people:]
    facts, sentences = [], []
    for person in persons:
        for relation, town in zip(CUES, rng.sample(towns, 2), strict=True):
            facts.append((person, relation, town))
            bag = [CUES[relation], *rng.sample(NOISE, rng.randrange(3))]
            sentences += [template.format(person, town) for template in bag]
    for _ in range(noise_pairs):
        sentences.append(rng.choice(NOISE).format(rng.choice(persons), rng.choice(towns)))
    rng.shuffle(sentences)
    return facts, sentences


def write_facts(path, facts):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(facts)
    return path


def write_texts(path, texts):
    records = ({"text": text} if isinstance(text, str) else text for text in texts)
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path


def make_encoder(directory, kind="bert", hidden=32):
    import torch
    import transformers

    pieces = [*_SYLLABLES, *string.ascii_lowercase]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", *_WORDS.split(), *pieces]
    words += [f"##{piece}" for piece in pieces]
    transformers.BertTokenizer({word: i for i, word in enumerate(words)}).save_pretrained(directory)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(words),
        hidden_size=hidden,
        intermediate_size=2 * hidden,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=140,
        pad_token_id=0,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return directory


def get_rows_with_ids(run, table):
    """Return a run's table, with entity ids in place of keys."""
    ids = run.table("entities")["id"].to_pylist()
    rows = run.table(table).to_pylist()
    return [row | {"head": ids[row["head"]], "tail": ids[row["tail"]]} for row in rows]


def generate_facts(count, model="m", relations=("born_in", "works_in")):
    """Yield facts with evenly spaced scores, whose heads are H0, H1 and so on."""
    from relmine import Entity, Evidence, Fact

    for index in range(count):
        head, tail, relation = f"H{index}", f"T{index}", relations[index % len(relations)]
        text, score = f"{head} met {tail}.", (index + 0.5) / count
        spans = (0, len(head)), (len(head) + 5, len(text) - 1)
        evidence = (Evidence("doc", text, 0, *spans, score),)
        pair = Entity(None, head), Entity(None, tail)
        yield Fact(pair[0], relation, relation, pair[1], score, "new", evidence, model=model)


def write_jsonl(path, facts):
    Path(path).write_text("".join(json.dumps(fact.as_dict()) + "\n" for fact in facts), "utf-8")
    return path
