"""Builders of a gazetteer and a scanner from a few names, without a run directory."""

from relmine import Document
from relmine.linking.corpus_statistics import compute_word_statistics
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.scanner import Scanner


def build_gazetteer(
    names,
    text="",
    facts=(),
    people=(),
    works=(),
    any_case=(),
    lang="en",
    blocked=(),
    values=(),
    open_domain=False,
):
    """`names` is a list of names that serve as ids, or maps ids to their names."""
    names = names if isinstance(names, dict) else {name: [name] for name in names}
    ids = list(names)
    indices = {identifier: entity for entity, identifier in enumerate(ids)}
    common_words, proper_words = compute_word_statistics(text)
    return Gazetteer(
        lang=lang,
        ids=ids,
        labels=[entity_names[0] for entity_names in names.values()],
        names=[name for entity_names in names.values() for name in entity_names],
        name_entities=[indices[identifier] for identifier in ids for _ in names[identifier]],
        any_case=[indices[identifier] for identifier in any_case],
        people=[indices[identifier] for identifier in people],
        types=[
            0 if identifier in people else 1 if identifier in works else -1 for identifier in ids
        ],
        quoted_types=[1],
        link_heads=[indices[head] for head, _ in facts],
        link_tails=[indices[tail] for _, tail in facts],
        values=[],
        value_kinds=list(values),
        blocked=list(blocked),
        common_words=common_words,
        proper_words=proper_words,
        open_domain=open_domain,
    )


def build_scanner(*arguments, **options):
    gazetteer = build_gazetteer(*arguments, **options)
    return Scanner(gazetteer), gazetteer.ids


def link_text(names, text, title=None, mentions=None, **options):
    """Return the text of each link, followed by `=id` if the id differs from it."""
    scanner, ids = build_scanner(names, text, **options)
    (passage,) = scanner.link_passages([Document("d", text, title, mentions)])
    links = [
        (text[start:end], ids[entity] if isinstance(entity, int) else entity)
        for start, end, entity, *_ in passage.links
    ]
    return [span if span == identifier else f"{span}={identifier}" for span, identifier in links]
