"""The last step of alignment: selecting the relations to learn, and labelling the bags."""

from dataclasses import dataclass, replace

from relmine.data.progress import Progress
from relmine.data.relations import build_relation_titles
from relmine.data.settings.align import AlignSettings
from relmine.distant.diagnosis import (
    check_no_facts,
    report_few_facts,
    report_relation_selection,
    report_unlabeled_relations,
)
from relmine.distant.entity_types import TypedTables
from relmine.distant.implied_facts import add_implied_facts
from relmine.distant.outcomes import count_aligned_facts, trace_facts
from relmine.distant.relation_properties import infer_single_valued
from relmine.distant.relation_selection import RelationSelector
from relmine.distant.run_tables import RunTables, build_run_tables, count_bags_and_facts
from relmine.distant.split_kb import SplitKb
from relmine.distant.transitivity import CueSampler, infer_transitivity
from relmine.execution.database import (
    Database,
    Table,
    count_rows,
    create_table,
    create_view,
    drop_tables,
)
from relmine.linking.mention_tables import MentionTables

_UNLABELED_STAT_NAMES = ("relations", "bags", "train_bags", "calibration_bags")


@dataclass(frozen=True)
class BagLabelingResult:
    tables: RunTables
    relation_ids: list[str]  # the relations to learn
    stats: dict[str, int]


def label_bags(
    db: Database,
    split_kb: SplitKb,
    selector: RelationSelector,
    mention_tables: MentionTables,
    typed_tables: TypedTables,
    pairs: Table,
    settings: AlignSettings,
    progress: Progress,
) -> BagLabelingResult:
    """Group `pairs` into bags, and label them. Only training facts decide anything here."""
    kb_tables, sentences = split_kb.kb.tables, mention_tables.sentences
    distinct_pairs = create_table(db, "distinct_pairs", f"SELECT DISTINCT head, tail FROM {pairs}")
    # The splitter has no NIL entity, so this table, from which all facts follow, has none either.
    cooccurring_pairs = split_kb.splitter.create_split_table("cooccurring_pairs", distinct_pairs)
    nil_pairs = create_table(
        db, "nil_pairs", split_kb.splitter.select_nil_splits(distinct_pairs, typed_tables.entities)
    )
    drop_tables(db, distinct_pairs)
    facts = trace_facts(
        db,
        split_kb.facts,
        kb_tables.entities,
        cooccurring_pairs,
        mention_tables.document_entities,
        split_kb.candidate_ids,
    )
    aligned_counts = count_aligned_facts(db, facts)
    training_counts = selector.select_relations(aligned_counts)
    # A described relation needs no fact, and neither does any other if there is a recogniser.
    is_described = any(split_kb.relations[key].descriptions for key in training_counts)
    if not (aligned_counts or is_described or (selector.has_recognizer and training_counts)):
        check_no_facts(db, facts)
    relations = {key: split_kb.relations[key] for key in training_counts}
    sampler = CueSampler(db, kb_tables.entities, sentences, pairs, cooccurring_pairs, settings.seed)
    relations |= infer_transitivity(db, split_kb.facts, sampler, relations)
    relations |= infer_single_valued(db, split_kb.facts, relations)
    db.execute(f"DELETE FROM {facts} WHERE relation NOT IN ?", [list(relations)])
    rules = add_implied_facts(
        db,
        facts,
        cooccurring_pairs,
        kb_tables.types,
        relations,
        include_test=split_kb.heldout_kb is None,
    )
    tables = build_run_tables(
        db,
        replace(kb_tables, entities=typed_tables.entities),
        relations.values(),
        facts=facts,
        sentences=sentences,
        mentions=typed_tables.mentions,
        bag_keys=create_view(
            db, "bag_keys", f"FROM {cooccurring_pairs} UNION ALL FROM {nil_pairs}"
        ),
        pairs=pairs,
        tagged_sentences=typed_tables.tagged_sentences,
    )

    stats = {
        "facts_of_these_relations": count_rows(db, f"{facts} WHERE outcome <> 'implied'"),
        "matched_facts": count_rows(db, f"{facts} WHERE outcome = 'aligned'"),
        "implied_facts": count_rows(db, f"{facts} WHERE outcome = 'implied'"),
        "bags": count_rows(db, tables.bags),
    } | count_bags_and_facts(db, tables)
    if nil_bag_count := count_rows(db, nil_pairs):
        stats["calibration_bags"] = count_rows(db, f"{nil_pairs} WHERE split = 'calibration'")
        stats["bags_outside_the_kb"] = nil_bag_count
    titles = build_relation_titles({key: r.label for key, r in split_kb.relations.items()})
    if stats["facts_of_these_relations"]:
        progress.funnel("bags", stats)
        report_relation_selection(titles, split_kb.candidate_ids, training_counts, progress)
        report_few_facts(db, facts, stats, selector.has_recognizer, progress)
    else:
        progress.funnel("bags", {name: stats.get(name, 0) for name in _UNLABELED_STAT_NAMES})
        report_unlabeled_relations([titles[key] for key in relations], progress)
    if stats["implied_facts"]:
        progress.note(
            f"Bags are also labelled with {stats['implied_facts']:,} facts that the KB "
            f"implies: {'; '.join(rules)}. To learn only the stated facts, set "
            "`transitive = false` for the relation in a --settings file."
        )
    return BagLabelingResult(tables, list(relations), stats)
