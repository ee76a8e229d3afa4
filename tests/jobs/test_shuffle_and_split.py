import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowtok import Pack, Tokenize, run
from arrowtok.jobs import shuffling
from tests.jobs.folders import (
    column,
    concatenated,
    contents,
    oracle_ids,
    reviews,
    save,
    tokenizer,
    use_small_units,
)


@pytest.mark.slow
def test_shuffle_keeps_rows_whole_and_follows_only_the_seed(data, tmp_path):
    for name, seed, workers in (("a", 0, 1), ("b", 0, 3), ("c", 1, 1)):
        run(data, tmp_path / name, Tokenize(tokenizer()), shuffle=True, seed=seed, num_proc=workers)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    orders = [
        column(tmp_path / "a", "id"),
        column(tmp_path / "c", "id"),
        reviews()["id"].to_pylist(),
    ]
    assert len(set(map(tuple, orders))) == 3
    assert pq.read_table(tmp_path / "a").sort_by("id")["input_ids"].to_pylist() == oracle_ids()


@pytest.mark.slow
@pytest.mark.parametrize("memory", [1 << 30, 3000])
def test_shuffle_mixes_the_whole_job(tmp_path, monkeypatch, memory):
    use_small_units(monkeypatch)
    monkeypatch.setattr(shuffling, "PERMUTE_BYTES", memory)
    monkeypatch.setattr(shuffling, "DEAL_BYTES", memory)
    rows = 20_000
    run(save({"n": range(rows)}, tmp_path / "in.parquet", 2000), tmp_path / "out", [], shuffle=True)
    order = np.array(column(tmp_path / "out", "n"))
    assert sorted(order) == list(range(rows))
    # Each tenth of the output has about a tenth of each tenth of the input: 81 degrees of freedom.
    table = np.histogram2d(np.arange(rows), order, 10)[0]
    assert 40 < ((table - 200) ** 2 / 200).sum() < 140
    assert 0.48 < np.mean(np.diff(order) > 0) < 0.52


@pytest.mark.slow
def test_a_large_bucket_is_permuted_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(shuffling, "PERMUTE_BYTES", 1 << 20)
    monkeypatch.setattr(shuffling, "DEAL_BYTES", 1 << 20)
    before, most, total = pa.total_allocated_bytes(), 0, 0

    def batches():
        nonlocal most
        for start in range(0, 4_000_000, 20_000):
            most = max(most, pa.total_allocated_bytes() - before)
            yield pa.record_batch({"n": pa.arange(start, start + 20_000)})

    for batch in shuffling.permuted(batches(), np.random.default_rng(0)):
        most = max(most, pa.total_allocated_bytes() - before)
        total += int(batch["n"].to_numpy().sum())
    assert total == sum(range(4_000_000))
    assert most < 4 << 20


def test_rows_larger_than_the_shuffles_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(shuffling, "PERMUTE_BYTES", 10)
    texts = [letter * 100 for letter in "abcdefg"]
    run(pa.table({"text": texts}), tmp_path, [], shuffle=True)
    assert sorted(column(tmp_path, "text")) == texts


@pytest.mark.slow
def test_split_is_of_documents_whatever_the_steps(data, tmp_path):
    options = {"validation_share": 0.2, "seed": 7}
    report = run(data, tmp_path / "rows", Tokenize(tokenizer()), **options)
    train, held_out = (column(tmp_path / "rows" / each, "id") for each in ("train", "validation"))
    assert sorted(train + held_out) == reviews()["id"].to_pylist()
    assert train == sorted(train) and held_out == sorted(held_out)
    assert 70 < report.validation_rows == len(held_out) < 130

    windows = Tokenize(tokenizer(), max_length=8, return_overflowing_tokens=True)
    run(data, tmp_path / "windows", windows, **options, num_proc=2)
    numbers = column(tmp_path / "windows/validation", "overflow_to_sample_mapping")
    assert column(tmp_path / "windows/validation", "id") == [held_out[each] for each in numbers]

    run(data, tmp_path / "packed", [Tokenize(tokenizer()), Pack(50)], **options, shuffle=True)
    for split in ("train", "validation"):
        packed, whole = (column(tmp_path / each / split) for each in ("packed", "rows"))
        assert sorted(concatenated(packed)) == sorted(concatenated(whole))

    run(data, tmp_path / "other", [], validation_share=0.2, seed=8)
    assert column(tmp_path / "other/validation", "id") != held_out


def test_both_splits_are_padded_alike(data, tmp_path):
    run(data, out := tmp_path / "out", Tokenize(tokenizer(), padding=True), validation_share=0.02)
    widths = {len(row) for split in ("train", "validation") for row in column(out / split)}
    assert widths == {max(map(len, oracle_ids()))}


def test_an_empty_split_has_the_others_columns(tmp_path):
    def measured(batch):
        return pa.record_batch({"size": [len(text) for text in batch["text"].to_pylist()]})

    table = pa.table({"text": pa.array(["a", "bb", "ccc"], pa.string_view())})
    assert run(table, tmp_path, measured, validation_share=1e-9).validation_rows == 0
    assert pq.read_table(tmp_path / "validation").schema == pa.schema({"size": pa.int64()})
    assert column(tmp_path / "train", "size") == [1, 2, 3]
