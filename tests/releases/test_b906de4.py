"""What users stored with the release b906de4 opens whole. See make.py among its fixtures."""

import importlib.util
import json
import pickle
import shutil
import subprocess
import sys

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets.fingerprint import Hasher

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning
from arrowtok.io import batching
from tests.support import FIXTURES

RELEASE = FIXTURES / "release-b906de4"
WEIGHTED = FIXTURES / "inputs/weight-zero.jsonl"

_spec = importlib.util.spec_from_file_location("cases", RELEASE / "cases.py")
cases = sys.modules["cases"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(cases)


def unpickled(name):
    return pickle.loads((RELEASE / f"pickles/{name}.pickle").read_bytes())


def stored_json(name):
    return json.loads((RELEASE / name).read_text())


def jobs_in(folder):
    names = sorted(path.name for path in (RELEASE / folder).iterdir())
    own = pytest.mark.release_python
    return [pytest.param(name, marks=own) if name == "own-steps" else name for name in names]


def times_written(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "lock" not in str(path)[-12:])
    return {path.relative_to(folder): path.stat().st_mtime_ns for path in files}


def rows_of(folder):
    """By file. Parquet is read, since its bytes follow the version of pyarrow."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".arrowtok" not in path.parts)
    return {
        path.relative_to(folder): pq.read_table(path)
        if path.suffix == ".parquet"
        else path.read_bytes()
        for path in files
    }


def totals(report):
    names = ("finished", "input_rows", "rows", "validation_rows", "tokens", "padding", "capacity")
    return [getattr(report, name) for name in (*names, "lengths", "files")]


@pytest.mark.parametrize("name", jobs_in("finished"))
def test_a_finished_job_returns_its_report_and_rewrites_nothing(name, tmp_path):
    folder = shutil.copytree(RELEASE / "finished" / name, tmp_path / "out")
    before = times_written(folder)
    assert cases.run(name, folder) == unpickled("reports")[name]
    assert times_written(folder) == before


@pytest.mark.parametrize("num_proc", [None, 2])
@pytest.mark.parametrize("name", jobs_in("half-done"))
def test_a_half_done_job_finishes_to_the_same_rows(name, num_proc, tmp_path):
    folder = shutil.copytree(RELEASE / "half-done" / name, tmp_path / "out")
    done = times_written(folder / ".arrowtok/tasks")
    report = cases.run(name, folder, num_proc=num_proc)
    assert rows_of(folder) == rows_of(RELEASE / "finished" / name)
    assert totals(report) == totals(unpickled("reports")[name])
    assert times_written(folder / ".arrowtok/tasks").items() >= done.items()


def test_a_missing_part_of_a_finished_job_is_made_again(tmp_path):
    folder = shutil.copytree(RELEASE / "finished/windows", tmp_path / "out")
    (folder / "part-00001.parquet").unlink()
    cases.run("windows", folder)
    assert rows_of(folder) == rows_of(RELEASE / "finished/windows")


def test_another_job_is_still_told_apart(tmp_path):
    folder = shutil.copytree(RELEASE / "finished/own-steps", tmp_path / "out")
    steps, options = cases.jobs()["own-steps"]
    steps[2] = cases.normalizers.Replace(cases.arrowtok.Regex("[.]"), "")
    with pytest.raises(ArrowtokError, match=r"another job.*step 3 \(Replace\) changed"):
        cases.arrowtok.run(cases.INPUT, folder, steps, **options)


def test_map_dataset_finds_its_cache(tmp_path):
    cache = shutil.copytree(RELEASE / "cache", tmp_path / "cache")
    before = times_written(cache)
    assert len(cases.map_dataset(cache)) == 60
    assert times_written(cache) == before


@pytest.mark.parametrize("batch_bytes", [batching.BATCH_BYTES, 1])
@pytest.mark.release_python
def test_a_stream_goes_on_from_its_state(batch_bytes, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", batch_bytes)
    stream = cases.stream()
    stream.load_state_dict(stored_json("stream-state.json"))
    rest = [row for batch in stream for row in batch["input_ids"].to_pylist()]
    assert rest == stored_json("stream-rest.json")


@pytest.mark.parametrize("kind", ["tokenizers", "steps", "components", "functions"])
def test_pickles_equal_what_is_made_today(kind):
    stored, today = unpickled(kind), getattr(cases, kind)()
    assert stored == (today if kind == "functions" else {name: today[name] for name in stored})


def test_unpickled_steps_work():
    stored, dataset = unpickled("steps"), datasets.Dataset.from_dict({"text": ["A kettle."]})
    ids = unpickled("tokenizers")["bpe"].encode("A kettle.")
    assert dataset.map(stored["Tokenize"], batched=True)[0]["input_ids"] == ids
    assert stored["Replace"](pa.array(["kettle"])).to_pylist() == ["k_ttl_"]


def test_a_pickled_encoding_keeps_its_details():
    (stored, span), today = unpickled("encoding"), cases.encoding()
    assert stored == today and type(stored) is type(today)
    assert stored.word_ids(1) == today.word_ids(1) and span == today.token_to_chars(1, 0)


def test_pickles_open_in_a_process_that_has_imported_nothing():
    code = "import pickle, sys; [pickle.load(open(name, 'rb')) for name in sys.argv[1:]]"
    subprocess.run([sys.executable, "-c", code, *RELEASE.glob("pickles/*")], check=True)


@pytest.mark.release_python
def test_fingerprints_are_kept():
    today = cases.steps() | cases.tokenizers() | cases.components()
    stored = stored_json("fingerprints.json")
    changed = {name for name in stored if Hasher.hash(today[name]) != stored[name]}
    assert changed == {"TokenizeChat", "TokenizeCompletion"}  # Their caches must not be reused.


def chat_step():
    return arrowtok.TokenizeChat(arrowtok.Tokenizer.from_pretrained(FIXTURES / "bpe"))


def test_a_finished_chat_job_is_kept_with_a_warning(tmp_path):
    folder = shutil.copytree(RELEASE / "chat/finished", tmp_path / "out")
    before = times_written(folder)
    with pytest.warns(ArrowtokWarning, match="before TokenizeChat was corrected.*overwrite=True"):
        assert arrowtok.run(WEIGHTED, folder, chat_step()).rows == 1
    assert times_written(folder) == before
    with pytest.raises(ArrowtokError, match="another job"):
        arrowtok.run(WEIGHTED, folder, chat_step(), shuffle=True)


def test_a_half_done_chat_job_is_written_anew(tmp_path):
    folder = shutil.copytree(RELEASE / "chat/half-done", tmp_path / "out")
    with pytest.warns(ArrowtokWarning, match="all of it is written anew"):
        arrowtok.run(WEIGHTED, folder, chat_step())
    arrowtok.run(WEIGHTED, tmp_path / "new", chat_step())
    assert rows_of(folder) == rows_of(tmp_path / "new") != rows_of(RELEASE / "chat/finished")


def test_a_chat_stream_goes_on_with_a_warning():
    stream = arrowtok.stream(FIXTURES / "chats.jsonl", chat_step(), batch_size=1)
    whole = list(stream)
    with pytest.warns(ArrowtokWarning, match="before TokenizeChat was corrected"):
        stream.load_state_dict(stored_json("chat/stream-state.json"))
    assert list(stream) == whole[1:]
