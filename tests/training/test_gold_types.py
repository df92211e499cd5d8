from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from relmine.data.bags import NIL_ENTITY, Bags, create_empty_labels
from relmine.data.mention_types import TaggedSpan
from relmine.training.gold_types import assign_tagged_types


def test_gold_entity_gets_the_type_of_the_tagged_span_that_covers_it():
    text = "Mia Roth left the University of Ely."
    person, university = (0, 8), (18, 35)
    bags = Bags(
        head=np.array([4, 7]),
        tail=np.array([7, 4]),
        labels=create_empty_labels(2),
        sentences=pa.table({"text": [text]}),
        bag=np.array([0, 1]),
        sentence=np.array([0, 0]),
        spans=np.array([person + university, university + person]),
    )
    nil_keys = {None: NIL_ENTITY, "person": -10, "location": -11}
    model = SimpleNamespace(
        argument_types=SimpleNamespace(get_nil_key=nil_keys.__getitem__),
        tag_mentions=lambda _: [TaggedSpan(0, 4, 8, "person"), TaggedSpan(0, 32, 35, "location")],
    )
    typed_bags = assign_tagged_types(model, bags)
    assert typed_bags.head.tolist() == [-10, NIL_ENTITY]
    assert typed_bags.tail.tolist() == [NIL_ENTITY, -10]
