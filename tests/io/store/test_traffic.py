"""How many bytes and requests it takes to read a remote file."""

import json
import tracemalloc

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.io.reading import source_of
from tests.servers import s3_bucket, s3_endpoint, s3_traffic, web  # noqa: F401

pytestmark = pytest.mark.slow

ROWS = 32_000


@pytest.fixture(scope="module")
def table():
    """Columns of 30 MB and 2 MB, which do not compress."""
    random = np.random.default_rng(0)

    def column(width):
        return pa.array(random.integers(65, 123, (ROWS, width), np.uint8).view(f"S{width}")[:, 0])

    return pa.table({"text": column(940).cast("string"), "title": column(60).cast("string")})


@pytest.fixture(params=["web", "s3"])
def traffic(request):
    """A function that reads a file's columns from a store, and gives the bytes and the requests."""
    server = request.getfixturevalue("web" if request.param == "web" else "s3_traffic")

    def read(path, expected, columns):
        if request.param == "web":
            (server.folder / path.name).symlink_to(path)
            address = f"{server.url}/{path.name}?download=true"
        else:
            address = f"{request.getfixturevalue('s3_bucket')}/{path.name}"
            fsspec.filesystem("s3").put_file(str(path), address)
            server.clear()
        source, row = source_of(address), 0
        for batch in (each for unit in source.units for each in source.read(unit, columns)):
            assert pa.table(batch).equals(expected.select(columns).slice(row, len(batch)))
            row += len(batch)
        assert row == len(expected)
        sizes = server.sent if request.param == "web" else [size for *_, size in server]
        print("TRAFFIC", path.name, columns, sum(sizes), path.stat().st_size, len(sizes))
        return sum(sizes), len(sizes)

    return read


@pytest.mark.parametrize("columns", [["text", "title"], ["title"]])
@pytest.mark.parametrize("groups", [1, 8, 200])
def test_parquet(table, traffic, tmp_path, groups, columns):
    pq.write_table(table, path := tmp_path / "a.parquet", row_group_size=ROWS // groups)
    metadata = pq.read_metadata(path)
    chunks = [metadata.row_group(n).column(leaf) for n in range(groups) for leaf in (0, 1)]
    needed = sum(each.total_compressed_size for each in chunks if each.path_in_schema in columns)
    fetched, requests = traffic(path, table, columns)
    assert fetched <= 1.05 * (needed + metadata.serialized_size)
    assert requests <= 25 + (groups if len(columns) == 1 else 0)


@pytest.mark.parametrize(
    ("form", "rows", "columns", "most"),
    [
        ("file", 100, ["text", "title"], 1.15),
        ("file", 4000, ["text", "title"], 1.05),
        ("file", 4000, ["title"], 0.08),
        ("stream", 100, ["text", "title"], 1.05),
    ],
)
def test_arrow(table, traffic, tmp_path, form, rows, columns, most):
    with getattr(pa.ipc, f"new_{form}")(path := tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table, rows)
    fetched, requests = traffic(path, table, columns)
    assert fetched <= most * path.stat().st_size and requests <= 130


def test_json_lines(table, traffic, tmp_path, monkeypatch):
    monkeypatch.setattr("arrowtok.io.files.SAMPLE_BYTES", 1 << 20)
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, table.to_pylist())))
    fetched, requests = traffic(path, table, ["text", "title"])
    assert fetched <= 1.15 * path.stat().st_size and requests <= 60


def test_a_large_row_group_is_not_held_whole(table, web, monkeypatch):  # noqa: F811
    monkeypatch.setattr("arrowtok.io.readers.parquet.BLOCK_BYTES", 1 << 20)
    pq.write_table(table, web.folder / "a.parquet")
    source = source_of(f"{web.url}/a.parquet")
    tracemalloc.start()
    try:
        assert sum(map(len, source.read(source.units[0]))) == ROWS
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
