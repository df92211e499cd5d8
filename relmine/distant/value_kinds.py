"""Selecting the kinds of value that the linker must find, beyond those of the KB's facts."""

from relmine.data.settings import Settings
from relmine.distant.relation_selection import RelationSelector
from relmine.distant.split_kb import SplitKb, find_relation_id
from relmine.execution.database import Database
from relmine.kb.declared_types import list_declared_value_kinds, list_value_kinds
from relmine.lang.values import DATE, NUMBER


def select_value_kinds(
    db: Database, split_kb: SplitKb, selector: RelationSelector, settings: Settings
) -> set[str]:
    """Return the declared kinds, or all if a required relation has no tail type and no facts."""
    query = f"SELECT relation, count(*) FROM {split_kb.facts} WHERE split = 'train' GROUP BY ALL"
    fact_counts = dict(db.execute(query).fetchall())
    constrained_ids = set(fact_counts)
    value_kinds = list_declared_value_kinds(settings.relations.values())
    for name, definition in settings.relations.items():
        if definition.tail_types:
            constrained_ids.add(find_relation_id(split_kb.kb, name))
    for constraint in split_kb.kb.constraints:
        if constraint.role_index and constraint.relation in split_kb.candidate_ids:
            constrained_ids.add(constraint.relation)
            value_kinds |= list_value_kinds(constraint.mention_types or ())
    is_constrained = constrained_ids.issuperset(selector.list_required_ids(fact_counts))
    return value_kinds if is_constrained else {DATE, NUMBER}
