"""Redaction of the gazetteer data that a model directory must not disclose."""

from collections.abc import Set
from dataclasses import replace

from relmine.linking.gazetteer import Gazetteer
from relmine.linking.lexicon import Lexicon
from relmine.linking.variants import get_core_words, strip_qualifier


def redact_gazetteer(
    gazetteer: Gazetteer, excluded: Set[int], pairs: list[tuple[int, int]]
) -> Gazetteer:
    """Return a copy without the corpus's words and the `excluded` entities, and with only `pairs`.

    Entities keep their indices, which the model's other files and the run's tables share.
    """

    def filter_entities(entities: list[int]) -> list[int]:
        return [entity for entity in entities if entity not in excluded]

    lexicon = Lexicon(gazetteer)
    rows = zip(gazetteer.names, gazetteer.name_entities, strict=True)
    name_rows = [(name, entity) for name, entity in rows if entity not in excluded]
    names = [name for name, _ in name_rows]
    labels = [
        None if entity in excluded else label for entity, label in enumerate(gazetteer.labels)
    ]
    name_words = (get_core_words(name, lexicon.language) for name in names)
    return replace(
        gazetteer,
        ids=[
            "" if entity in excluded else identifier
            for entity, identifier in enumerate(gazetteer.ids)
        ],
        labels=labels,
        names=names,
        name_entities=filter_entities(gazetteer.name_entities),
        any_case=filter_entities(gazetteer.any_case),
        people=filter_entities(gazetteer.people),
        types=[
            -1 if entity in excluded else type_id for entity, type_id in enumerate(gazetteer.types)
        ],
        link_heads=[head for head, _ in pairs],
        link_tails=[tail for _, tail in pairs],
        values=filter_entities(gazetteer.values),
        common_words=[],
        proper_words={
            name: gazetteer.proper_words[name]
            for name, entity in name_rows
            if lexicon.is_capitalized_noun(name, [entity])
        },
        had_rich_sample=lexicon.has_large_sample,
        common_names=[
            index
            for index, (name, words) in enumerate(zip(names, name_words, strict=True))
            if not name.islower() and len(words) <= 2 and lexicon.common_words.issuperset(words)
        ],
        non_people=[
            entity
            for entity, label in enumerate(labels)
            if label
            and gazetteer.types[entity] < 0
            and not lexicon.common_words.isdisjoint(strip_qualifier(label).lower().split())
        ],
    )
