"""A file that is replaced by one of the same size while it is being read."""

import os

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowtok import ArrowtokError
from tests.io.reading import batches_of, shrink, source_of
from tests.servers import hub_dataset, s3_bucket, s3_endpoint, web  # noqa: F401

STORES = ["written over", "renamed over", "ETag", "Last-Modified", "s3", "hf"]


def content(kind, word):
    table, sink = (
        pa.table({"text": [f"{word} {n:02d}" for n in range(40)]}),
        pa.BufferOutputStream(),
    )
    if kind == "txt":
        return "\n".join(table["text"].to_pylist()).encode()
    if kind == "parquet":
        pq.write_table(table, sink, row_group_size=5, compression="none")
    else:
        with pa.ipc.new_file(sink, table.schema) as writer:
            writer.write_table(table, 5)
    return sink.getvalue().to_pybytes()


def place(request, tmp_path, store, name):
    """An address, and a function that puts bytes there."""
    if store == "s3":
        address = f"{request.getfixturevalue('s3_bucket')}/{name}"
        elsewhere = fsspec.filesystem("s3", skip_instance_cache=True)
        return address, lambda data: elsewhere.pipe_file(address, data)
    path = address = tmp_path / name
    if store == "hf":
        path, address = request.getfixturevalue("hub_dataset") / name, "hf://datasets/someone/data"
    elif store in ("ETag", "Last-Modified"):
        (server := request.getfixturevalue("web")).stamp = store
        path, address = server.folder / name, f"{server.url}/{name}"

    def put(data):
        is_first = not path.exists()
        (new := tmp_path / "new" if store == "renamed over" else path).write_bytes(data)
        if is_first or store == "renamed over":
            os.utime(new, (1, 1))
        while new != path and not is_first and new.stat().st_ctime_ns == path.stat().st_ctime_ns:
            os.utime(new, (1, 1))
        new.replace(path)

    return address, put


@pytest.mark.parametrize("unit", [50, 1 << 20], ids=["between units", "within a unit"])
@pytest.mark.parametrize("kind", ["txt", "parquet", "arrow"])
@pytest.mark.parametrize("store", STORES)
def test_old_and_new_rows_are_never_mixed(request, tmp_path, monkeypatch, store, kind, unit):
    shrink(monkeypatch, unit=unit, block=40)
    monkeypatch.setattr("arrowtok.io.readers.parquet.BLOCK_BYTES", 1)
    address, put = place(request, tmp_path, store, f"a.{kind}")
    put(content(kind, "old"))
    source = source_of(address)
    batches = (batch for each in source.units for batch in source.read(each))
    next(batches)
    put(content(kind, "new"))
    with pytest.raises(ArrowtokError, match=rf"a\.{kind} has changed since"):
        list(batches)


def test_a_new_mode_or_link_is_no_change(tmp_path):
    (path := tmp_path / "a.txt").write_text("a")
    source = source_of(path)
    path.chmod(0o400)
    (tmp_path / "link").hardlink_to(path)
    assert len(batches_of(source)) == 1
