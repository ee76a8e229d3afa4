"""Steps inside `dataset.map`."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from functools import cache

import datasets
import pyarrow as pa
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, Sequence, Value
from datasets.fingerprint import Hasher

import arrowtok
from arrowtok import ArrowtokError, Pack, Tokenize
from arrowtok.tokenizer import lazy_columns
from tests.steps.support import (
    TOKENS,
    fixture,
    fixture_oracle,
    ids,
    reviews,
    rows,
    texts,
    toy,
    toy_oracle,
)
from tests.support import FIXTURES

TORCH = pytest.param("torch", marks=pytest.mark.heavy("torch"))
FORMATS = [None, "arrow", "numpy", TORCH, "pandas"]
WINDOWS = {"max_length": 2, "truncation": True, "return_overflowing_tokens": True}
LABELS = ClassLabel(names=["no", "yes"])

pytestmark = pytest.mark.filterwarnings("ignore:To copy construct from a tensor")


@cache
def labelled():
    data = {"text": ["A b c", "D"], "label": [0, 1], "answers": ["A0", "A1"]}
    return Dataset.from_dict(data).cast_column("label", LABELS)


def formatted(dataset, kind):
    if kind == "torch":
        pytest.importorskip("torch")
    return dataset.with_format(kind)


def columns(dataset):
    batch = next(dataset.with_format(None).iter(batch_size=1000))
    return {name: [_plain(row) for row in values] for name, values in batch.items()}


def _plain(row):
    return row.tolist() if hasattr(row, "tolist") else row


@pytest.fixture(params=["lazy", "plain"])
def either_route(request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr(lazy_columns, "hands_over", lambda: False)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("iterable", [False, True])
def test_ids_after_shuffle_select_and_filter(kind, iterable, either_route):
    dataset = Dataset(reviews()).shuffle(seed=0).select(range(5, 50)).filter(lambda r: r["id"] % 3)
    expected = dataset[:] | dict(fixture_oracle("bpe")(dataset[:]["text"]))
    dataset = formatted(dataset.to_iterable_dataset() if iterable else dataset, kind)
    assert columns(dataset.map(Tokenize(fixture("bpe")), batched=True, batch_size=7)) == expected


@pytest.mark.parametrize("kind", [None, "numpy", TORCH])
@pytest.mark.parametrize("iterable", [False, True])
def test_remove_columns(kind, iterable, either_route):
    dataset = formatted(labelled().to_iterable_dataset() if iterable else labelled(), kind)
    mapped = dataset.map(Tokenize(toy()), batched=True, remove_columns=["text", "answers"])
    assert list(columns(mapped)) == ["label", "input_ids", "attention_mask"]


@pytest.mark.parametrize("iterable", [False, True])
def test_remove_columns_in_arrow_format(iterable):
    """A Dataset takes any function's table as the whole result, as the docs warn."""
    dataset = formatted(labelled().to_iterable_dataset() if iterable else labelled(), "arrow")
    mapped = dataset.map(Tokenize(toy()), batched=True, remove_columns=["text"])
    assert ("text" in columns(mapped)) != iterable


@pytest.mark.parametrize("kind", [None, "arrow", "numpy"])
@pytest.mark.parametrize("iterable", [False, True])
def test_a_field_inside_a_column(kind, iterable):
    dataset = Dataset.from_dict({"meta": [{"body": "a b"}, {"body": "c"}]})
    dataset = formatted(dataset.to_iterable_dataset() if iterable else dataset, kind)
    mapped = dataset.map(Tokenize(toy(), column="meta.body", nulls="empty"), batched=True)
    assert columns(mapped)["input_ids"] == rows("ab c")


def test_a_dataset_dict_keeps_its_features():
    splits = DatasetDict(train=labelled(), test=labelled().select([1]))
    for split in splits.map(Tokenize(toy()), batched=True, remove_columns="text").values():
        assert split.features["label"] == LABELS
        assert split.features["attention_mask"] == Sequence(Value("int8"))


def test_features_can_be_chosen():
    features = Features(input_ids=Sequence(Value("uint16")), attention_mask=Sequence(Value("bool")))
    dataset = Dataset.from_dict({"text": ["a b"]})
    mapped = dataset.map(Tokenize(toy()), batched=True, remove_columns="text", features=features)
    assert (mapped.features, mapped[0]["input_ids"]) == (features, ids("ab"))


@pytest.mark.parametrize("options", [{}, WINDOWS])
def test_no_column_is_turned_into_python_objects(options, monkeypatch):
    """This pins what `datasets` does with a result, which it does not document."""
    assert lazy_columns.hands_over()
    written = []
    write = datasets.arrow_writer.ArrowWriter.write_batch

    def spy(self, batch, *args, **kwargs):
        written.extend(batch.values())
        return write(self, batch, *args, **kwargs)

    monkeypatch.setattr(datasets.arrow_writer.ArrowWriter, "write_batch", spy)
    mapped = labelled().map(Tokenize(toy(), **options), batched=True)
    assert len(written) == len(mapped.column_names) >= 5
    assert all(isinstance(column, pa.ChunkedArray) for column in written)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_first_batch_without_tokens_is_typed(kind):
    dataset = formatted(Dataset.from_dict({"text": ["", "", "a", "b"]}), kind)
    mapped = dataset.map(Tokenize(toy()), batched=True, batch_size=2)
    assert columns(mapped)["input_ids"] == [[], [], ids("a"), ids("b")]
    assert mapped.features["input_ids"] == Sequence(Value("int32"))


