"""`FormatText`, against `str.format`."""

import datetime
import pickle
from decimal import Decimal

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arrowtok
from arrowtok import ArrowtokError, FormatText

ALPACA = FormatText(
    "{instruction}\n\n{input}", column="prompt", if_empty={"input": "{instruction}"}
)
ROWS = {"instruction": ["Add", "Sing", "Hum"], "input": ["1, 2", "", None]}
PROMPTS = ["Add\n\n1, 2", "Sing", "Hum"]


def formatted(template, columns, **options):
    return FormatText(template, **options)(pa.record_batch(columns))["text"].to_pylist()


@given(
    st.lists(st.sampled_from(["{a}", "{b c}", "{{", "}}", "é", "\n", "%s", "\\"])),
    st.lists(st.tuples(st.text("{a}é\0 "), st.integers(-(2**63), 2**63 - 1)), min_size=1),
)
def test_it_equals_str_format(parts, rows):
    template = "".join([*parts, "{a}"])
    columns = dict(zip(("a", "b c"), map(list, zip(*rows, strict=True)), strict=True))
    expected = [template.format_map({"a": text, "b c": number}) for text, number in rows]
    assert formatted(template, columns) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([20, 7.5, 0.1, 12345678901, float("inf")], ["20", "7.5", "0.1", "12345678901", "inf"]),
        (pa.array([0.1], pa.float32()), ["0.1"]),
        ([Decimal("1.50")], ["1.50"]),
        ([True], ["true"]),
        ([datetime.date(2020, 2, 29)], ["2020-02-29"]),
        (pa.array([3, 3]).dictionary_encode(), ["3", "3"]),
        (pa.array(["x"]).dictionary_encode(), ["x"]),
        (pa.array(["x"], pa.string_view()), ["x"]),
    ],
)
def test_how_values_are_written(values, expected):
    assert formatted("{a}", {"a": values}) == expected


def test_fields_of_structs_and_the_written_column_can_be_read():
    assert formatted("{meta.title}: {text}", {"meta": [{"title": "A"}], "text": ["b"]}) == ["A: b"]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{a:>9}", "format spec, at 'a'"),
        ('{"key": {a}}', "format spec.*write {{ or }}"),
        ("{a!r}", "conversion"),
        ("{a[0]}", "indexing"),
        ("{a.upper}", "attribute access"),
        ("{}", "no name"),
        ("{a", "write {{ or }}"),
        ("a", "has no field"),
        ("{a}\udcff", "surrogates"),
        ("{b}", "There is no column 'b'"),
        ("{lists}", "'lists' holds list"),
    ],
)
def test_refused_templates(template, cause):
    with pytest.raises(ArrowtokError, match=cause):
        formatted(template, {"a": ["x"], "lists": [[1]]})


@pytest.mark.parametrize("if_empty", ["input", 3, {"a": None}, {1: "x"}, {"a": "{a!r}"}])
def test_refused_second_wordings(if_empty):
    with pytest.raises(ArrowtokError):
        FormatText("{a}", if_empty=if_empty)


def test_the_first_wording_that_applies_is_used():
    columns = {"a": ["x", "", "x", ""], "b": ["y", "y", "", ""]}
    wordings = {"a": "no a", "b": "only {a}"}
    assert formatted("{a}{b}", columns, if_empty=wordings) == ["xy", "no a", "only x", "no a"]
    swapped = FormatText("{a}{b}", if_empty=dict(reversed(wordings.items())))
    assert swapped.describe() != FormatText("{a}{b}", if_empty=wordings).describe()


NULLS = {"id": [0, 1, 2], "input": [None, None, "i"], "task": ["a", None, "c"]}


def test_a_null_is_an_error_only_in_the_rows_own_template():
    with pytest.raises(ArrowtokError, match="column 'task', row 1: the value is null"):
        formatted("{input}{task}", NULLS, if_empty={"input": "<{task}>"})


@pytest.mark.parametrize(
    ("nulls", "expected", "counted"),
    [
        ("keep", {0: "<a>", 1: None, 2: "ic"}, 0),
        ("empty", {0: "<a>", 1: "<>", 2: "ic"}, 1),
        ("drop", {0: "<a>", 2: "ic"}, 1),
    ],
)
def test_nulls(nulls, expected, counted, tmp_path):
    step = FormatText("{input}{task}", if_empty={"input": "<{task}>"}, nulls=nulls)
    assert arrowtok.run(pa.table(NULLS), tmp_path, step).null_rows == counted
    written = pq.read_table(tmp_path).to_pydict()
    assert dict(zip(written["id"], written["text"], strict=True)) == expected


def test_every_way_to_run_it():
    dataset, step = datasets.Dataset.from_dict(ROWS), pickle.loads(pickle.dumps(ALPACA))
    assert step == ALPACA
    assert list(dataset.map(step, batched=True, batch_size=1)["prompt"]) == PROMPTS
    lazy = dataset.to_iterable_dataset().map(step, batched=True, batch_size=1)
    assert [row["prompt"] for row in lazy] == PROMPTS
    assert list(arrowtok.map_dataset(dataset, step)["prompt"]) == PROMPTS
    [batch] = arrowtok.stream(pa.table(ROWS), step)
    assert batch["prompt"].equals(pa.array(PROMPTS, pa.string()))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl", '{"item": "tea", "price": 20}\n{"item": "pie", "price": 7.5}\n'),
        ("in.csv", "item,price\ntea,20\npie,7.5\n"),
    ],
)
def test_numbers_from_files(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    [batch] = arrowtok.stream(tmp_path / name, FormatText("{item}: {price}"))
    assert batch["text"].to_pylist() == ["tea: 20", "pie: 7.5"]
