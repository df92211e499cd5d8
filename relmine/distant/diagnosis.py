"""Explaining an empty or small alignment to the user."""

from collections.abc import Mapping

from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.distant.outcomes import describe_unaligned_facts
from relmine.execution.database import Database, Table

_FEW_ALIGNED_FACTS = 100
_MAX_LISTED_RELATIONS = 30


def build_no_recognizer_error(cause: str) -> RelmineError:
    """Return the error for a run that has neither a KB's names nor a recogniser."""
    return RelmineError(
        f"{cause}\nWithout the names of a knowledge base, a recogniser must find the entities. "
        "Pass one for the text's language with --ner (a Hugging Face name or a local directory), "
        "or a spaCy pipeline with --nlp, or list the entities with --names."
    )


def check_text_stats(db: Database, names: Table, has_facts: bool, stats: Mapping[str, int]) -> None:
    """Raise `RelmineError`, with the likely cause, if no sentence has a pair of entities."""
    if not stats["sentences"]:
        raise RelmineError("The text has no sentences: its files are empty.")
    if stats["pairs_in_sentences"]:
        return
    rows = db.execute(f"SELECT name FROM {names} ORDER BY name LIMIT 3").fetchall()
    if not rows and not has_facts:
        if "tagged_sentences" not in stats and not stats["mentions_outside_the_kb"]:
            raise build_no_recognizer_error(
                "There is no recogniser: --ner or RELMINE_NER is none, or --lang has no default."
            )
        raise RelmineError(
            "No sentence mentions two entities. Add text, check --lang "
            "and --ner, or list the entities with --names."
        )
    if not rows:
        raise RelmineError(
            "No entity has a name, and the ids are not readable. Add the file that has the names, "
            "or list their predicate under [predicates] names in a --settings file."
        )
    if stats["mentions"] == stats["mentions_outside_the_kb"]:
        raise RelmineError(
            f"None of the KB's names (such as {', '.join(name for (name,) in rows)}) occurs in the "
            "text. Check --lang, and that the text is about these entities."
        )
    raise RelmineError(
        f"The text has {stats['mentions']:,} mentions, but no sentence mentions two entities. "
        "Add text, or add the names that the text uses as aliases."
    )


def check_no_facts(db: Database, facts: Table) -> None:
    """Raise `RelmineError` if `facts`, none of which is aligned, has a row."""
    if reasons := describe_unaligned_facts(db, facts):
        raise RelmineError(
            f"No fact has both of its entities in one sentence. Unaligned: {reasons}. "
            "Add text about the KB's entities, or the names that the text uses as aliases. To "
            "learn from a teacher alone, select relations with --relations and use a recogniser."
        )


def report_unlabeled_relations(titles: list[str], progress: Progress) -> None:
    progress.note(
        f"Relations to learn: {_join_titles(titles)}. Their labels come from a teacher or from "
        "rules, in `relmine label`."
    )


def report_relation_selection(
    titles: Mapping[str, str],
    candidate_ids: list[str],
    training_counts: Mapping[str, int],
    progress: Progress,
) -> None:
    """Report the selected relations, which are the keys of `training_counts`, and the others."""
    selected = [f"{titles[key]} ({count:,})" for key, count in training_counts.items()]
    progress.note(
        f"Relations to learn, with their aligned training facts: {_join_titles(selected)}."
    )
    if omitted := [titles[key] for key in candidate_ids if key not in training_counts]:
        progress.note(
            f"Omitted, with too few aligned training facts: {_join_titles(omitted)}. To learn one, "
            "give it a description in a --settings file."
        )


def report_few_facts(
    db: Database, facts: Table, stats: Mapping[str, int], has_recognizer: bool, progress: Progress
) -> None:
    """Warn if few `facts` are aligned, or if none of those is in the training split."""
    if stats["matched_facts"] < _FEW_ALIGNED_FACTS:
        reasons = describe_unaligned_facts(db, facts)
        counts = f"{stats['matched_facts']} of {stats['facts_of_these_relations']:,} facts"
        progress.note(
            (
                f"{counts} occur in the text, so training relies on a teacher or on rules."
                if has_recognizer
                else f"Only {counts} occur in the text, which is little training data. Add text, "
                "facts or aliases."
            )
            + (f" Unaligned: {reasons}. `relmine inspect` shows examples." if reasons else "")
        )
    if not stats["train_facts"]:
        progress.note(
            "No aligned fact is in the training split, so this run cannot be trained until "
            "`relmine label` adds the votes of a teacher or of rules."
        )


def _join_titles(titles: list[str]) -> str:
    hidden_count = len(titles) - _MAX_LISTED_RELATIONS
    suffix = f" and {hidden_count} more" if hidden_count > 0 else ""
    return ", ".join(titles[:_MAX_LISTED_RELATIONS]) + suffix