def test_longest_is_the_batchs():
    dataset = Dataset.from_dict({"text": ["a", "a b", "a b c d", "a"]})
    mapped = dataset.map(Tokenize(toy(), padding="longest"), batched=True, batch_size=2)
    assert mapped[:]["input_ids"] == rows("a_ ab abcd a___")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("iterable", [False, True])
def test_windows_repeat_the_other_columns(kind, iterable, either_route):
    dataset = formatted(labelled().to_iterable_dataset() if iterable else labelled(), kind)
    mapped = dataset.map(Tokenize(toy(), **WINDOWS), batched=True, batch_size=1)
    assert columns(mapped)["label"] == [0, 0, 1]
    assert iterable or kind == "pandas" or mapped.features["label"] == LABELS


@pytest.mark.parametrize("kind", [None, "numpy"])
def test_repeated_columns_can_be_removed(kind):
    step = Tokenize(toy(), **WINDOWS)
    mapped = (
        labelled().with_format(kind).map(step, batched=True, remove_columns=["text", "answers"])
    )
    assert mapped.column_names[:2] == ["label", "input_ids"]


@pytest.mark.parametrize("kind", FORMATS)
def test_dropped_nulls_take_their_rows_along(kind):
    dataset = Dataset.from_dict({"text": [None, None, "a", None, "b", "c"], "n": range(6)})
    mapped = formatted(dataset, kind).map(Tokenize(toy(), nulls="drop"), batched=True, batch_size=2)
    assert (columns(mapped)["n"], columns(mapped)["input_ids"]) == ([2, 4, 5], rows("a b c"))


def lowercases(tokenize, batch):
    batch["text"] = [text.lower() for text in batch["text"]]
    return tokenize(batch)


def edits_in_place(tokenize, batch):
    batch["text"][0] = "z"
    result = tokenize(batch)
    result["input_ids"][0].append(7)
    return result


def reads(tokenize, batch):
    return {"n": [len(row) for row in tokenize(batch)["input_ids"]], "seen": [len(batch)] * 2}


def pops(tokenize, batch):
    result = tokenize(batch)
    result["mask"] = result.pop("attention_mask")
    del result["input_ids"]
    return result


def overwrites(tokenize, batch):
    result = tokenize(batch)
    result["input_ids"] = [row + [9] for row in result.input_ids]  # noqa: RUF005
    return result


def writes_an_input_column(tokenize, batch):
    result = tokenize(batch)
    result["label"] = [1 - int(label) for label in batch["label"]]
    return result


def spreads(tokenize, batch):
    return {**tokenize(batch), "extra": [1, 2]}


def updates_the_batch(tokenize, batch):
    batch.update(tokenize(batch))
    return batch


def discards_a_result(tokenize, batch):
    tokenize(batch)
    return {"extra": [1, 2]}


def tokenizes_twice(tokenize, batch):
    result = tokenize(batch)
    batch["text"] = ["x", "y z"]
    result["labels"] = tokenize(batch)["input_ids"]
    return result


@pytest.mark.parametrize("remove", [None, ["text", "label", "answers"]])
@pytest.mark.parametrize("form", ["default", "numpy", "iterable"])
@pytest.mark.parametrize(
    "function",
    [
        *(lowercases, edits_in_place, reads, pops, overwrites, writes_an_input_column),
        *(spreads, updates_the_batch, discards_a_result, tokenizes_twice),
    ],
)
def test_inside_a_function_a_step_is_like_a_transformers_tokenizer(function, form, remove):
    dataset, oracle = labelled(), toy_oracle()
    dataset = dataset.to_iterable_dataset() if form == "iterable" else dataset
    dataset = dataset.with_format("numpy") if form == "numpy" else dataset
    # Naming the fingerprint saves hashing the oracle.
    fingerprint = {} if form == "iterable" else {"new_fingerprint": "unused"}
    ours, theirs = (
        dataset.map(
            lambda batch, each=each: function(each, batch),
            batched=True,
            remove_columns=remove,
            **fingerprint,
        )
        for each in (Tokenize(toy()), lambda batch: oracle(list(map(str, batch["text"]))))
    )
    assert columns(ours) == columns(theirs)


