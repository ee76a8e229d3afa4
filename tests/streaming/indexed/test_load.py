import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, Pack, load, run
from arrowtok.io.finished.cache import cache
from tests.jobs.folders import concatenated, oracle_ids, reviews, save, tokenizer, use_small_units
from tests.servers import s3_bucket, s3_endpoint  # noqa: F401
from tests.streaming.indexed.common import (
    FORMATS,
    ROW_FORMATS,
    column,
    cut,
    documents,
    numbered,
    plain,
    written,
)
from tests.support import FIXTURES

RELEASE = FIXTURES / "release-b906de4"


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_rows(data, tmp_path, format):
    rows, expected = (
        written(data, tmp_path / "out", documents(), format=format),
        oracle_ids(eos=True),
    )
    assert (len(rows), rows.tokens) == (500, sum(map(len, expected)))
    assert column(rows) == expected
    chosen = [499, 0, -1, 250, np.int32(3), -500, 250]
    assert column(rows.__getitems__(chosen)) == [expected[each] for each in chosen]
    assert plain(rows[-2]["input_ids"]) == expected[-2] and rows.__getitems__([]) == []
    assert rows[0]["input_ids"].dtype == np.int64 and rows[0]["input_ids"].flags.writeable
    assert rows.tokenizer == tokenizer() and rows.sources == {}
    assert column(pickle.loads(pickle.dumps(rows))) == expected
    assert len(pickle.dumps(rows)) < 4_000


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_side_columns_and_nulls(tmp_path, format):
    table = pa.table(
        {
            "input_ids": [[1, 2], None, [], [3]],
            "name": ["a", None, "c", "d"],
            "meta": [{"n": 1}, {"n": 2}, None, {"n": 4}],
            "meta.n": [0.5, 1.5, None, 2.5],
            "words": [[0, None], [1], [], None],
        }
    )
    rows = written(table, tmp_path, format=format)
    assert plain(list(rows)) == table.to_pylist() and rows.tokens == 3
    assert column(rows.windows(3)) == [[1, 2, 3]] and rows.tokenizer is None


@pytest.mark.parametrize("format", FORMATS)
def test_splits(data, tmp_path, format):
    for each in {format, "parquet"}:
        run(data, tmp_path / each, documents(), format=each, validation_share=0.2)
    for split in ("train", "validation"):
        ids = concatenated(pq.read_table(tmp_path / "parquet" / split)["input_ids"].to_pylist())
        assert column(load(tmp_path / format, split=split).windows(len(ids))) == [ids]


@pytest.mark.parametrize("format", ROW_FORMATS)
@pytest.mark.parametrize("lengths", [[], [0, 0], [0, 0, 3, 0, 2, 0]])
def test_empty_rows_and_splits(tmp_path, format, lengths):
    rows = written(table := numbered(lengths), tmp_path, format=format)
    assert column(rows) == table["input_ids"].to_pylist() and rows.tokens == sum(lengths)
    assert column(rows.windows(5, return_seq_lengths=True), "seq_lengths") == [[3, 2]] * any(
        lengths
    )


@pytest.mark.parametrize("name", ["parquet", "arrow", "megatron", "datatrove", "nanogpt"])
def test_the_releases_formats(name):
    expected = pq.read_table(RELEASE / "finished/parquet")["input_ids"].to_pylist()
    rows = load(RELEASE / "finished" / name)
    assert column(rows.windows(7)) == cut(concatenated(expected), 7)
    assert name == "nanogpt" or column(rows) == expected
    assert rows.tokenizer.eos_token_id == expected[0][-1]


@pytest.mark.parametrize(
    ("name", "split", "parts"),
    [
        ("finished/packed", "validation", "finished/packed/validation"),
        ("finished/windows", "train", "finished/windows"),
        ("finished/own-steps", "train", "finished/own-steps"),
        ("chat/finished", "train", "chat/finished"),
    ],
)
def test_the_releases_other_jobs(name, split, parts):
    rows, table = load(RELEASE / name, split=split), pq.read_table(RELEASE / parts)
    assert plain(list(rows)) == table.to_pylist()
    pairs = zip(
        *(concatenated(table[n].to_pylist()) for n in ("input_ids", "attention_mask")), strict=True
    )
    assert column(rows.windows(rows.tokens)) == [[id for id, is_real in pairs if is_real]]


