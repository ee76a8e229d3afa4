import json
import pickle
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Tokenize, stream
from tests.io.reading import shrink
from tests.jobs.folders import in_child
from tests.support import FIXTURES

pytestmark = pytest.mark.heavy("torch")


@pytest.fixture(scope="module")
def tokenizer():
    return arrowtok.Tokenizer.from_pretrained(FIXTURES / "bpe")


@pytest.fixture(params=["one unit", "many units"])
def rows(request, tmp_path, monkeypatch):
    if request.param == "many units":
        shrink(monkeypatch, unit=100, block=200)
    table = pa.table({"id": range(53), "text": ["good " * (1 + n % 9) for n in range(53)]})
    pq.write_table(table, tmp_path / "rows.parquet", row_group_size=8)
    return tmp_path / "rows.parquet"


def loader(dataset, **options):
    import torch

    return torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=2, **options)


def ids(batches):
    return [id for batch in batches for id in batch["id"].tolist()]


@pytest.mark.slow
@pytest.mark.parametrize(("equal_steps", "seed"), [(True, None), (True, 1), (False, 1)])
def test_each_row_reaches_one_worker_of_one_rank(rows, tokenizer, equal_steps, seed):
    import torch

    batches = stream(rows, Tokenize(tokenizer, padding="longest"), batch_size=4)
    ranks = [
        list(loader(batches.to_torch(rank=rank, world_size=3, equal_steps=equal_steps, seed=seed)))
        for rank in range(3)
    ]
    assert sorted(id for rank in ranks for id in ids(rank)) == list(range(53))
    assert not equal_steps or len(ranks[0]) == len(ranks[1]) == len(ranks[2])
    for batch in (batch for rank in ranks for batch in rank):
        expected = tokenizer.encode_batch(batch["text"], padding="longest")
        assert batch["input_ids"].tolist() == expected["input_ids"].to_pylist()
        assert batch["input_ids"].dtype == batch["attention_mask"].dtype == torch.int64


@pytest.mark.slow
def test_packed_ranks_take_equal_steps_and_lose_no_token(rows, tokenizer):
    batches = stream(rows, [Tokenize(tokenizer), Pack(8)], batch_size=3)
    ranks = [list(loader(batches.to_torch(rank=rank, world_size=2))) for rank in range(2)]
    assert len(ranks[0]) == len(ranks[1])
    tokens = sum(len(row) for rank in ranks for batch in rank for row in batch["input_ids"])
    assert tokens == sum(len(batch["input_ids"].flatten()) for batch in batches)


@pytest.mark.parametrize("batch_size", [2, 3])
def test_any_number_of_rows_is_shared_out(batch_size):
    for count in [0, *range(3, 30)]:
        batches = stream(pa.table({"id": range(count)}), [], batch_size=batch_size)
        ranks = [list(batches.to_torch(rank=rank, world_size=3)) for rank in range(3)]
        assert len({len(rank) for rank in ranks}) == 1
        assert all(1 <= len(batch["id"]) <= batch_size for rank in ranks for batch in rank)
        assert sorted(id for rank in ranks for id in ids(rank)) == list(range(count))


def test_rows_that_cannot_be_shared_out_are_reported():
    dataset = stream(pa.table({"id": range(7)}), [], batch_size=1).to_torch(rank=1, world_size=3)
    with pytest.warns(ArrowtokWarning, match=r"1 row\(s\) are left out"):
        assert ids(dataset) == [1, 4]


@pytest.mark.slow
def test_seed_and_epoch_decide_the_order(rows):
    batches = stream(rows, [], batch_size=4)
    assert ids(batches.to_torch()) == list(range(53))
    dataset = batches.to_torch(seed=0)
    persistent, orders = loader(dataset, persistent_workers=True), []
    for epoch in (0, 1, 0):
        dataset.set_epoch(epoch)
        orders.append(ids(persistent))
    assert orders[0] == orders[2] != orders[1]
    assert sorted(orders[1]) == list(range(53))
    assert ids(pickle.loads(pickle.dumps(dataset))) == ids(dataset) != ids(batches.to_torch(seed=1))


def test_the_rank_comes_from_torchrun(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert ids(stream(pa.table({"id": range(8)}), [], batch_size=2).to_torch()) == [2, 3, 6, 7]


def test_the_rank_comes_from_a_real_process_group(rows, tokenizer, tmp_path, monkeypatch):
    import torch

    def train(rank):
        torch.set_num_threads(1)
        store = (tmp_path / "store").as_uri()
        torch.distributed.init_process_group("gloo", store, rank=rank, world_size=2)
        seen = []
        for batch in stream(rows, Tokenize(tokenizer), batch_size=4).to_torch(seed=0):
            torch.distributed.barrier()  # Fails if the other rank has run out of batches.
            seen += batch["id"].tolist()
        torch.distributed.destroy_process_group()
        (tmp_path / f"{rank}.json").write_text(json.dumps(seen))

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    with in_child(lambda: train(0)) as first, in_child(lambda: train(1)) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    shares = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    assert sorted(shares[0] + shares[1]) == list(range(53))


def test_values():
    import torch

    table = pa.table(
        {
            "offsets": pa.array([[[0, 1]], [[2, 3]]], pa.list_(pa.list_(pa.int32(), 2))),
            "ragged": [[1], [2, 3]],
            "score": pa.array([0.5, 1], pa.float32()),
            "word_ids": [[None, 0], [None, 1]],
        }
    )
    (batch,) = stream(table, []).to_torch()
    assert batch["offsets"].shape == (2, 1, 2)
    assert [row.tolist() for row in batch["ragged"]] == [[1], [2, 3]]
    assert batch["score"].dtype == torch.float32
    assert batch["word_ids"] == [[None, 0], [None, 1]]


def test_refusals():
    batches = stream(pa.table({"id": range(8)}), [], batch_size=2)
    for options in ({"rank": 1}, {"rank": 2, "world_size": 2}, {"seed": -1}, {"shuffle": True}):
        with pytest.raises(ArrowtokError, match=next(iter(options))):
            batches.to_torch(**options)
    next(iter(batches))
    batches.load_state_dict(batches.state_dict())
    with pytest.raises(ArrowtokError, match="loaded state"):
        batches.to_torch()
