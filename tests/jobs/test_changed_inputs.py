"""Inputs that are touched, copied or edited between two runs of a job, or during one."""

import json
import os
import shutil

import pyarrow.parquet as pq
import pytest

from arrowtok import ArrowtokError, Tokenize, run
from arrowtok.io.store import input_file
from arrowtok.jobs import input_digests
from arrowtok.jobs.options import OutputOptions
from arrowtok.jobs.plan import Plan
from tests.jobs.folders import contents, tokenizer, use_small_units

LINES = [f"line {number:06d} of the input" for number in range(4000)]


@pytest.fixture
def large(tmp_path, monkeypatch):
    """Two files that count as large, each of several units, whose samples miss line 100."""
    use_small_units(monkeypatch)
    monkeypatch.setattr(input_file, "_HASHED_WHOLE_BYTES", 1000)
    monkeypatch.setattr(input_file, "_SAMPLE_BYTES", 16)
    (folder := tmp_path / "in").mkdir()
    for name, lines in (("a.txt", LINES[:2000]), ("b.txt", LINES[2000:])):
        (folder / name).write_text("\n".join(lines) + "\n")
        os.utime(folder / name, (1, 1))
    return folder


def edit(path, *, keep_time=False):
    path.write_bytes(path.read_bytes().replace(b"100 of", b"100 OF", 1))
    if keep_time:
        os.utime(path, (1, 1))


def texts(folder):
    return pq.read_table(folder)["text"].to_pylist()


@pytest.mark.parametrize("shard", [(1, 2), None])
def test_a_touched_or_copied_file_is_the_same_input(large, tmp_path, shard):
    run(large, out := tmp_path / "out", [], shard=shard)
    parts = {path: path.stat().st_mtime_ns for path in out.glob("part-*")}
    (large / "a.txt").touch()
    run(large, out, [], shard=shard)
    run(shutil.copytree(large, tmp_path / "copy", copy_function=shutil.copy), out, [])
    assert texts(out) == LINES
    assert parts and all(path.stat().st_mtime_ns == time for path, time in parts.items())


@pytest.mark.parametrize("keep_time", [False, True])
@pytest.mark.parametrize("shard", [(1, 2), None])
def test_an_edit_between_the_samples_is_another_input(large, tmp_path, shard, keep_time):
    run(large, out := tmp_path / "out", [], shard=shard)
    edit(large / "b.txt", keep_time=keep_time)
    with pytest.raises(ArrowtokError, match=r"another job: the input b\.txt changed\."):
        run(large, out, [])
    run(large, out, [], overwrite=True)
    (large / "b.txt").touch()
    assert run(large, out, []).rows == len(LINES)


def test_an_untouched_file_is_not_hashed_again(large, tmp_path, monkeypatch):
    run(large, out := tmp_path / "out", [], shard=(0, 2))
    (large / "a.txt").touch()
    run(large, out, [], shard=(0, 2))
    monkeypatch.delattr(input_file.InputFile, "digest")
    assert run(large, out, []).finished


def test_a_folder_without_digests_goes_by_the_time(large, tmp_path):
    run(large, out := tmp_path / "out", [], shard=(0, 2))
    shutil.rmtree(out / ".arrowtok/inputs")
    manifest = json.loads((path := out / ".arrowtok/manifest.json").read_text())
    del manifest["samples"]
    path.write_text(json.dumps(manifest))
    (large / "a.txt").touch()
    with pytest.raises(ArrowtokError, match=r"the input a\.txt changed"):
        run(large, out, [])
    os.utime(large / "a.txt", (1, 1))
    assert run(large, out, []).finished


def test_a_huge_input_is_hashed_as_its_files_are_reached(large, tmp_path, monkeypatch):
    monkeypatch.setattr(input_digests, "_HASHED_AT_START_BYTES", 0)
    run(large, out := tmp_path / "out", [], shard=(0, 100))
    source = Plan.of(large, [], OutputOptions()).source
    input_digests.record_for_unit(input_digests.OutputFolder(out), source, source.units[0])
    assert [path.name for path in (out / ".arrowtok/inputs").iterdir()] == ["00000.json"]
    copy = shutil.copytree(large, tmp_path / "copy", copy_function=shutil.copy)
    last = len(source.units) - 1
    run(copy, out, [], shard=(last, 100))
    edit(copy / "b.txt")  # It has no digest, and some of its rows are written.
    with pytest.raises(ArrowtokError, match=r"another job: the input b\.txt changed\."):
        run(copy, out, [])


@pytest.mark.parametrize("shard", [(0, 2), None])
def test_a_damaged_tokenizer_is_stored_again(data, tmp_path, shard):
    run(data, tmp_path / "whole", Tokenize(tokenizer()))
    run(data, out := tmp_path / "out", Tokenize(tokenizer()), shard=shard)
    (stored,) = (out / ".arrowtok/tokenizers").iterdir()
    stored.write_bytes(bytes(4096) + stored.read_bytes()[4096:])
    run(data, out, Tokenize(tokenizer()))
    assert contents(out).items() >= contents(tmp_path / "whole").items()