@pytest.mark.parametrize("format", ["megatron", "datatrove", "nanogpt"])
def test_a_flat_split_of_several_files(tmp_path, format):
    """The folder is put together by hand, with its manifest listing the files out of order."""
    tables, files = [numbered([3, 0, 4]), numbered([]), numbered([5, 1], 7)], []
    for number, table in enumerate(tables):
        run(table, part := tmp_path / str(number), [], format=format, dtype="uint16")
        manifest = json.loads((part / ".arrowtok/manifest.json").read_text())
        for file in manifest["result"]["files"]:
            name = file["name"].replace("train", f"train-{number:05}")
            shutil.copy(part / file["name"], tmp_path / name)
            files.insert(0, file | {"name": name})
    manifest["result"]["files"] = files
    (tmp_path / ".arrowtok").mkdir()
    (tmp_path / ".arrowtok/manifest.json").write_text(json.dumps(manifest))
    assert column(load(tmp_path).windows(4)) == cut(list(range(13)), 4)
    if format != "nanogpt":
        assert column(load(tmp_path)) == pa.concat_tables(tables)["input_ids"].to_pylist()
        windows = load(tmp_path).windows(4, return_seq_lengths=True)
        assert column(windows, "seq_lengths") == [[3, 1], [3, 1], [4]]


@pytest.mark.filterwarnings("ignore:The new rows are in a file of their own")
@pytest.mark.parametrize("format", FORMATS)
def test_appending_leaves_a_loaded_dataset_as_it_was(tmp_path, format):
    (inputs := tmp_path / "in").mkdir()
    save(reviews()[:300], inputs / "b.parquet")
    old = written(inputs, tmp_path / "out", documents(), format=format)
    save(reviews()[300:], inputs / "a.parquet")
    new = written(inputs, tmp_path / "out", documents(), format=format, append=True)
    for rows, count in ((old, 300), (new, 500)):
        assert column(rows.windows(rows.tokens)) == [concatenated(oracle_ids(eos=True)[:count])]


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_a_remote_folder(data, tmp_path, s3_bucket, format):  # noqa: F811
    local = written(data, tmp_path / "out", documents(), format=format)
    remote = pickle.loads(pickle.dumps(written(data, s3_bucket, documents(), format=format)))
    options = {"return_position_ids": format != "nanogpt"}
    windows = remote.windows(50, **options)
    assert plain(list(windows)) == plain(list(local.windows(50, **options)))
    seen = concatenated(column(windows.batches(12)))
    assert seen != column(windows) and sorted(seen) == sorted(column(windows))
    assert remote.tokenizer == tokenizer()
    if format != "nanogpt":
        assert sorted(column(arrowtok.mix({"all": remote}))) == sorted(column(local))
    run(data, s3_bucket, documents(max_length=99), format=format, overwrite=True, shuffle=True)
    cache.clear()
    with pytest.raises(ArrowtokError, match="has changed since the folder was loaded"):
        list(windows)


@pytest.mark.slow
def test_opening_reads_no_rows_and_imports_no_torch(data, tmp_path, decoded):
    rows = written(data, tmp_path / "out", documents())
    decoded.clear()
    windows = load(tmp_path / "out").windows(64)
    assert len(windows.batches(2)) == rows.tokens // 128 and decoded == []
    windows[40]
    assert set(decoded) == {"input_ids"} and len(decoded) <= 2
    code = "import sys, arrowtok; arrowtok.load(sys.argv[1])[0]; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "out"], check=True)


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_many_files_hold_no_handles(tmp_path, monkeypatch, format):
    use_small_units(monkeypatch, unit_bytes=1, batch_bytes=100)
    rows = written(table := numbered([30] * 64), tmp_path, format=format)
    before = psutil.Process().num_fds()
    assert column(rows) == table["input_ids"].to_pylist()
    assert len(list(tmp_path.glob("part-*"))) > 50 and psutil.Process().num_fds() <= before


