"""Telling the user where an ontology cannot be applied as it is written."""

from collections.abc import Iterator, Mapping

from relmine.kb.ontology import MAX_DEFAULT_RELATIONS, Ontology
from relmine.kb.signatures import RoleConstraint

_MAX_LISTED_NAMES = 8


def describe_large_ontology(ontology: Ontology) -> str:
    examples = ",".join(
        ontology.properties[key].relation.label for key in ontology.relation_ids[:2]
    )
    return (
        f"The ontology has {len(ontology.relation_ids):,} properties, and only one with at most "
        f"{MAX_DEFAULT_RELATIONS} is learned whole. Choose some with --relations, as in "
        f'--relations "{examples}". `relmine kb` lists them.'
    )


def generate_constraint_notes(
    ontology: Ontology, constraints: list[RoleConstraint], violation_counts: Mapping[str, int]
) -> Iterator[str]:
    """Describe unmapped and contradictory classes, and the facts that break `constraints`."""
    unmapped: dict[str, bool] = {}  # whether the class has instances, by label
    for constraint in constraints:
        entry = ontology.properties[constraint.relation]
        label = (entry.domain, entry.range)[constraint.role_index].label
        if constraint.mention_types == []:
            role = ("domain", "range")[constraint.role_index]
            yield (
                f'The {role} of "{entry.relation.label}" is {label}: RDFS requires all of them, '
                "and no name outside the KB has both types. To allow either, use owl:unionOf."
            )
        elif constraint.mention_types is None and label and not entry.is_term:
            unmapped[label] = all(constraint.member_types)
    for has_instances, effect in (
        (True, "the mention types of their instances"),
        (False, "the mention types of the relation's facts or, with no facts, any"),
    ):
        if labels := [label for label, value in unmapped.items() if value == has_instances]:
            yield (
                f"These classes are not known to be a person, an organization or a location: "
                f"{_join_names(labels)}. A name outside the KB may have {effect}. To set the type, "
                "add a superclass such as schema:Person, or head_types or tail_types in a "
                "--settings file."
            )
    if violation_counts:
        counts = [
            f"{ontology.properties[key].relation.label} ({count:,})"
            for key, count in violation_counts.items()
        ]
        yield (
            f"Facts of the KB that break a domain or a range, and so are never extracted: "
            f"{_join_names(counts)}. head_types and tail_types in a --settings file override both."
        )


def _join_names(names: list[str]) -> str:
    hidden_count = len(names) - _MAX_LISTED_NAMES
    suffix = f" and {hidden_count:,} more" if hidden_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix
