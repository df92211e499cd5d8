"""The part of a run's gazetteer that is saved with a model."""

import pyarrow.compute as pc

from relmine.distant.gazetteer import UNLEARNED_TABLE
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.redaction import redact_gazetteer
from relmine.storage.run_directory import Run


def build_model_gazetteer(run: Run) -> Gazetteer:
    """Return the run's gazetteer without the text's words or anything of an unlearned relation."""
    gazetteer, facts = (
        Gazetteer.load(run.tables),
        run.table("facts", [("outcome", "!=", "implied")]),
    )
    heads, tails = facts["head"], facts["tail"]
    learned_pairs = set(
        zip(
            pc.min_element_wise(heads, tails).to_pylist(),
            pc.max_element_wise(heads, tails).to_pylist(),
            strict=True,
        )
    )
    pairs = [*zip(gazetteer.link_heads, gazetteer.link_tails, strict=True)]
    excluded: set[int] = set()
    if (run.tables / f"{UNLEARNED_TABLE}.parquet").exists():
        excluded.update(run.table(UNLEARNED_TABLE)["entity"].to_pylist())
    elif run.funnel.get("kb_relations", 0) > len(run.relations()):
        # A run of format 2 does not record the entities of unlearned dev and test facts.
        mentioned = set(run.table("mentions")["entity"].to_pylist())
        mentioned.difference_update(*pairs)
        excluded = set(range(len(gazetteer.ids))).difference(mentioned, *learned_pairs)
    return redact_gazetteer(gazetteer, excluded, [pair for pair in pairs if pair in learned_pairs])
