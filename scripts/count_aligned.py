"""Count the facts of a Wikipedia run that align with exact matching, and with the linker.

Exact matching takes the longest case-sensitive match, and omits ambiguous names.
Usage: python scripts/count_aligned.py RUN
"""

import sys
from bisect import bisect_right
from collections import Counter
from itertools import groupby, permutations

from measurement import get_data_directory, open_corpus

import relmine
from relmine.corpus.sentences import flatten_text, split_sentence_starts
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.matcher import Matcher, normalize_name


def main() -> None:
    run = relmine.Run(sys.argv[1])
    gazetteer = Gazetteer.load(run.tables)
    name_counts = Counter(gazetteer.names)
    names = zip(gazetteer.names, gazetteer.name_entities, strict=True)
    entities = {normalize_name(name): entity for name, entity in names if name_counts[name] == 1}
    matcher, cooccurring_pairs = Matcher(entities, {}), set()
    for document in open_corpus(get_data_directory() / "wikipedia"):
        text = flatten_text(document)
        starts = split_sentence_starts(text, "en")
        matches = [
            (bisect_right(starts, start), entity) for start, _, entity in matcher.find_matches(text)
        ]
        for _, sentence_matches in groupby(matches, lambda match: match[0]):
            cooccurring_pairs.update(permutations({entity for _, entity in sentence_matches}, 2))
    facts = run.table("facts", [("outcome", "!=", "implied")]).to_pylist()
    exact_count = sum((fact["head"], fact["tail"]) in cooccurring_pairs for fact in facts)
    print(f"{len(facts):,} facts: exact {exact_count:,}, linker {run.funnel['matched_facts']:,}")


if __name__ == "__main__":
    main()
