"""The edges of the groups, lanes and windows in which kernels take words."""

import random

import numpy as np
import pytest

from arrowtok import models
from arrowtok.core.columns.buffers import bounds_from
from arrowtok.kernels.bpe.lockstep import WORDS
from arrowtok.kernels.unigram.lattice import WINDOW
from arrowtok.kernels.unigram.viterbi import GROUP_BYTES
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer
from arrowtok.models.merging import Merges
from tests.models.random_models import (
    assert_same_tokens,
    oracle_model,
    random_bpe,
    random_unigram,
)

SIZES = [0, 1, 2, 15, 16, 17, 63, 64, 65]


def words_of(rng, sizes, letters):
    return ["".join(rng.choices(letters, k=size)) for size in sizes]


@pytest.mark.slow
@pytest.mark.parametrize("draw", [random_bpe, random_unigram])
@pytest.mark.parametrize("count", [WORDS, WORDS + 1, 2 * WORDS + 1])
def test_many_words_give_the_oracles_ids_and_ranges(draw, count):
    for seed in range(6):
        rng = random.Random(seed)
        description = draw(rng)
        words = words_of(rng, rng.choices(SIZES, k=count), "ab" if seed % 2 else "aabbé中😀")
        assert_same_tokens(models.from_json(description), oracle_model(description), words)


def merged_naively(symbols, merges):
    while found := [
        (merges[pair][0], place, merges[pair][1])
        for place in range(len(symbols) - 1)
        if (pair := tuple(symbols[place : place + 2])) in merges
    ]:
        _, place, made = min(found)
        symbols = [*symbols[:place], made, *symbols[place + 2 :]]
    return symbols


@pytest.mark.parametrize("seed", range(3))
def test_of_tied_ranks_the_leftmost_pair_merges_first(seed):
    rng = random.Random(seed)
    pairs = rng.sample([(left, right) for left in range(5) for right in range(5)], 15)
    merges = {pair: (rng.randrange(3), rng.randrange(5)) for pair in pairs}
    words = [rng.choices(range(5), k=size) for size in rng.choices(SIZES, k=WORDS + 9)]
    ids = np.array([symbol for word in words for symbol in word], np.int32)
    bounds = bounds_from(np.array(list(map(len, words))))
    ranks, made = np.array(list(merges.values()), np.int32).T.copy()

    symbols = np.vstack([np.array(pairs, np.int32).T, made]).copy(order="C")
    Merges(symbols, ranks).apply(TokenBuffer(ids, bounds, np.empty((0, 2), np.int64)))

    ours = [word.tolist() for word in np.split(ids, bounds)[1:-1]]
    assert ours == [merged_naively(word, merges) for word in words]


def unigram(vocab):
    return {"type": "Unigram", "unk_id": 0, "vocab": [["?", 0.0], *vocab], "byte_fallback": False}


@pytest.mark.parametrize("edge", [WINDOW, GROUP_BYTES, 2 * WINDOW])
def test_unigram_tokens_cross_windows_and_end_groups(edge):
    long = "é" * (WINDOW + 3)
    tokens = ["a", "é", "😀", "a😀", "😀é", "", "a", "aaa", long]
    description = unigram([[token, -1.0 - index / 8] for index, token in enumerate(tokens)])
    model, oracle = models.from_json(description), oracle_model(description)
    for size in range(edge - 6, edge + 3):
        assert_same_tokens(model, oracle, ["a" * size + "😀é中中" + long, "", "a"])
        assert_same_tokens(model, oracle, ["a" * size, "", "😀é", ""])
        assert_same_tokens(model, oracle, [""] * size + ["a😀"])


def test_unigram_has_room_for_a_token_of_every_length_at_every_place():
    description = unigram([["a" * size, -1.0 - size % 7] for size in range(1, 100)])
    words = ["a" * (3 * WINDOW + 1)]
    assert_same_tokens(models.from_json(description), oracle_model(description), words)
