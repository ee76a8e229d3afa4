"""Decoders called alone, on lists of token strings."""

import json
import pickle
import random

import pyarrow as pa
import pytest

from arrowtok import ArrowtokError, decoders
from arrowtok.core.byte_alphabet import BYTE_ALPHABET
from arrowtok.decoders import ByteLevel, Fuse, Metaspace, Sequence, Strip, WordPiece
from tests.decoders.oracle import TOKENS, random_decoder, random_ids, reference_tokenizer


@pytest.mark.slow
def test_random_chains_equal_tokenizers():
    rng = random.Random(0)
    for decoder in (random_decoder(rng) for _ in range(300)):
        rows = [[TOKENS[id] for id in random_ids(rng)] for _ in range(40)]
        rows += [["", "a", ""], ["<0xC3>", "", "<0xA9>"]]
        reference = reference_tokenizer(decoder).decoder
        assert decoder(rows).to_pylist() == list(map(reference.decode, rows)), decoder


def test_bytes_that_are_not_utf8_are_replaced_as_python_does():
    rng = random.Random(0)
    edges = b"a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"
    rows = [bytes(rng.choices(edges, k=rng.randint(1, 6))) for _ in range(5000)] + [b"\xff" * 500]
    decoded = ByteLevel()([[BYTE_ALPHABET[byte] for byte in row] for row in rows])
    assert decoded.to_pylist() == [row.decode(errors="replace") for row in rows]


def test_strip_stops_at_its_limits_and_at_the_token_s_other_end():
    decoder = Strip("é", left=2, right=1)
    assert reference_tokenizer(decoder).decoder.decode(["éééaéé", "b"]) == "éaéb"
    # tokenizers panics on the second row.
    assert decoder([["éééaéé", "b"], ["é", ""]]).to_pylist() == ["éaéb", ""]


def test_columns_of_any_layout():
    rows = [["x"], ["a", "##b"], None, [], ["c"]]
    array = pa.array(rows)
    for column in (rows[1:], array[1:], pa.chunked_array([array[1:3], array[3:]])):
        assert WordPiece()(column).to_pylist() == ["ab", None, "", "c"]
    for decoder in map(random_decoder, map(random.Random, range(30))):
        assert decoder([]) == pa.array([], pa.string())
        assert decoder([None, []]).to_pylist() == [None, ""]
    batch = pa.record_batch({"tokens": [["a", "b"]]})
    assert Fuse()(batch, column="tokens").to_pydict() == {"tokens": ["ab"]}


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("ab", "Expected lists of tokens"),
        ([["a"], "ab"], "row 1: expected a list of tokens"),
        ([["a"], [1]], "row 1: expected a list of tokens"),
        ([["a"], ["\ud800"]], "row 1: expected a list of tokens"),
        ([["a", "b"], [], [None]], "row 2: one of the tokens is null"),
        (pa.array(["a"]), "Expected lists of tokens, not string"),
        (pa.array([[1]]), "Expected lists of tokens, not of int64"),
    ],
)
def test_bad_columns_are_refused(column, message):
    with pytest.raises(ArrowtokError, match=message):
        Fuse()(column)


def test_json_and_pickles_load_back_equal():
    rng = random.Random(0)
    for decoder in (random_decoder(rng) for _ in range(100)):
        rewritten = json.loads(reference_tokenizer(decoder).to_str())["decoder"]
        assert rewritten == decoder._to_json()
        assert decoders.from_json(rewritten) == decoder
        assert pickle.loads(pickle.dumps(decoder)) == decoder


def test_older_spellings():
    old = {"type": "Metaspace", "replacement": "_", "str_rep": "_", "add_prefix_space": False}
    assert decoders.from_json(old) == Metaspace(replacement="_", prepend_scheme="never")
    assert decoders.from_json({"suffix": "@"}) == decoders.BPEDecoder(suffix="@")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Strip("ab"), "content"),
        (lambda: WordPiece(prefix="\ud800"), "prefix holds a lone surrogate"),
        (lambda: Strip(left=-1), "left must be at least 0"),
        (lambda: Metaspace(prepend_scheme="sometimes"), "prepend_scheme must be"),
        (lambda: Sequence([str.strip]), "Each of decoders"),
        (lambda: decoders.from_json({"type": "ByteLevel", "lossy": False}), "no option 'lossy'"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(ArrowtokError, match=message):
        make()
