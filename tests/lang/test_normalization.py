import pytest

from relmine.lang.normalization import Edit, NormalizedText

# A ligature expands, a zero-width space is deleted, and an accent is composed.
EDITS = [Edit(0, 1, "fi"), Edit(3, 4, ""), Edit(5, 7, "é")]
NORMALIZED = NormalizedText("ﬁrm\u200b e\u0301!", EDITS)


@pytest.mark.parametrize(
    ("span", "source_text"), [((0, 4), "ﬁrm"), ((0, 1), "ﬁ"), ((4, 6), " e\u0301"), ((6, 7), "!")]
)
def test_span_maps_to_source_without_deleted_characters(span, source_text):
    assert NORMALIZED.text == "firm é!"
    start, end = NORMALIZED.map_to_source(span[0]), NORMALIZED.map_to_source(span[1], is_end=True)
    assert NORMALIZED.source[start:end] == source_text


@pytest.mark.parametrize(
    ("is_end", "expected"),
    [(False, [0, 2, 3, 4, 4, 5, 5, 6, 7]), (True, [0, 2, 3, 4, 4, 5, 6, 6, 7])],
)
def test_offset_inside_edit_maps_to_its_start_or_end(is_end, expected):
    assert [NORMALIZED.map_from_source(offset, is_end=is_end) for offset in range(9)] == expected
