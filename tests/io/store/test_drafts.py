"""How files get into an output folder: synced on a disk, and uploaded once to a store."""

import gc
import os
from pathlib import Path

import fsspec
import pytest
from huggingface_hub import HfApi

from arrowtok import Pack, Tokenize, run
from arrowtok.io.store import pending
from arrowtok.io.store.drafts import Drafts
from arrowtok.io.store.folder import OutputFolder
from tests.io.store.test_s3 import stored
from tests.jobs.folders import tokenizer
from tests.servers import hub_dataset, s3_bucket, s3_endpoint, s3_traffic  # noqa: F401

# ruff: noqa: F811 (fixtures)


def test_a_file_is_synced_before_its_rename_and_its_folder_after(data, tmp_path, monkeypatch):
    synced, unsynced, names, replace = {}, set(), [], Path.replace

    def fsync(descriptor):
        status = os.fstat(descriptor)
        synced[status.st_ino] = status.st_size
        unsynced.discard(status.st_ino)

    def checked_replace(old, new):
        if out in new.parents:
            assert synced.pop(old.stat().st_ino) == old.stat().st_size and not unsynced
            assert all(
                each.stat().st_ino in synced for each in new.parents[1:] if out in each.parents
            )
            unsynced.add(new.parent.stat().st_ino)
            names.append(new.suffix)
        return replace(old, new)

    out, steps = tmp_path / "out", [Tokenize(tokenizer(), append_eos=True), Pack(64)]
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(Path, "replace", checked_replace)
    run(data, out, steps, format="megatron")
    assert not unsynced and tmp_path.stat().st_ino in synced
    assert {".json", ".ids", ".held", ".bin", ".idx"} <= {*names}


@pytest.mark.parametrize("size", [0, 488 << 30, 1 << 40, 5 << 40])
def test_any_file_that_s3_can_hold_fits_its_parts(s3_bucket, size):
    with Drafts(OutputFolder(s3_bucket)) as drafts:
        part = drafts.open("train.bin", size)._pending.file.blocksize
    assert 5 << 20 <= part <= 5 << 30 and size / part < 10_000


@pytest.mark.parametrize("size", [0, 100, 11 << 20])
def test_an_upload_shows_only_when_it_is_published(s3_bucket, s3_traffic, monkeypatch, size):
    monkeypatch.setattr(pending, "_LEAST_PART_MIB", 5)
    for is_published in (False, True):
        with Drafts(OutputFolder(s3_bucket)) as drafts:
            drafts.write("a", [bytes(size // 2)] * 2)
            assert stored(s3_bucket) == {}
            if is_published:
                drafts.publish()
        del drafts
        gc.collect()
        assert stored(s3_bucket) == ({"a": bytes(size)} if is_published else {})
        open_uploads = fsspec.filesystem("s3").call_s3(
            "list_multipart_uploads", Bucket=s3_bucket[5:]
        )
        assert not open_uploads.get("Uploads")
    methods = {method for method, *_ in s3_traffic}
    assert not methods & {"copy_object", "upload_part_copy", "delete_object"}
    assert ("upload_part" in methods) == (size > 100)


def test_a_file_on_the_hub_takes_one_commit(hub_dataset, monkeypatch):
    commits = []

    def upload_file(api, *, path_or_fileobj, path_in_repo, **_):
        commits.append((path_in_repo, Path(path_or_fileobj).read_bytes()))

    monkeypatch.setattr(HfApi, "upload_file", upload_file)
    folder = OutputFolder("hf://datasets/someone/data/out")
    for name in ("abandoned", "part"):
        with Drafts(folder) as drafts:
            drafts.write(name, [b"rows"])
            folder.write("record", b"{}")
            if name == "part":
                drafts.publish()
    gc.collect()
    assert commits == [("out/record", b"{}"), ("out/record", b"{}"), ("out/part", b"rows")]
