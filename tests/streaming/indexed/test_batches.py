import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Tokenize, Tokenizer
from arrowtok.io.finished.cache import cache
from arrowtok.streaming.indexed.shuffling import Shuffle, permuted
from tests.jobs.folders import concatenated, oracle_ids, reviews, tokenizer
from tests.streaming.indexed.common import FORMATS, column, documents, numbered, plain, written
from tests.support import FIXTURES


def first_ids(batches):
    return [batch["input_ids"][:, 0].tolist() for batch in batches]


@pytest.mark.parametrize("size", [1, 2, 3, 63, 64, 65, 1000, 2**16, 2**16 + 1])
def test_the_permutation_is_one(size):
    assert np.array_equal(np.sort(permuted(np.arange(size), size, 5, 0)), np.arange(size))


def test_every_order_of_a_few_is_as_likely():
    orders = permuted(np.tile(np.arange(4), 24_000), 4, 1, np.arange(24_000).repeat(4))
    counts = Counter(map(bytes, orders.reshape(-1, 4)))
    assert len(counts) == 24 and 880 < min(counts.values()) < max(counts.values()) < 1120


def test_ten_billion_samples_need_no_memory():
    permuted(np.arange(1), 1, 0, 0)
    tracemalloc.start()
    order = Shuffle(np.array([0, 10**10]), 1, ["batches", 0])
    rows = order.rows_at(np.arange(10**10 - 10**5, 10**10))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        peak < 10**7 and len(set(rows.tolist())) == 10**5 and 0 <= rows.min() < rows.max() < 10**10
    )
    assert np.abs(np.bincount(rows // 10**9) - 10**4).max() < 400
    assert abs(np.corrcoef(rows[1:], rows[:-1])[0, 1]) < 0.02


def test_orders_never_change():
    """Runs resume by step number, with whichever arrowtok and NumPy are there by then."""
    whole = Shuffle(np.array([0, 10**10]), 1, ["batches", 0])
    assert whole.rows_at(np.array([0, 1, 10**10 - 1, 10**10])).tolist() == [
        7649502622,
        859146422,
        7248992399,
        7328606615,
    ]
    by_blocks = Shuffle(np.arange(0, 1001, 10), 16, ["batches", 7])
    assert by_blocks.rows_at(np.array([0, 1, 500, 999, 1000])).tolist() == [426, 428, 991, 745, 286]


@pytest.mark.parametrize("format", FORMATS)
def test_a_step_is_the_same_for_any_ranks_and_start(tmp_path, format):
    options = {"dtype": "uint16"} if format == "nanogpt" else {}
    windows = written(numbered([35] * 802), tmp_path, format=format, **options).windows(70)
    whole = first_ids(windows.batches(12, seed=3, epochs=2))
    assert len(whole) == len(windows.batches(12, epochs=2)) == 2 * (401 // 12)
    first, second = concatenated(whole[:33]), concatenated(whole[33:])
    assert len(set(first)) == len(set(second)) == 396 and set(first) != set(second)
    assert first != sorted(first) and whole[:33] != first_ids(windows.batches(12, seed=4))
    for ranks, start in ((1, 66), (2, 30), (3, 0), (12, 65)):
        shares = [
            windows.batches(12, seed=3, epochs=2, start=start, rank=rank, world_size=ranks)
            for rank in range(ranks)
        ]
        steps = zip(*(first_ids(pickle.loads(pickle.dumps(each))) for each in shares), strict=True)
        assert list(map(concatenated, steps)) == whole[start:]
    batch = windows.batches(12)[-1]["input_ids"]
    assert batch.dtype == np.int64 and np.array_equal(batch, batch[:, :1] + np.arange(70))
    assert concatenated(first_ids(windows.batches(10, seed=None))) == list(range(0, 28_000, 70))


def test_a_late_step_is_reached_at_once(tmp_path):
    windows = written(numbered([100]), tmp_path, format="megatron").windows(5)
    late = windows.batches(10, start=10**12, epochs=10**12)
    assert sorted(concatenated(first_ids([late[0], late[1]]))) == list(range(0, 100, 5))


def test_parquet_is_shuffled_by_blocks(tmp_path, decoded):
    rows = written(numbered([20] * 6_000), tmp_path)
    blocks = len(rows._view.block_bounds()) - 1
    decoded.clear()
    batches = iter(rows.batches(200))
    seen = first_ids([next(batches)])
    assert blocks > 64 and 12 <= len(decoded) <= 16 and np.ptp(seen) > 60_000
    assert sorted(concatenated(seen + first_ids(batches))) == list(range(0, 120_000, 20))
    assert len(decoded) == blocks
    cache.clear()
    decoded.clear()
    rows.windows(30).batches(200)[3]
    assert len(decoded) <= 3 * 16


@pytest.mark.parametrize("format", ["parquet", "megatron"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_is_the_tokenizers(tmp_path, format, side):
    tok = Tokenizer.from_pretrained(FIXTURES / "bpe")
    tok.padding_side = side
    rows = written(reviews()[:8], tmp_path, Tokenize(tok), format=format)
    batch, expected = (
        rows.batches(8, seed=None)[0],
        tok(reviews()["text"][:8].to_pylist(), padding=True),
    )
    assert {name: batch[name].tolist() for name in expected} == dict(expected)
    unpadded = rows.batches(8, seed=None, padding=False)[0]
    assert plain(unpadded["input_ids"]) == oracle_ids()[:8]


def test_what_each_column_becomes(tmp_path):
    table = pa.table(
        {
            "input_ids": [[1, 2, 3], [4], None],
            "labels": [[1, 2], [4], []],
            "score": [0.5, 1.0, 2.0],
            "name": ["a", "b", None],
            "tags": [[7], [8, 9], []],
            "vector": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int8(), 2)),
        }
    )
    rows = written(table, tmp_path)
    batch = rows.batches(3, seed=None, pad_token_id=9)[0]
    assert plain(batch) == table.to_pydict() | {
        "input_ids": [[1, 2, 3], [4, 9, 9], [9, 9, 9]],
        "labels": [[1, 2], [4, -100], [-100, -100]],
        "attention_mask": [[1, 1, 1], [1, 0, 0], [0, 0, 0]],
    }
    assert [name for name in batch if isinstance(batch[name], list)] == ["name", "tags"]
    with pytest.warns(ArrowtokWarning, match="padded with the id 0"):
        assert rows.batches(3, seed=None)[0]["input_ids"][1].tolist() == [4, 0, 0]


@pytest.mark.parametrize("positions", [False, True])
def test_packed_rows_are_padded_as_pack_pads(tmp_path, positions):
    options = {"return_position_ids": positions, "return_labels": True, "strategy": "best_fit"}
    kept, padded = (
        written(reviews()[:40], tmp_path / how, [documents(), Pack(64, remainder=how, **options)])
        for how in ("keep", "pad")
    )
    assert {64} < set(map(len, column(kept))) and tokenizer().padding_side == "right"
    assert plain(kept.batches(len(kept), seed=None)[0]) == plain(
        padded.batches(len(kept), seed=None)[0]
    )


def test_preference_pairs(tmp_path):
    table = pa.table(
        {"prompt_ids": [[1], [2, 3]], "chosen_ids": [[4, 5], [6]], "rejected_ids": [[7], [8]]}
    )
    rows = written(table, tmp_path)
    batch = plain(rows.batches(2, seed=None, pad_token_id=0)[0])
    assert rows.tokens == 8 and batch["chosen_ids"] == [[4, 5], [6, 0]]
    assert batch["prompt_attention_mask"] == [[1, 0], [1, 1]]


def test_the_rank_comes_from_torchrun(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert first_ids(written(numbered([1] * 8), tmp_path).batches(4, seed=None)) == [[2, 3], [6, 7]]


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (0, {}, "batch_size must be at least 1"),
        (7, {}, "6 rows, which is too few for one batch of 7"),
        (3, {"rank": 0, "world_size": 2}, "multiple of world_size"),
        (2, {"rank": 1}, "both rank and world_size"),
        (2, {"rank": 2, "world_size": 2}, "rank must be from 0"),
        (2, {"start": 4}, "start=4 is past the end"),
        (2, {"start": -1}, "start must be at least 0"),
        (2, {"epochs": 2**62}, "epochs must be at most"),
        (2, {"seed": "a"}, "seed must be int or None"),
        (2, {"shuffle": True}, "has no option 'shuffle'"),
    ],
)
def test_refusals(tmp_path, size, options, message):
    with pytest.raises(ArrowtokError, match=message):
        written(numbered([1] * 6), tmp_path).batches(size, **options)