def test_the_cache_is_bounded(data, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules[cache.__module__], "CACHE_BYTES", 200_000)
    assert column(written(data, tmp_path / "out", documents())) == oracle_ids(eos=True)
    assert len(cache._entries) == 3


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_a_rewritten_folder_is_never_read_as_the_old_one(tmp_path, format, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old = written(numbered([2, 2]), "out", format=format)
    pickled = pickle.dumps(old)
    monkeypatch.chdir("/")
    # The same job again gives the same files, which are welcome.
    run(numbered([2, 2]), tmp_path / "out", [], format=format, overwrite=True)
    assert column(pickle.loads(pickled)) == [[0, 1], [2, 3]]
    new = written(numbered([2, 2], 4), tmp_path / "out", format=format, overwrite=True)
    assert column(new) == [[4, 5], [6, 7]]
    assert column(old) == [[0, 1], [2, 3]]  # It is in the cache.
    cache.clear()
    for rows in (old, pickle.loads(pickled)):
        with pytest.raises(ArrowtokError, match="has changed since the folder was loaded"):
            rows[0]
    shutil.rmtree(tmp_path / "out")
    with pytest.raises(ArrowtokError, match="has changed since the folder was loaded"):
        new[0]


def test_padding_that_no_mask_shows_is_warned_of(data, tmp_path):
    report = run(data, tmp_path / "out", [documents(), Pack(60, remainder="pad")], format="nanogpt")
    with pytest.warns(ArrowtokWarning, match=f"holds {report.padding} ids of padding") as caught:
        assert load(tmp_path / "out").tokens == report.tokens + report.padding
    assert caught[0].filename == __file__


def test_folders_that_are_refused(tmp_path):
    for folder, message in [
        (RELEASE / "half-done/own-steps", "has not finished"),
        (RELEASE / "finished/packed/train", "not the output of an arrowtok job"),
        (tmp_path / "nothing", "not the output of an arrowtok job"),
        (3, "folder must be a path"),
    ]:
        with pytest.raises(ArrowtokError, match=message):
            load(folder)
    run(numbered([2, 2]), tmp_path, [], format="megatron")
    with pytest.raises(ArrowtokError, match=r"no split 'validation'\. Its splits are: 'train'"):
        load(tmp_path, split="validation")
    with pytest.raises(ArrowtokError, match="Did you mean 'split'"):
        load(tmp_path, splits="train")
    (tmp_path / "UNFINISHED").touch()
    with pytest.raises(ArrowtokError, match="has not finished"):
        load(tmp_path)
    (tmp_path / "UNFINISHED").unlink()
    os.truncate(tmp_path / "train.idx", 10)
    with pytest.raises(ArrowtokError, match=r"train\.idx in .* is not of the size"):
        load(tmp_path)
    (tmp_path / "train.bin").unlink()
    with pytest.raises(ArrowtokError, match=r"train\.bin in .* is missing"):
        load(tmp_path)
    (tmp_path / ".arrowtok/manifest.json").write_text("[]")
    with pytest.raises(ArrowtokError, match="is damaged"):
        load(tmp_path)


def test_a_damaged_tokenizer_is_an_error(tmp_path):
    rows = written(reviews()[:2], tmp_path, documents())
    next(tmp_path.glob(".arrowtok/tokenizers/*.json")).write_text("{}")
    with pytest.raises(ArrowtokError, match=r"The tokenizer in .* is damaged"):
        rows.batches(1)


def test_a_damaged_index_is_an_error(tmp_path):
    run(numbered([2, 2, 2]), tmp_path, [], format="datatrove")
    np.array([2, 99, 6], "<u8").tofile(tmp_path / "train.ds.index")
    with pytest.raises(ArrowtokError, match=r"index of train\.ds in .* is damaged"):
        load(tmp_path)[1]


def test_bad_indices(tmp_path):
    rows = written(reviews()[:3], tmp_path)
    for index in (3, -4, 10**30):
        with pytest.raises(IndexError, match="among 3 rows") as caught:
            rows[index]
        assert isinstance(caught.value, ArrowtokError)
    for index in ("text", 1.0, slice(2), [0, 1]):
        with pytest.raises(ArrowtokError, match="must be one integer"):
            rows[index]


def test_nanogpt_has_only_windows(tmp_path):
    ids = written(numbered([2, 2]), tmp_path, format="nanogpt", dtype="uint32")
    uses = [len, list, lambda x: x[0], lambda x: x.batches(1), lambda x: arrowtok.mix({"a": x})]
    for use in [*uses, lambda x: x.__arrowtok_source__()]:
        with pytest.raises(ArrowtokError, match=r"has no rows.*windows\(length\)"):
            use(ids)
    with pytest.raises(ArrowtokError, match="cannot give position_ids"):
        ids.windows(2).windows(2, return_position_ids=True)
    assert "4 tokens" in repr(ids)
