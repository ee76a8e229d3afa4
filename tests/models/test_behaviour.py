import itertools
import pickle
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from arrowtok import ArrowtokError, models
from arrowtok.core.columns.pieces import Pieces
from arrowtok.models import BPE, Unigram, WordLevel, WordPiece
from tests.models.random_models import (
    oracle_model,
    our_tokens,
    random_bpe,
    random_unigram,
    random_word_level,
    random_word_piece,
    word,
)
from tests.support import json_of

DRAWS = [random_word_level, random_word_piece, random_bpe, random_unigram]
VOCAB = {"a": 0, "b": 1, "ab": 2, "aa": 3, "abab": 4, "aaaa": 5}
MERGES = [("a", "b"), ("a", "a"), ("ab", "ab"), ("aa", "aa")]


@pytest.mark.parametrize("draw", DRAWS)
def test_json_and_pickle_give_an_equal_model(draw):
    description = draw(random.Random(1))
    model = models.from_json(description)
    unused = pickle.dumps(model)
    ids = model(["ab", "é中"])
    assert json_of(model) == description
    assert pickle.dumps(model) == unused
    assert pickle.loads(unused) == model
    assert hash(pickle.loads(unused)) == hash(model)
    assert pickle.loads(unused)(["ab", "é中"]) == ids


@pytest.mark.parametrize("draw", DRAWS)
def test_a_file_need_not_name_its_model(draw):
    description = draw(random.Random(2))
    untyped = {key: value for key, value in description.items() if key != "type"}
    assert models.from_json(untyped) == models.from_json(description)


def test_older_bpe_spellings():
    lines = ["#version: 0.2", *map(" ".join, MERGES)]
    old = {"vocab": VOCAB, "merges": lines, "fuse_unk": None}
    assert models.from_json(old) == BPE(VOCAB, MERGES)


@pytest.mark.parametrize("draw", DRAWS)
def test_sliced_chunked_null_and_empty_columns(draw):
    model = models.from_json(draw(random.Random(3)))
    expected = model(["ab", "é"]).to_pylist()
    column = pa.chunked_array([pa.array(["中", "ab"]).slice(1), pa.array([None, "é"])])
    assert model(column).to_pylist() == [expected[0], None, expected[1]]
    assert model([]) == pa.array([], pa.list_(pa.int32()))


def test_a_null_needs_no_unknown_token():
    assert WordLevel({"a": 0})(["a", None]).to_pylist() == [[0], None]


def test_a_model_keeps_its_own_copy_of_the_vocabulary():
    vocab = {"b": np.int64(1), "a": 0}
    model = WordLevel(vocab)
    vocab["a"] = 5
    assert list(model._to_json()["vocab"].items()) == [("a", 0), ("b", 1)]


def test_every_key_of_a_large_vocabulary_is_found():
    rng = random.Random(0)
    characters = [chr(code) for code in range(0x300)]
    keys = list({word(rng, 3, characters) for _ in range(60_000)} - {""})
    model = WordLevel({key: id for id, key in enumerate(keys)}, unk_token=keys[0])
    assert model(keys).flatten().to_pylist() == list(range(len(keys)))
    assert set(model([key + "中" for key in keys]).flatten().to_pylist()) == {0}


def test_ignore_merges_gives_the_words_range():
    model = BPE({"red": 0, "fox": 1}, ignore_merges=True)
    assert our_tokens(model, ["red", "fox"]) == [[(0, 0, 3)], [(1, 0, 3)]]


def test_unigram_ties_go_to_the_longer_last_token():
    model = Unigram([("z", -3), ("zz", -4)])
    assert model(["zzzzz"]).to_pylist() == [[0, 1, 1]]
    assert [token.id for token in oracle_model(model._to_json()).tokenize("zzzzz")] == [0, 1, 1]


def test_unigram_needs_no_unknown_token_for_a_word_that_it_can_cover():
    assert Unigram([("ab", -1.0)])(["ab"]).to_pylist() == [[0]]


