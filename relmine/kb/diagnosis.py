"""Explaining why a knowledge base has no facts or no names."""

from babel import Locale

from relmine.kb.load import KnowledgeBase
from relmine.kb.ontology_notes import describe_large_ontology
from relmine.lang.values import parse_locale

_MAX_LISTED_LANGUAGES = 8
# Keys of `KnowledgeBase.stats`, with their descriptions.
_SKIPPED_TRIPLES = {
    "skipped_triples_of_unlabelled_nodes": "triples of blank or intermediate nodes with no label",
    "skipped_triples_about_the_schema": "triples about classes, properties, statements or pages",
    "skipped_negated_facts": "negated facts",
    "text_values": "text values",
    "housekeeping_triples": "housekeeping triples",
    "skipped": "bad lines",
}


def is_vocabulary_only(kb: KnowledgeBase) -> bool:
    """Return whether `kb` is a large ontology without facts."""
    return kb.ontology.is_large and not kb.stats["facts"]


def diagnose_kb(
    kb: KnowledgeBase, lang: str, *, needs_facts: bool = True, needs_names: bool = True
) -> str | None:
    """Return why `kb` cannot be aligned with text in `lang`, or None if it can.

    Text that is annotated with entity ids can be aligned without names.
    """
    source = ", ".join(path.name for path in kb.files[:3]) or "The knowledge base"
    counts, problems = kb.stats, []
    lacks_facts = needs_facts and not counts["facts"]
    if not counts["triples"]:
        return f"{source}: no triples. The knowledge base is empty."
    if lacks_facts and is_vocabulary_only(kb):
        return f"{source}: {describe_large_ontology(kb.ontology)}"
    if kb.ontology.relation_ids and not counts["entities"] and not lacks_facts:
        return None
    if not counts["names"] and kb.other_languages:
        languages = list(kb.other_languages.items())[:_MAX_LISTED_LANGUAGES]
        name_counts = ", ".join(f"{code} {name_count:,}" for code, name_count in languages)
        language = Locale("en").languages.get(parse_locale(lang).language, lang)
        problems.append(
            f"no {language} names (found: {name_counts}). Try --lang {languages[0][0]}."
        )
    elif not counts["names"] and (needs_names or lacks_facts):
        problems.append(
            "No entity has a name: there is no label in any language, and no readable id. Add the "
            "file that has the labels, or list their predicate under [predicates] names in a "
            "--settings file."
        )
    if lacks_facts:
        skipped = [
            f"{counts[key]:,} {description}"
            for key, description in _SKIPPED_TRIPLES.items()
            if counts[key]
        ]
        problems.append(
            f"no facts. It has only {', '.join([*skipped, 'names and types'])}. If a predicate is "
            "a relation, list it under [predicates] relations in a --settings file. To start from "
            "rules alone, name the relations to learn with --relations."
        )
    return "\n".join(f"{source}: {problem}" for problem in problems) or None
