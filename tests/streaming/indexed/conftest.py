import pyarrow.parquet as pq
import pytest

from arrowtok.io import memory
from arrowtok.io.finished import flat
from arrowtok.io.finished.cache import cache
from arrowtok.io.writers import parquet
from arrowtok.streaming.indexed import stored, view
from tests.jobs.folders import use_small_units


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Small outputs have several files, each of several blocks."""
    use_small_units(monkeypatch)
    monkeypatch.setattr(parquet, "BATCH_BYTES", 2_000)
    monkeypatch.setattr(memory, "BATCH_BYTES", 100)
    monkeypatch.setattr(flat, "PAGE_IDS", 1_000)
    monkeypatch.setattr(flat, "_PAGE_ENTRIES", 64)
    for module in (stored, view):
        monkeypatch.setattr(module, "BLOCK_TOKENS", 1_000)
    yield
    cache.clear()


@pytest.fixture
def decoded(monkeypatch):
    """Grows by each column of a row group that is decompressed."""
    calls, original = [], pq.ParquetFile.read_row_group

    def counting(self, group, columns, **options):
        calls.append(columns[0])
        return original(self, group, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "read_row_group", counting)
    return calls
