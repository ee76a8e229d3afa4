import gzip
import zipfile
from pathlib import Path

import datasets
import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.io.reading import refusal_of, shrink, source_of, texts_of
from tests.servers import hub_dataset, s3_bucket, s3_endpoint  # noqa: F401

TEXTS = [f"row {number}" for number in range(12)]


@pytest.fixture(params=["s3", "hf"])
def store(request, tmp_path):
    """A local folder, and a function that gives the address of its content in a store."""
    if request.param == "hf":
        return request.getfixturevalue("hub_dataset"), lambda: "hf://datasets/someone/data"
    bucket = request.getfixturevalue("s3_bucket")

    def upload():
        for path in filter(Path.is_file, tmp_path.rglob("*")):
            address = f"{bucket}/{path.relative_to(tmp_path)}"
            fsspec.filesystem("s3").pipe_file(address, path.read_bytes())
        return bucket

    return tmp_path, upload


@pytest.mark.slow
def test_every_format(store, monkeypatch):
    folder, publish = store
    shrink(monkeypatch, unit=100)
    (folder / "parts[1]").mkdir()
    for number in range(2):
        table = pa.table({"text": TEXTS[6 * number : 6 * number + 6]})
        pq.write_table(table, folder / f"parts[1]/{number}.parquet", row_group_size=3)
    datasets.Dataset.from_dict({"text": TEXTS}).save_to_disk(folder / "saved")
    (folder / "a.jsonl").write_text("".join(f'{{"text": "{text}"}}\n' for text in TEXTS))
    (folder / "a.csv.gz").write_bytes(gzip.compress("\n".join(["text", *TEXTS]).encode()))
    address = publish()
    for name in ("parts[1]", "parts[1]/*.parquet", "**/*.parquet", "saved", "a.jsonl", "*.gz"):
        assert texts_of(f"{address}/{name}") == TEXTS, name
    assert len(source_of(f"{address}/a.jsonl").units) > 1


def test_changes_and_faults(store):
    folder, publish = store
    (folder / "a.txt").write_text("one")
    before = source_of(address := publish()).fingerprint()
    assert before == source_of(address).fingerprint()
    (folder / "a.txt").write_bytes(b"a\n\xff")
    assert source_of(publish()).fingerprint()["a.txt"] != before["a.txt"]
    assert f"{address}/a.txt, line 2" in refusal_of(address)
    assert f"There is no file or folder {address}/b.txt" in refusal_of(f"{address}/b.txt")
    (folder / "UNFINISHED.parquet").write_text("not yet")
    assert "has not finished" in refusal_of(f"{publish()}/*.txt")


def test_a_file_inside_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "ab":
            archive.writestr(f"{name}.txt", f"{name}1\n{name}2\n")
    assert texts_of(f"zip://*.txt::{tmp_path}/a.zip") == ["a1", "a2", "b1", "b2"]
