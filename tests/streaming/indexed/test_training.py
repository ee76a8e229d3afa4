"""Loaded datasets in PyTorch's own loaders and process groups."""

import json
import sys
from itertools import islice

import pyarrow as pa
import pytest

from arrowtok import ArrowtokError, mix, stream
from tests.jobs.folders import in_child
from tests.streaming.indexed.common import column, documents, numbered, plain, written

pytestmark = [pytest.mark.heavy("torch"), pytest.mark.slow]


@pytest.fixture
def windows(data, tmp_path):
    formats = ("parquet", "megatron")
    parts = {name: written(data, tmp_path / name, documents(), format=name) for name in formats}
    return mix(parts, tokens=20_000).windows(64, return_position_ids=True)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_dataloader_workers(tmp_path, method):
    import torch

    # Arrow files are shuffled by rows, so spawned workers need not know of the small blocks.
    rows = written(numbered([8] * 600), tmp_path, format="arrow")
    options = {"num_workers": 2, "multiprocessing_context": method}
    loaded = list(torch.utils.data.DataLoader(rows, batch_size=50, **options))
    assert torch.cat([batch["input_ids"] for batch in loaded]).tolist() == column(rows)
    batches = rows.windows(10, return_seq_lengths=True).batches(16, seed=1, start=3)
    loaded = list(torch.utils.data.DataLoader(batches, batch_size=None, **options))
    assert plain(loaded) == plain(list(batches)) and loaded[0]["input_ids"].dtype == torch.int64


@pytest.mark.heavy("torchdata")
@pytest.mark.parametrize("workers", [0, 2])
def test_a_stateful_dataloader_resumes(windows, workers):
    from torchdata.stateful_dataloader import StatefulDataLoader

    def loader():
        return StatefulDataLoader(windows.batches(8), batch_size=None, num_workers=workers)

    first, second = loader(), loader()
    seen = list(islice(first, 7))
    second.load_state_dict(first.state_dict())
    assert plain(seen + list(second)) == plain(list(windows.batches(8)))


def test_two_ranks_are_stopped_and_one_resumes(windows, tmp_path, monkeypatch):
    import torch

    def train(rank, ranks, start, stop):
        torch.set_num_threads(1)
        store = (tmp_path / f"store{ranks}").as_uri()
        torch.distributed.init_process_group("gloo", store, rank=rank, world_size=ranks)
        seen = []
        for batch in islice(windows.batches(8, seed=2, start=start, epochs=2), stop):
            share = torch.from_numpy(batch["input_ids"])
            torch.distributed.all_gather(shares := [share.clone() for _ in range(ranks)], share)
            seen.append(torch.cat(shares).tolist())
        torch.distributed.destroy_process_group()
        (tmp_path / f"{rank}-of-{ranks}.json").write_text(json.dumps(seen))

    expected = column(windows.batches(8, seed=2, epochs=2))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    with in_child(lambda: train(0, 2, 0, 11)) as one, in_child(lambda: train(1, 2, 0, 11)) as other:
        assert (one.wait(), other.wait()) == (0, 0)
    with in_child(lambda: train(0, 1, 11, None)) as alone:
        assert alone.wait() == 0
    before, after = (json.loads((tmp_path / f"0-of-{n}.json").read_text()) for n in (2, 1))
    assert len(before) == 11 and before + after == expected


@pytest.mark.heavy("torchdata")
def test_a_stream_read_through_torch_has_no_state_but_its_loader_has():
    from torchdata.stateful_dataloader import StatefulDataLoader

    batches = stream(pa.table({"id": range(20)}), [], batch_size=2)
    first, second = (StatefulDataLoader(batches.to_torch(seed=0), batch_size=None) for _ in "ab")
    seen = list(islice(first, 3))
    with pytest.raises(ArrowtokError, match="does not know how far its to_torch"):
        batches.state_dict()
    second.load_state_dict(first.state_dict())
    assert plain(seen + list(second)) == plain(list(batches.to_torch(seed=0)))
