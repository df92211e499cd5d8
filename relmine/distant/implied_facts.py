"""Adding the facts that a transitive relation implies, which would otherwise be false negatives.

The rules are learned from training facts only. A pair is completed from the facts of its split and
of the earlier splits, so nothing leaks from dev or test to train, or from test to dev.
"""

from collections.abc import Mapping

from relmine.data.relations import Relation
from relmine.distant.relation_properties import MIN_CONFIDENCE, MIN_SUPPORT
from relmine.execution.database import (
    Database,
    Table,
    create_empty_table,
    create_table,
    create_view,
    drop_tables,
)

# If this fraction of a type's entities is in a hierarchy, all of them are assumed to be.
_MIN_TYPE_COVERAGE = 0.2
_MAX_TAILS_PER_HEAD = 1.5  # An inherited relation with many values would agree by chance.
_SPLIT_RANK = "list_position(['train', 'dev', 'test'], split)"


def add_implied_facts(
    db: Database,
    facts: Table,
    cooccurring_pairs: Table,
    types: Table,
    relations: Mapping[str, Relation],
    *,
    include_test: bool,
) -> list[str]:
    """Insert into `facts` the implied facts of `cooccurring_pairs`. Describe each rule applied."""
    # `split_rank` is that of the latest split among the premises.
    implied = create_empty_table(
        db, "implied_facts", "head INTEGER, relation TEXT, tail INTEGER, split_rank INTEGER"
    )
    training_facts = create_view(
        db, "training_facts", f"FROM {facts} WHERE split = 'train' AND head <> tail"
    )
    rules = []
    for relation in (relation for relation in relations.values() if relation.transitive):
        closure = _compute_closure(db, facts, cooccurring_pairs, relation.id)
        db.execute(
            f"INSERT INTO {implied} SELECT head, ?, tail, split_rank FROM {closure}", [relation.id]
        )
        rules.append(f'"{relation.label}" is transitive')
        for inherited_id, has_root_values in _find_inherited_relations(
            db, training_facts, relation.id
        ):
            _add_inherited_facts(db, implied, closure, facts, training_facts, inherited_id)
            rules.append(f'"{relations[inherited_id].label}" is inherited along it')
            if has_root_values:
                _add_root_facts(
                    db, implied, facts, training_facts, types, relation.id, inherited_id
                )
                rules[-1] += ", and names its root"
        drop_tables(db, closure)
    db.execute(f"""
        INSERT INTO {facts}
        SELECT DISTINCT head, relation, tail, split, 'implied'
        FROM {implied} JOIN {cooccurring_pairs} USING (head, tail)
        ANTI JOIN {facts} USING (head, relation, tail)
        WHERE split_rank <= {_SPLIT_RANK} AND (split <> 'test' OR {include_test})
    """)
    drop_tables(db, implied)
    return rules


def _compute_closure(
    db: Database, facts: Table, cooccurring_pairs: Table, relation_id: str
) -> Table:
    """Return the transitive closure (head, tail, split_rank), for the heads of the pairs."""
    query = f"""
        WITH RECURSIVE steps AS (
            SELECT head, tail, {_SPLIT_RANK} AS split_rank FROM {facts} WHERE relation = ?),
        paths AS (
            FROM steps WHERE head IN (SELECT head FROM {cooccurring_pairs})
            UNION SELECT p.head, s.tail, greatest(p.split_rank, s.split_rank)
            FROM paths p JOIN steps s ON s.head = p.tail)
        FROM paths
    """
    return create_table(db, "transitive_closure", query, [relation_id])


def _find_inherited_relations(
    db: Database, training_facts: Table, transitive_id: str
) -> list[tuple[str, bool]]:
    """Return each relation whose value a child shares with its parent, as a town its country.

    The flag says whether the relation's values are the roots of the hierarchy.
    """
    is_regular = f"count(*) >= {MIN_SUPPORT} AND avg(agrees::INT) >= {MIN_CONFIDENCE}"
    return db.execute(
        f"""
        WITH steps AS (SELECT head AS child, tail AS parent FROM {training_facts}
                       WHERE relation = $transitive),
        other_facts AS (SELECT head, relation, tail FROM {training_facts}
                        WHERE relation <> $transitive),
        comparisons AS (
            SELECT relation, bool_or(a.tail = b.tail) AS agrees
            FROM steps JOIN other_facts a ON a.head = child JOIN other_facts b USING (relation)
            WHERE b.head = parent GROUP BY relation, child, parent),
        root_comparisons AS (
            SELECT relation, bool_or(tail = parent) AS agrees
            FROM steps JOIN other_facts ON head = child
            WHERE (relation, parent) IN (SELECT (relation, tail) FROM other_facts
                                         EXCEPT SELECT (relation, head) FROM other_facts)
            GROUP BY relation, child, parent)
        SELECT relation, relation IN (SELECT relation FROM root_comparisons
                                      GROUP BY relation HAVING {is_regular})
        FROM comparisons GROUP BY relation
        HAVING {is_regular}
           AND relation IN (SELECT relation FROM other_facts GROUP BY relation
                            HAVING count(*) < {_MAX_TAILS_PER_HEAD} * count(DISTINCT head))
        ORDER BY relation
        """,
        {"transitive": transitive_id},
    ).fetchall()


def _add_inherited_facts(
    db: Database,
    implied: Table,
    closure: Table,
    facts: Table,
    training_facts: Table,
    inherited_id: str,
) -> None:
    """Insert into `implied` an ancestor's value for each entity with no value in training."""
    db.execute(
        f"""
        INSERT INTO {implied}
        SELECT c.head, relation, f.tail, greatest(split_rank, {_SPLIT_RANK})
        FROM {closure} c JOIN {facts} f ON f.head = c.tail
        WHERE relation = $inherited
          AND c.head NOT IN (SELECT head FROM {training_facts} WHERE relation = $inherited)
        """,
        {"inherited": inherited_id},
    )


def _add_root_facts(
    db: Database,
    implied: Table,
    facts: Table,
    training_facts: Table,
    types: Table,
    transitive_id: str,
    inherited_id: str,
) -> None:
    """Insert into `implied` a transitive fact for each inherited fact of a hierarchy's member.

    A town with a country is located in it. A person with a country is not a member, so is not.
    """
    db.execute(
        f"""
        INSERT INTO {implied}
        WITH members AS (SELECT DISTINCT unnest([head, tail]) AS entity FROM {training_facts}
                         WHERE relation = $transitive),
        member_types AS (SELECT type FROM {types} GROUP BY type
                         HAVING count(*) FILTER (entity IN (FROM members))
                                >= greatest(2, {_MIN_TYPE_COVERAGE} * count(*)))
        SELECT head, $transitive, tail, split_rank
        FROM (SELECT head, relation, tail, {_SPLIT_RANK} AS split_rank FROM {facts}
              UNION ALL FROM {implied})
        WHERE relation = $inherited AND head IN (
            FROM members UNION SELECT entity FROM {types} SEMI JOIN member_types USING (type))
        """,
        {"transitive": transitive_id, "inherited": inherited_id},
    )
