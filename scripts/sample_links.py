"""Print a seeded sample of a run's links, to be labelled correct or incorrect.

Usage: python scripts/sample_links.py RUN [--size 200] [--seed 0]
"""

import argparse

import numpy as np

import relmine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rule", help="sample only the links of this rule")
    args = parser.parse_args()
    run = relmine.Run(args.run)
    mentions = run.table("mentions", [("rule", "=", args.rule)] if args.rule else None)
    sentences, entities = run.table("sentences"), run.table("entities")
    indices = np.random.default_rng(args.seed).choice(len(mentions), args.size, replace=False)
    for number, link in enumerate(mentions.take(indices).to_pylist(), 1):
        row = int(np.searchsorted(sentences["sentence"], link["sentence"]))
        text, start, stop = sentences["text"][row].as_py(), link["start"], link["stop"]
        name = entities["name"][link["entity"]].as_py()
        entity_id = entities["id"][link["entity"]].as_py().rpartition("/")[2]
        before, after = text[max(start - 45, 0) : start], text[stop : stop + 35]
        context = f"{before}[[{text[start:stop]}]]{after}"
        print(f"{number} {link['rule']} {name} ({entity_id}): {' '.join(context.split())}")


if __name__ == "__main__":
    main()