@pytest.mark.parametrize(
    ("model", "ids"),
    [
        (BPE(VOCAB, MERGES), [4] * 250_000),
        (BPE(VOCAB, MERGES, dropout=1e-12), [4] * 250_000),
        (Unigram([("a", -3), ("b", -3), ("abab", -1)]), [2] * 250_000),
        (WordPiece({"abab": 0, "##abab": 1}, max_input_chars_per_word=10**6), [0] + [1] * 249_999),
        (WordPiece({"[UNK]": 7, "abab": 0, "##abab": 1}), [7]),
    ],
)
def test_a_word_of_a_million_characters(model, ids):
    assert model(["abab" * 250_000]).to_pylist() == [ids]


def test_dropout_depends_on_the_seed_and_the_text_alone():
    rng = random.Random(0)
    words = [word(rng, 30, "ab") for _ in range(200)]
    model = BPE(VOCAB, MERGES, dropout=0.3, seed=5)
    ids = model(words).to_pylist()
    assert [model([each]).to_pylist()[0] for each in words] == ids
    assert replace(model, seed=6)(words).to_pylist() != ids
    assert ["".join(list(VOCAB)[id] for id in row) for row in ids] == words
    assert models.from_json(model._to_json()) == model
    assert "seed" not in replace(model, seed=0)._to_json()


def test_dropout_has_the_oracles_odds():
    model, draws, text = BPE(VOCAB, MERGES, dropout=0.3), 20_000, "aaabab"
    pieces = Pieces.of(pa.array([text] * draws, pa.large_string()))
    ids, bounds, _ = model._tokenize(replace(pieces, owners=np.zeros(draws, np.int64)))
    ours = Counter(tuple(ids[a:b].tolist()) for a, b in itertools.pairwise(bounds))
    oracle = oracle_model(model._to_json())
    theirs = Counter(tuple(token.id for token in oracle.tokenize(text)) for _ in range(draws))
    # The oracle cannot be seeded. This is over seven standard deviations of its draws.
    assert max(abs(ours[each] - theirs[each]) for each in ours | theirs) < 0.03 * draws


@pytest.mark.parametrize(
    "model",
    [
        WordLevel({"a": 0}),
        WordPiece({"a": 0}),
        BPE({"a": 0}, unk_token="?"),
        Unigram([("a", -1.0)]),
    ],
)
def test_a_missing_unknown_token_names_the_row_and_the_word(model):
    with pytest.raises(ArrowtokError, match="row 1: 'aé' needs the unknown token"):
        model(["a", "aé"])


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ({"type": "Bigram", "vocab": {}}, "'Bigram' is not supported"),
        ({"type": "BPE", "vocab": {}}, "has no merges"),
        ({"type": "WordPiece"}, "has no vocab"),
        ({"vocab": {"a": 0}, "merges": [["a", "a"]]}, "Merge 0.* needs 'aa'"),
        ({"vocab": {"a": 0}, "merges": ["a a a"]}, "Merge 0 must be two tokens"),
        ({"vocab": {"a": 0}, "merges": [["a", []]]}, "Merge 0 must be two tokens"),
        ({"vocab": {}, "merges": 3}, "merges must be a list"),
        ({"vocab": {}, "merges": [], "dropout": 1.5}, "dropout must be from 0 to 1"),
        ({"vocab": {}, "merges": [], "fuse": True}, "no option 'fuse'"),
        ({"vocab": {"a": -1}}, "The id of 'a'"),
        ({"vocab": {"a": "1", "b": 0}}, "The id of 'a'"),
        ({"vocab": {"a": 2**31}}, "The id of 'a'"),
        ({"vocab": {"\ud800": 0}}, "lone surrogate"),
        ({"vocab": "abc"}, "vocab must map tokens to ids"),
        ({"vocab": [["a", 0.0]], "unk_id": 1}, "unk_id is 1"),
        ({"vocab": [["a", 0.0], ["b", None]]}, "Entry 1 of vocab"),
        ({"vocab": [["a", float("nan")]]}, "Entry 0 of vocab"),
        ({"vocab": [[1, 0.0]]}, "must be strings"),
    ],
)
def test_a_damaged_model_is_refused_by_name(description, message):
    with pytest.raises(ArrowtokError, match=message):
        models.from_json(description)
