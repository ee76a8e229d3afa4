"""Parquet's INT96 dates, and row groups whose rows differ greatly in size."""

from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowtok.io.readers import parquet
from tests.io.reading import batches_of, rows_of, source_of
from tests.support import FIXTURES


def write_int96(path, **columns):
    pq.write_table(
        pa.table(columns), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    return path


def test_the_year_9999_is_carried_along():
    assert [row["ts"].year for row in rows_of(FIXTURES / "inputs/int96.parquet")] == [2020, 9999]


def test_int96_dates_that_fit_keep_their_nanoseconds(tmp_path):
    times = pa.array([1, None, 2**62], pa.timestamp("ns"))
    (batch,) = batches_of(source_of(write_int96(tmp_path / "a.parquet", at=times)))
    assert batch["at"] == times


@pytest.mark.parametrize("far", [datetime(1, 1, 1), datetime(2262, 4, 12)])
def test_one_far_date_at_any_depth_decides_for_all_files(tmp_path, far):
    near = datetime(2020, 1, 2, 3, 4, 5, 6)
    rows = [{"at": near, "log": [{"n": 1, "at": each}]} for each in (near, far)]
    for name, row in zip("ab", rows, strict=True):
        write_int96(tmp_path / f"{name}.parquet", at=[row["at"]], log=[row["log"]])
    assert rows_of(tmp_path) == rows


@pytest.fixture
def reads(monkeypatch):
    """The size of each batch that pyarrow gives, where 100 kB counts as a very large read."""
    sizes, measure = [], parquet.byte_size
    monkeypatch.setattr(parquet, "_WORST_READ_BYTES", 100_000)
    monkeypatch.setattr(parquet, "byte_size", lambda b: sizes.append(measure(b)) or sizes[-1])
    return sizes


@pytest.mark.parametrize("place", [0, 20_000, 40_000])
def test_a_run_of_long_rows_is_read_a_few_at_a_time(tmp_path, reads, place):
    texts = ["a"] * 40_000
    texts[place:place] = [f"{row:05d}" * 400 for row in range(1000)]
    pq.write_table(pa.table({"text": texts}), path := tmp_path / "a.parquet", use_dictionary=False)
    assert [row["text"] for row in rows_of(path)] == texts
    assert max(reads) < 300_000


def test_even_rows_come_in_the_same_batches_and_in_few_reads(tmp_path, request, monkeypatch):
    monkeypatch.setattr("arrowtok.io.batching.BATCH_BYTES", 30_000)
    table = pa.table({"text": [f"row {n:05d}" for n in range(100_000)]})
    pq.write_table(table, path := tmp_path / "a.parquet", use_dictionary=False)
    plain = batches_of(source_of(path))
    reads = request.getfixturevalue("reads")
    assert batches_of(source_of(path)) == plain
    assert 128 < len(reads) < 160
