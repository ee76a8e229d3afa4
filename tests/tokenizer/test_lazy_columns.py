"""In `Dataset.map`, what a function does not read stays in Arrow, and the rest is real lists."""

import copy
import json
import pickle

import datasets
import pyarrow as pa
import pytest

from arrowtok.tokenizer import lazy_columns
from tests.integrations.transformers.common import pair
from tests.steps.support import fixture, reviews

OPTIONS = {"return_offsets_mapping": True, "return_length": True, "return_token_type_ids": False}
each_tokenizer = pytest.mark.parametrize(
    "load", [lambda: fixture("bpe"), lambda: pair("bpe")[0]], ids=["Tokenizer", "AutoTokenizer"]
)


def mapped(tok, use, dataset=None, **options):
    def function(batch):
        result = tok(list(map(str, batch["text"])), **OPTIONS)
        return result if (used := use(result)) is None else used

    dataset = datasets.Dataset(reviews()) if dataset is None else dataset
    result = dataset.map(function, batched=True, new_fingerprint="unused", **options)
    return result.features, result.to_dict()


@pytest.fixture
def in_arrow(monkeypatch):
    """The names of the columns that reach the writer as Arrow arrays."""
    names, write = set(), datasets.arrow_writer.ArrowWriter.write_batch
    assert lazy_columns.hands_over()

    def spy(self, batch, *args, **kwargs):
        names.update(n for n, v in batch.items() if isinstance(v, pa.Array | pa.ChunkedArray))
        return write(self, batch, *args, **kwargs)

    monkeypatch.setattr(datasets.arrow_writer.ArrowWriter, "write_batch", spy)
    return names


def labels_and_pops(result):
    result["label"] = [len(result.word_ids(row)) for row in range(60)]
    result.pop("length")


@each_tokenizer
@pytest.mark.parametrize("kind", [None, "numpy"])
def test_unread_columns_reach_the_writer_in_arrow(load, kind, in_arrow):
    dataset = datasets.Dataset(reviews()).with_format(kind)
    options = {"dataset": dataset, "remove_columns": dataset.column_names}
    ours = mapped(load(), labels_and_pops, **options)
    assert in_arrow == {"input_ids", "attention_mask", "offset_mapping"}
    assert ours == mapped(pair("bpe")[1], labels_and_pops, **options)


def real(column):
    assert type(column) is list and type(column[0]) in (list, int)
    return column


USES = {
    "nothing": lambda r: None,
    "append": lambda r: r["input_ids"][0].append(7),
    "row": lambda r: r["attention_mask"].__setitem__(1, [0]),
    "data": lambda r: r.data.__setitem__("input_ids", real(r.data["attention_mask"])),
    "attribute": lambda r: r.input_ids[2].clear(),
    "get": lambda r: real(r.get("input_ids")).reverse(),
    "setdefault": lambda r: real(r.setdefault("input_ids", None)).reverse(),
    "values": lambda r: [real(each).reverse() for each in r.values()] and None,
    "items": lambda r: {name: real(each) for name, each in r.items()},
    "dict": lambda r: {name: real(each) for name, each in dict(r).items()},
    "spread": lambda r: {name: real(each) for name, each in {**r}.items()},
    "keywords": lambda r: (lambda input_ids, **_: {"ids": real(input_ids)})(**r),
    "or": lambda r: {"ids": real(({} | r)["input_ids"]), "mask": real((r | {})["attention_mask"])},
    "update": lambda r: r.update(input_ids=[[1]] * 60),
    "popitem": lambda r: real(r.popitem()[1]) and r.data.clear(),
    "copy": lambda r: r.copy(),
    "shallow": lambda r: copy.copy(r)["input_ids"][0].append(7),
    "deep": lambda r: copy.deepcopy(r)["input_ids"][0].append(7),
    "pickle": lambda r: pickle.loads(pickle.dumps(r)),
    "json": lambda r: json.loads(json.dumps(r.data)),
    "equal": lambda r: {"same": [r == dict(copy.deepcopy(r)) and not r != r] * 60},  # noqa: SIM202
    "struct": lambda r: {"ids": pa.array([r.data]).to_pylist()[0]["input_ids"]},
    "table": lambda r: pa.table(r.data),
}


@each_tokenizer
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_any_use_gives_what_it_gives_with_transformers(load, use):
    assert mapped(load(), use) == mapped(pair("bpe")[1], use)


@each_tokenizer
def test_a_result_that_is_kept_is_still_lists(load):
    mapped(load(), (kept := []).append)
    assert real(kept[0]["input_ids"]) and type(kept[0]["offset_mapping"][0][0]) is tuple
    assert all(map(real, kept[0].values()))


@each_tokenizer
def test_an_old_column_of_the_same_name_keeps_its_type(load):
    dataset = datasets.Dataset(reviews().append_column("input_ids", pa.array([[0]] * 60)))
    assert mapped(load(), USES["nothing"], dataset) == mapped(
        pair("bpe")[1], USES["nothing"], dataset
    )


@each_tokenizer
def test_lists_are_the_fallback(load, in_arrow, monkeypatch):
    monkeypatch.setattr(lazy_columns, "hands_over", lambda: False)
    assert mapped(load(), USES["nothing"]) == mapped(pair("bpe")[1], USES["nothing"])
    assert "input_ids" not in in_arrow


def test_the_trial_fails_where_datasets_works_otherwise(monkeypatch):
    assert lazy_columns.hands_over.__wrapped__()
    monkeypatch.setattr(lazy_columns, "_CHECK", "another name")
    assert not lazy_columns.hands_over.__wrapped__()


@each_tokenizer
def test_maps_by_row_iterables_and_transforms(load):
    texts = reviews()["text"].to_pylist()
    by_row = datasets.Dataset.from_dict({"text": [texts, texts[::-1]]})
    flat = datasets.Dataset.from_dict({"text": texts})

    def results(tok):
        yield by_row.map(
            lambda row: tok(row["text"], **OPTIONS), new_fingerprint="unused"
        ).to_dict()
        yield list(
            flat.to_iterable_dataset().map(
                lambda batch: tok(batch["text"], **OPTIONS), batched=True
            )
        )
        yield dict(flat.with_transform(lambda batch: tok(batch["text"], **OPTIONS))[:])

    assert list(results(load())) == list(results(pair("bpe")[1]))


def test_ours_stays_a_dict_of_its_class():
    def check(result):
        assert isinstance(result, dict) and type(result.copy()) is type(result)
        assert result.copy().word_ids(3) == result.word_ids(3)
        assert json.loads(json.dumps(result))["input_ids"] == result["input_ids"]

    mapped(fixture("bpe"), check)
