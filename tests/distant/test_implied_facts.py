"""Implied facts, and the properties of a relation that its training facts determine."""

import random
from itertools import pairwise

import pytest
from world import generate_names, get_rows_with_ids

import relmine


def build_hierarchy(chain_template):
    """Towns in regions in countries. `chain_template` is a sentence with a town and its country."""
    names = generate_names(250, random.Random(0))
    towns, regions, countries = names[:200], names[200:240], names[240:]
    facts = [(region, "within", countries[i % 10]) for i, region in enumerate(regions)]
    facts += [(town, "within", regions[i % 40]) for i, town in enumerate(towns)]
    texts = [f"{child} lies in {parent}." for child, _, parent in facts]
    texts += [chain_template.format(town, countries[i % 10]) for i, town in enumerate(towns)]
    texts += [f"{a} trades with {b}." for a, b in pairwise(towns)]
    return facts, texts


def get_implied_facts(run):
    return [fact for fact in get_rows_with_ids(run, "facts") if fact["outcome"] == "implied"]


def test_transitivity_is_inferred_from_text_unless_declared(align):
    assert len(get_implied_facts(align(*build_hierarchy("{} lies in {}.")))) > 100
    assert get_implied_facts(align(*build_hierarchy("{} is the grandchild of {}."))) == []
    settings = relmine.Settings(relations={"within": {"transitive": False}})
    assert get_implied_facts(align(*build_hierarchy("{} lies in {}."), settings=settings)) == []


def test_no_fact_is_implied_from_a_later_split(align):
    run = align(*build_hierarchy("{} lies in {}."))
    get_rank = ["train", "dev", "test"].index
    steps = {f["head"]: f for f in get_rows_with_ids(run, "facts") if f["outcome"] == "aligned"}
    for fact in get_implied_facts(run):
        first = steps[fact["head"]]
        second = steps[first["tail"]]
        assert second["tail"] == fact["tail"]
        assert max(get_rank(first["split"]), get_rank(second["split"])) <= get_rank(fact["split"])


@pytest.mark.parametrize(("head_count", "expected"), [(700, True), (100, False)])
def test_single_valued_is_inferred_only_from_many_heads(align, head_count, expected):
    names = generate_names(head_count + 2, random.Random(0))
    facts = [(name, "born", names[0]) for name in names[2:]]
    facts += [(name, "likes", town) for name in names[2:] for town in names[:2]]
    run = align(facts, [f"{head} saw {tail}." for head, _, tail in facts])
    assert [relation.single_valued for relation in run.relations()] == [expected, False]
