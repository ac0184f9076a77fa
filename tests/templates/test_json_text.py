"""JSON that is joined, cut into chunks and parsed again stays the same value."""

import json
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from dagwright.core import json_text
from dagwright.core.json_text import ChunkParser, JsonText, batches, splice

TEXTS = st.text() | st.sampled_from(["[", "]", ",", ":", "a:", "\n", "\ud800", "NaN"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
)


def parsed(text):
    parser = ChunkParser()
    for chunk in text.chunks:
        assert chunk
        assert b"\n" not in chunk
        parser.feed(chunk)
    return parser.value


@given(VALUES, st.integers(1, 50))
def test_a_value_survives_any_size_of_chunk(value, chunk_bytes):
    with patch.object(json_text, "_CHUNK_BYTES", chunk_bytes):
        text = JsonText.in_chunks(value)
        sent = b"".join(batches(text.chunks))
    assert json.dumps(parsed(text)) == json.dumps(json.loads(sent)) == json.dumps(value)
    assert text.size == len(sent)


@given(st.lists(VALUES, max_size=4))
def test_joined_and_spliced_texts_are_the_list_of_their_values(values):
    joined = JsonText.array([JsonText.of(value) for value in values])
    assert parsed(joined) == joined.parse() == values
    assert json.loads(b"".join(splice({"plain": values, "text": joined}))) == {"plain": values, "text": values}


def test_no_chunk_of_a_large_value_is_large():
    value = {"rows": [{"cells": list(range(50_000))}, *range(200_000)]}
    text = JsonText.in_chunks(value)
    assert max(map(len, text.chunks)) <= 64 * 1024
    assert (len(text.chunks) < 200, parsed(text)) == (True, value)


def test_values_that_differ_only_in_nesting_have_different_digests():
    one = JsonText.of(1)
    texts = [one, JsonText.array([one]), JsonText.array([JsonText.array([one])]), JsonText.array([one, one])]
    assert len({text.digest for text in texts}) == 4
