import re

import pytest
from reviews import SAVED_RUN

from relmine import Extractor
from relmine.data.mention_types import LOCATION, ORGANIZATION, OTHER, PERSON, TaggedSpan
from relmine.extraction import shard_scorer

NAME_TYPES = {"Ada Voss": PERSON, "Ben Ito": PERSON, "Bergen": LOCATION, "Norva": ORGANIZATION}


def tag_names(texts):
    """Tag `NAME_TYPES`, and Lyon, whose type depends on its sentence."""
    return [
        TaggedSpan(index, *match.span(), name_type)
        for index, text in enumerate(texts)
        for name, name_type in (
            NAME_TYPES | {"Lyon": OTHER if "then" in text else LOCATION}
        ).items()
        for match in re.finditer(name, text)
    ]


@pytest.fixture
def typed_extractor(monkeypatch):
    """A mintz model with `tag_names`, whose relations are person -> location.

    The tail of works_in may also have the type "other".
    """
    load_model = shard_scorer.load_model

    def load_typed_model(*args, **kwargs):
        model = load_model(*args, **kwargs)
        monkeypatch.setattr(type(model), "names_have_capitals", True)
        model.tag_mentions = tag_names
        mask = model.argument_types.mention_mask
        for index, name in enumerate(mask.type_names):
            mask.allowed[:, index] = [[name == PERSON], [name == LOCATION]]
        mask.allowed[1, mask.type_names.index(OTHER), model.relation_ids.index("works_in")] = True
        return model

    monkeypatch.setattr(shard_scorer, "load_model", load_typed_model)
    return Extractor.load(SAVED_RUN / "models" / "mintz")
