"""Selecting a bounded sample of blocks."""

import random

from relmine import Document, Mention
from relmine.distant.blocks import BLOCK_LENGTH, merge_adjacent_blocks, select_blocks


def build_document(name, block_count, **fields):
    characters = random.Random(name).choices("abc .", k=int(block_count * BLOCK_LENGTH))
    return Document(name, "".join(characters), **fields)


def get_block_keys(blocks):
    return {(block.document.id, block.start // BLOCK_LENGTH) for block in blocks}


def test_corpus_within_the_budget_is_selected_whole():
    documents = [
        build_document("long", 12.5, title="Title", sentences=(0, 40, 9000, 18_000)),
        build_document("chunks", 1.5),
        build_document("chunks", 2, offset=int(1.5 * BLOCK_LENGTH)),
        build_document("chunks", 0.1),
    ]
    budget = sum(len(document.text) for document in documents)
    excerpts = merge_adjacent_blocks(select_blocks(documents, {("long", 3): 0}, budget, 0))
    assert [excerpt.document for excerpt in excerpts] == documents
    assert [excerpt.tagged_range for excerpt in excerpts] == [range(len(d.text)) for d in documents]


def test_half_of_the_budget_is_aligned_blocks_and_the_rest_is_opening_blocks():
    documents = [build_document(f"d{index}", 8) for index in range(40)]
    ranks = {(f"d{index}", 6): 39 - index for index in range(40)}
    blocks = select_blocks(documents, ranks, 10 * BLOCK_LENGTH, 0)
    keys = get_block_keys(blocks)
    assert {key for key in keys if key[1]} == {(f"d{index}", 6) for index in range(35, 40)}
    assert len(keys) == 10
    texts = {document.id: document.text for document in documents}
    for block in blocks:
        span = block.tagged_range
        expected = texts[block.document.id][block.start : block.end]
        assert block.document.text[span.start : span.stop] == expected
        assert len(block.document.text) < len(texts[block.document.id])


def test_random_blocks_depend_on_the_seed_but_not_on_the_document_order():
    documents = [build_document(f"d{index}", 1) for index in range(40)]

    def select_keys(documents, seed):
        return get_block_keys(select_blocks(documents, {}, 5 * BLOCK_LENGTH, seed))

    assert select_keys(documents, 0) == select_keys(documents[::-1], 0) != select_keys(documents, 1)


def test_one_long_document_fills_the_budget_and_provided_mentions_are_skipped():
    documents = [build_document("given", 3, mentions=(Mention(0, 1),)), build_document("book", 50)]
    keys = get_block_keys(select_blocks(documents, {}, 10 * BLOCK_LENGTH, 0))
    assert [name for name, _ in keys] == ["book"] * 10
