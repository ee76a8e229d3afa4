import pickle
from pathlib import Path

import datasets
import pyarrow as pa
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Sequence, Value

from arrowtok import ArrowtokError, Pack, Tokenize, map_dataset
from arrowtok.io import memory, units
from tests.steps.support import TOKENS, fixture, reviews, rows, toy, toy_oracle

LABELS = ClassLabel(names=["no", "yes"])


@pytest.fixture
def small_units(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_BYTES", 1000)
    monkeypatch.setattr(units, "SMALLEST_UNIT_BYTES", 1000)


def four_rows():
    data = {"text": ["a", "a b", "a b c d", "a"], "label": [0, 1, 1, 0]}
    return Dataset.from_dict(data).cast_column("label", LABELS)


def stamp(dataset):
    files = [Path(each["filename"]) for each in dataset.cache_files]
    return tuple((file, file.stat().st_mtime_ns) for file in files)


def test_each_split_is_padded_to_its_longest_row_and_keeps_its_features():
    splits = DatasetDict(train=four_rows(), test=four_rows().select([1, 0]))
    result = map_dataset(splits, iter([Tokenize(toy(), padding="longest")]), remove_columns="text")
    assert isinstance(result, DatasetDict)
    assert result["train"][:]["input_ids"] == rows("a___ ab__ abcd a___")
    assert result["test"][:]["input_ids"] == rows("ab a_")
    assert result["test"].features == {
        "label": LABELS,
        "input_ids": Sequence(Value("int32")),
        "attention_mask": Sequence(Value("int8")),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"padding": "longest"}, {"max_length": 8, "return_overflowing_tokens": True}],
)
def test_workers_give_the_rows_of_one_call(options, small_units):
    dataset, step = Dataset(reviews()).shuffle(seed=1), Tokenize(fixture("bpe"), **options)
    result = map_dataset(dataset, step, num_proc=2)
    assert len(result.cache_files) > 2
    assert result[:] == step(pa.table(dataset[:])).to_pydict()


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
def test_packing_carries_its_remainder_whatever_the_workers(strategy, small_units):
    dataset, tokenize = Dataset(reviews()), Tokenize(fixture("bpe"), append_eos=True)
    steps = [tokenize, Pack(64, strategy=strategy)]
    one, three = (
        map_dataset(dataset, steps, num_proc=count, load_from_cache_file=False) for count in (1, 3)
    )
    assert one[:] == three[:]
    packed = one[:]["input_ids"]
    flat = tokenize(reviews())["input_ids"].combine_chunks().flatten().to_pylist()
    assert sorted(id for row in packed for id in row) == sorted(flat)
    assert strategy == "best_fit" or {len(row) for row in packed[:-1]} == {64}


def test_the_cache_is_hit_until_something_changes(tmp_path):
    four_rows().save_to_disk(tmp_path)
    dataset, step = datasets.load_from_disk(tmp_path), Tokenize(toy_oracle())
    first = map_dataset(dataset, step)
    again = map_dataset(datasets.load_from_disk(tmp_path), Tokenize(toy_oracle()), num_proc=2)
    assert (stamp(again), again._fingerprint) == (stamp(first), first._fingerprint)
    assert tmp_path in stamp(first)[0][0].parents
    others = [
        map_dataset(dataset, Tokenize(toy_oracle(TOKENS[:4] + TOKENS[:3:-1]))),
        map_dataset(dataset, Tokenize(toy_oracle(), max_length=2)),
        map_dataset(dataset, step, remove_columns="text"),
        map_dataset(dataset.select([1, 0]), step),
        map_dataset(dataset, [step, lambda batch: batch]),
        map_dataset(dataset, step, load_from_cache_file=False),
        map_dataset(dataset, step, cache_dir=tmp_path / "elsewhere"),
    ]
    assert len({stamp(each) for each in (first, *others)}) == 8
    assert datasets.load_from_disk(tmp_path)[:] == four_rows()[:]


def test_the_result_is_an_ordinary_dataset(tmp_path):
    result = map_dataset(four_rows().with_format("numpy", columns=["label"]), Tokenize(toy()))
    assert list(result[1]) == ["label", "input_ids", "attention_mask"]
    assert result[1]["input_ids"].shape == (2,)
    result = result.with_format(None)
    assert pickle.loads(pickle.dumps(result))[:] == result[:]
    result.filter(lambda row: row["label"]).save_to_disk(tmp_path)
    assert datasets.load_from_disk(tmp_path)[:]["input_ids"] == rows("ab abcd")


def test_a_column_that_a_step_rewrites_loses_its_feature():
    dataset = Dataset.from_dict({"text": ["a"], "labels": [1]}).cast_column("labels", LABELS)
    result = map_dataset(dataset, Tokenize(toy(), target_column="text"))
    assert result.features["labels"] == Sequence(Value("int32"))


def test_no_rows():
    result = map_dataset(four_rows().select([]), [Tokenize(toy(), padding=True), Pack(4)])
    assert (len(result), result.features["input_ids"]) == (0, Sequence(Value("int32")))


def test_refusals():
    with pytest.raises(ArrowtokError, match="not IterableDataset"):
        map_dataset(four_rows().to_iterable_dataset(), Tokenize(toy()))
    with pytest.raises(ArrowtokError, match="Did you mean 'num_proc'"):
        map_dataset(four_rows(), Tokenize(toy()), num_procs=2)
    with pytest.raises(ArrowtokError, match="column 'text', row 1"):
        map_dataset(Dataset.from_dict({"text": ["a", None]}), Tokenize(toy()), num_proc=2)


@pytest.mark.parametrize("name", ["file", "file/inside"])
def test_a_cache_dir_that_is_no_folder(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(ArrowtokError, match="Set cache_dir"):
        map_dataset(Dataset.from_dict({"text": ["a"]}), Tokenize(toy()), cache_dir=tmp_path / name)


def test_a_cache_dir_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    mapped = map_dataset(Dataset.from_dict({"text": ["a"]}), Tokenize(toy()), cache_dir="~/ids")
    assert Path(mapped.cache_files[0]["filename"]).is_relative_to(tmp_path / "ids")
