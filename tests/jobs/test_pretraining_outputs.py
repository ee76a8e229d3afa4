"""Shuffled documents, several flat files, and a job's output as the input of another."""

from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
import transformers

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Tokenize, run
from arrowtok.jobs.inspection import Inspection
from tests.jobs.folders import column, concatenated, contents, data, oracle_ids, reviews, tokenizer
from tests.support import FIXTURES

__all__ = ["data"]

IDS = oracle_ids(eos=True)


def step(name="bpe"):
    return Tokenize(tokenizer(name), append_eos=name == "bpe")


def documents_in(folder):
    """The tokens of each document, gathered from the pieces that packed rows name."""
    found = {}
    for row in pq.read_table(folder).to_pylist():
        ids = iter(row["input_ids"])
        for id, length in zip(row["id"], row["seq_lengths"], strict=True):
            found.setdefault(id, []).extend(next(ids) for _ in range(length))
    return found


@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
@pytest.mark.parametrize("shuffle", [False, "documents"])
def test_a_packed_row_names_its_documents(data, tmp_path, strategy, shuffle):
    pack = Pack(48, strategy=strategy, remainder="pad", document_columns=["id"])
    report = run(data, tmp_path / "out", [step(), pack], shuffle=shuffle)
    found = {id: sorted(ids) for id, ids in documents_in(tmp_path / "out").items()}
    assert found == dict(zip(reviews()["id"].to_pylist(), map(sorted, IDS), strict=True))
    assert report.tokens == sum(map(len, IDS))
    assert [(each.rows_in, each.rows_out) for each in report.steps] == [
        (500, 500),
        (500, report.rows),
    ]


def test_shuffled_documents_mix_within_rows(data, tmp_path):
    steps = [step(), Pack(512, document_columns=["id"])]
    run(data, tmp_path / "out", steps, shuffle="documents")
    rows = column(tmp_path / "out", "id")
    assert np.mean([min(ids) < 250 <= max(ids) for ids in rows]) > 0.9
    assert {len(ids) for ids in column(tmp_path / "out")[:-1]} == {512}


@pytest.mark.slow
def test_shuffled_documents_are_the_same_for_any_workers(data, tmp_path):
    steps = [lambda batch: batch, step(), Pack(64)]
    options = {"shuffle": "documents", "validation_share": 0.2, "remove_columns": "text"}
    run(data, tmp_path / "one", steps, **options)
    run(data, tmp_path / "two", steps, **options, shard=(1, 3))
    run(data, tmp_path / "two", steps, **options, num_proc=2)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


def test_without_packing_documents_are_rows(data, tmp_path):
    for shuffle in (True, "documents"):
        run(data, tmp_path / str(shuffle), step(), shuffle=shuffle)
    assert column(tmp_path / "True") == column(tmp_path / "documents") != IDS


def test_the_short_row_of_a_shuffled_flat_file_is_its_last(data, tmp_path):
    for format in ("nanogpt", "megatron"):
        run(data, tmp_path / format, [step(), Pack(50)], format=format, shuffle=True)
    *full, last = rows = [row["input_ids"] for row in arrowtok.load(tmp_path / "megatron")]
    assert {*map(len, full)} == {50} and len(last) == sum(map(len, IDS)) % 50 > 0
    assert np.array_equal(np.fromfile(tmp_path / "nanogpt/train.bin", "<u2"), np.concatenate(rows))


def test_short_rows_in_a_file_with_no_index_get_a_warning(data, tmp_path):
    with pytest.warns(ArrowtokWarning, match="Some packed rows are short"):
        run(data, tmp_path / "out", [step(), Pack(50, strategy="best_fit")], format="nanogpt")


@pytest.mark.parametrize("format", ["megatron", "datatrove"])
@pytest.mark.parametrize("most", [60, 3000, 12_000, 10**9])
def test_flat_files_stay_within_a_limit(data, tmp_path, format, most):
    limit = 30 if most == 60 else 500
    report = run(
        data, tmp_path / "out", step(), format=format, max_tokens_per_file=most, limit=limit
    )
    files = [file for file in Inspection(tmp_path / "out").manifest.files if file.rows]
    assert all(file.tokens <= most or file.rows == 1 for file in files)
    assert len(files) <= 2 * report.tokens / most + 1
    assert [row["input_ids"].tolist() for row in arrowtok.load(tmp_path / "out")] == IDS[:limit]
    assert Inspection(tmp_path / "out").problems() == []