@pytest.mark.parametrize("iterable", [False, True])
@pytest.mark.parametrize("name", ["answer", "answers"])
def test_the_callers_batch_keeps_its_rows(iterable, name, either_route):
    step = Tokenize(toy(), **WINDOWS)

    def prepare(batch):
        result = step(batch)
        result[name] = [batch["answers"][row] for row in result.pop("overflow_to_sample_mapping")]
        return result

    dataset = labelled().to_iterable_dataset() if iterable else labelled()
    mapped = columns(dataset.map(prepare, batched=True, remove_columns=labelled().column_names))
    assert mapped[name] == ["A0", "A0", "A1"]
    assert "overflow_to_sample_mapping" not in mapped


def test_new_columns_survive_the_removal_of_old_ones_of_their_name():
    dataset = Dataset.from_dict({"text": ["a b"], "input_ids": [[0]]})
    mapped = dataset.map(Tokenize(toy()), batched=True, remove_columns=dataset.column_names)
    assert mapped[:] == {"input_ids": rows("ab"), "attention_mask": [[1, 1]]}


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("iterable", [False, True])
def test_pack_works_batch_by_batch(kind, iterable, either_route):
    dataset = Dataset.from_dict({"text": ["a b", "c d", "e"]}).map(Tokenize(toy()), batched=True)
    dataset = formatted(dataset.to_iterable_dataset() if iterable else dataset, kind)
    mapped = columns(dataset.map(Pack(3), batched=True, batch_size=2, remove_columns="text"))
    assert mapped["input_ids"] == rows("abc d e")
    assert list(mapped) == ["input_ids", "attention_mask", "seq_lengths"]


def test_steps_compose_inside_map():
    tokenize, pack = Tokenize(toy(), append_eos=True), Pack(3)
    mapped = Dataset.from_dict({"text": ["a", "b c"]}).map(
        lambda b: pack(tokenize(b)), batched=True
    )
    assert mapped[:]["input_ids"] == rows("a$b c$")


def test_an_unbatched_map_is_told_what_to_do():
    with pytest.raises(ArrowtokError, match="batched=True"):
        labelled().map(Tokenize(toy()))


def test_the_cache_is_hit_until_the_tokenizer_or_an_option_changes(tmp_path):
    labelled().save_to_disk(tmp_path / "data")
    dataset = datasets.load_from_disk(tmp_path / "data")

    def written(tokens, **options):
        toy_oracle(tokens).save_pretrained(tmp_path / "tokenizer")
        step = Tokenize(arrowtok.Tokenizer.from_pretrained(tmp_path / "tokenizer"), **options)
        file = dataset.map(step, batched=True).cache_files[0]["filename"]
        return file, os.stat(file).st_mtime_ns  # noqa: PTH116

    swapped = [*TOKENS[:4], "b", "a", *TOKENS[6:]]
    first = written(TOKENS)
    assert written(TOKENS) == first
    assert len({first[0], written(swapped)[0], written(TOKENS, max_length=2)[0]}) == 3


def test_the_fingerprint_follows_the_behaviour_version_but_not_use(monkeypatch):
    step = Tokenize(toy_oracle(), padding=True)
    before = Hasher.hash(step)
    step(texts("a"))
    assert Hasher.hash(step) == before
    monkeypatch.setattr(Tokenize, "_behaviour", Tokenize._behaviour + 1)
    assert Hasher.hash(step) != before


WORKERS = """
    import json, sys
    import datasets, multiprocess, pyarrow.parquet as pq
    import arrowtok

    def mapped(batch, step):
        from arrowtok.resources import thread_count
        result = step(batch)
        result["threads"] = [thread_count()] * len(batch["text"])
        return result

    if __name__ == "__main__":
        method, folder, data = sys.argv[1:]
        multiprocess.set_start_method(method)
        datasets.disable_progress_bars()
        tokenizer = arrowtok.Tokenizer.from_pretrained(folder)
        step = arrowtok.Tokenize(
            tokenizer, padding="max_length", max_length=16, padding_side="left", append_eos=True
        )
        table = pq.read_table(data).slice(0, 60)
        step(table)
        dataset = datasets.Dataset(table)
        result = dataset.map(mapped, batched=True, num_proc=2, fn_kwargs={"step": step})
        print(json.dumps({"hash": datasets.fingerprint.Hasher.hash(step), **result[:]}))
"""


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_of_a_parent_that_has_encoded(method, tmp_path):
    script, folder = tmp_path / "script.py", shutil.copytree(FIXTURES / "bpe", tmp_path / "copy")
    script.write_text(textwrap.dedent(WORKERS))
    command = [sys.executable, script, method, folder, FIXTURES / "reviews.parquet"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    result = json.loads(done.stdout)
    step = Tokenize(
        fixture("bpe"), padding="max_length", max_length=16, padding_side="left", append_eos=True
    )
    assert result.pop("hash") == Hasher.hash(step)
    assert set(result.pop("threads")) == {1}
    assert result == step(reviews()).to_pydict()


def test_windows_over_old_token_columns_can_be_read_whole():
    step, dataset = Tokenize(toy(), **WINDOWS), labelled().map(Tokenize(toy()), batched=True)
    assert dataset.map(lambda batch: dict(step(batch).data), batched=True)[:]["label"] == [0, 0, 1]