def test_limited_files_with_splits_a_shuffle_and_workers(data, tmp_path):
    options = {"shuffle": True, "validation_share": 0.2, "max_tokens_per_file": 5000}
    report = run(
        data, tmp_path / "out", [step(), Pack(50)], format="nanogpt", num_proc=2, **options
    )
    assert {"train_00000.bin", "train_00003.bin", "val_00000.bin"} < set(report.files)
    files = [np.fromfile(tmp_path / "out" / name, "<u2").tolist() for name in report.files]
    assert max(map(len, files)) <= 5000
    assert Counter(concatenated(files)) == Counter(concatenated(IDS))
    with pytest.raises(ArrowtokError, match="max_tokens_per_file applies only to megatron"):
        run(data, tmp_path / "table", step(), max_tokens_per_file=5)


@pytest.mark.parametrize("format", ["parquet", "arrow"])
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_job_over_another_keeps_its_splits(data, tmp_path, format, is_whole):
    first, second = tmp_path / "first", tmp_path / "second"
    report = run(data, first, step(), validation_share=0.2, format=format)
    inputs = first if is_whole else [first / "train", first / "validation"]
    assert run(inputs, second, []).validation_rows == report.validation_rows
    held_out = [row["id"] for row in arrowtok.load(first, split="validation")]
    assert column(second / "validation", "id") == held_out
    with pytest.warns(ArrowtokWarning, match="two splits"):
        arrowtok.stream(inputs, [])
    assert run(first / "validation", tmp_path / "third", []).validation_rows == 0


def test_outputs_of_different_tokenizers_are_not_one_input(data, tmp_path):
    padded = arrowtok.Tokenizer.from_pretrained(FIXTURES / "bpe", padding_side="left")
    for name, each in {"a": step(), "b": Tokenize(padded), "c": step("wordpiece")}.items():
        run(data, tmp_path / name, each, limit=5)
    assert run([tmp_path / "a", tmp_path / "b"], tmp_path / "out", []).rows == 10
    for function in (arrowtok.stream, lambda inputs, steps: run(inputs, tmp_path / "no", steps)):
        with pytest.raises(ArrowtokError, match="written with different tokenizers"):
            function([tmp_path / "a", tmp_path / "c"], [])


def test_a_loaded_dataset_brings_its_tokenizer(data, tmp_path):
    run(data, tmp_path / "first", step(), format="datatrove")
    loaded, pack = arrowtok.load(tmp_path / "first"), Pack(50, remainder="pad")
    run(loaded, tmp_path / "out", pack)
    packed = arrowtok.load(tmp_path / "out")
    assert packed.tokenizer == tokenizer()
    assert packed[-1]["input_ids"][-1] == tokenizer().pad_token_id == 1
    run(loaded, tmp_path / "flat", [], format="megatron")
    assert Inspection(tmp_path / "flat").manifest.settings["dtype"] == "uint16"
    assert arrowtok.stream(loaded, []).to_reader().read_all()["input_ids"].to_pylist() == IDS


def test_a_mix_that_repeats_rows_is_split_by_key(data, tmp_path):
    run(data, tmp_path / "first", step())
    mixed = arrowtok.mix({"a": arrowtok.load(tmp_path / "first")}, tokens=60_000)
    with pytest.warns(ArrowtokWarning, match="validation_key='input_ids'"):
        run(mixed, tmp_path / "leaky", [], validation_share=0.2)
    run(mixed, tmp_path / "out", [], validation_share=0.2, validation_key="input_ids")
    assert not {*column(tmp_path / "out/train", "id")} & {
        *column(tmp_path / "out/validation", "id")
    }


@pytest.mark.parametrize("added", [[], ["<new>"]])
def test_datatroves_metadata_names_a_tokenizer_that_loads(data, tmp_path, added):
    tok = arrowtok.Tokenizer.from_pretrained(FIXTURES / "bpe")
    tok.add_tokens(added)
    run(data, tmp_path / "out", Tokenize(tok), format="datatrove", limit=3)
    name, size = (tmp_path / "out/train.ds.metadata").read_text().splitlines()[0].split("|")
    assert (name == str(FIXTURES / "bpe"), size) == (not added, "2")
    assert transformers.AutoTokenizer.from_pretrained(name).get_vocab() == tok.get_vocab()
