"""Filter: which rows stay, what it refuses, and how it is known again."""

import datetime
import json
import pickle
import subprocess
import sys

import datasets
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow.compute import field

import arrowtok
from arrowtok import ArrowtokError, Filter, Tokenize
from arrowtok.jobs.recipes.conditions import all_of
from tests.steps.support import fixture
from tests.support import FIXTURES

TABLE = pa.table(
    {
        "id": range(5),
        "text": ["a", "héllo", "", None, "long enough"],
        "score": [10, 9, 3, None, 40_000_000],
        "meta": [{"lang": "en"}, {"lang": "fr"}, {"lang": None}, None, {"lang": "en"}],
        "input_ids": [[1], [1, 2], [], None, [1, 2, 3]],
        "kind": pa.array(["x", "yy", "x", None, "yy"]).dictionary_encode(),
        "view": pa.array(["x", "yy", "x", None, "yy"], pa.string_view()),
        "nothing": pa.nulls(5),
    }
)
CSV = """\
id,score,other,flag,day,big
0,10,9,true,2024-01-31,9007199254740993
1,9,10,false,2023-12-01,9007199254740992
2,,1,,,
3,2.5,2,true,2024-06-01,1
"""


def kept(expression, inputs=TABLE):
    batches = arrowtok.stream(inputs, Filter(expression))
    return [int(id) for batch in batches for id in batch["id"].to_pylist()]


@pytest.mark.parametrize(
    ("expression", "ids"),
    [
        (field("score") > 3, [0, 1, 4]),
        (~(field("score") > 3), [2]),
        (field("score") > 9.5, [0, 4]),
        (field("score").is_null() | (field("id") == 0), [0, 3]),
        (field("meta", "lang") == "en", [0, 4]),
        (field("meta.lang") == "en", [0, 4]),
        (~field("meta.lang").isin(["en"]), [1, 2, 3]),
        (pc.utf8_length(field("kind")) == 2, [1, 4]),
        (pc.match_substring(field("view"), "y"), [1, 4]),
        (field("kind") == field("view"), [0, 1, 2, 4]),
        (pc.utf8_length(field("nothing")) > 0, []),
        (pc.list_value_length(field("nothing")) > 0, []),
        (field("nothing") > 0, []),
    ],
)
def test_rows_that_stay(expression, ids):
    assert kept(expression) == ids
    assert Filter(expression)(TABLE).to_pylist() == [TABLE.to_pylist()[id] for id in ids]


@pytest.mark.parametrize(
    ("expression", "ids"),
    [
        (field("score") > 3, [0, 1]),
        (pc.scalar(3) > field("score"), [3]),
        (field("score").isin([9, 2.5]), [1, 3]),
        (field("score") * 2 == 5, [3]),
        (field("score").cast("float64") > field("other").cast("float64"), [0, 3]),
        (field("flag"), [0, 3]),
        (field("day") >= datetime.date(2024, 1, 1), [0, 3]),
        (field("day") >= "2024-01-01", [0, 3]),
        (field("big") == 9007199254740993, [0]),
        (field("other") == "10", [1]),
    ],
)
def test_values_in_csv(tmp_path, expression, ids):
    (path := tmp_path / "in.csv").write_text(CSV)
    assert kept(expression, path) == ids


def test_a_word_among_numbers_is_named_with_its_row():
    with pytest.raises(ArrowtokError, match=r"'score', row 2: .* a number .*'n/a'"):
        Filter(field("score") > 3)({"score": ["1", "", "n/a", "4", "?"]})


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (field("scor") > 3, "no column 'scor'"),
        (field("meta", "language") == "en", "no column 'meta.language'"),
        (field("score") == "3", r"'score' \(int64\)"),
        (field("input_ids") > 3, r"'input_ids' \(list"),
        (field("meta", "lang") > 3, "no kernel"),
        (pc.list_value_length(field("text")) > 3, r"'text' \(string\)"),
        (field("score") + 1, "not true or false"),
        (field("text") > "3", "'10' before '9'"),
        (field("text") > field("kind"), "'10' before '9'"),
    ],
)
def test_refused_before_anything_is_written(tmp_path, expression, cause):
    with pytest.raises(ArrowtokError, match=cause):
        arrowtok.run(TABLE, tmp_path / "out", Filter(expression))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("given", ["score > 3", True, pc.scalar(True), field(0) > 1])
def test_what_is_no_filter(given):
    with pytest.raises(ArrowtokError):
        Filter(given)


def test_token_length_in_a_job(tmp_path):
    tokenize, reviews = Tokenize(fixture("bpe")), FIXTURES / "reviews.parquet"
    short = Filter(pc.list_value_length(field("input_ids")) < 30)
    expected = tokenize(pq.read_table(reviews))["input_ids"].to_pylist()
    expected = [ids for ids in expected if len(ids) < 30]
    assert 0 < len(expected) < 400
    # A warning of lost tokens would be an error here.
    report = arrowtok.run(reviews, tmp_path, [tokenize, short], num_proc=2)
    assert pq.read_table(tmp_path / report.files[0])["input_ids"].to_pylist() == expected
    assert (report.steps[1].rows_in, report.steps[1].rows_out) == (500, len(expected))
    assert report.tokens == sum(map(len, expected))
    with pytest.raises(ArrowtokError, match="padding"):
        arrowtok.stream(reviews, [Tokenize(fixture("wordpiece"), padding="longest"), short])


def test_order_in_a_large_batch():
    batch = pa.record_batch({"id": range(200_000)})
    step = Filter(pc.bit_wise_and(field("id"), pc.scalar(3)) == 1)
    assert step(batch)["id"].to_pylist() == list(range(1, 200_000, 4))


@pytest.mark.parametrize("remove", [None, ["score"]])
def test_datasets(remove):
    table = TABLE.select(["id", "text", "score", "meta"])
    dataset, step = datasets.Dataset(table), Filter(field("score") > 3)
    expected = table.take([0, 1, 4]).drop_columns(remove or []).to_pylist()
    options = {"batched": True, "batch_size": 2, "remove_columns": remove}
    assert dataset.map(step, **options).to_list() == expected
    streamed = dataset.to_iterable_dataset().map(step, batched=True)
    assert list(streamed.remove_columns(remove or [])) == expected
    as_tables = dataset.with_format("arrow").map(step, batched=True)
    assert as_tables.remove_columns(remove or []).to_list() == expected
    assert arrowtok.map_dataset(dataset, step, remove_columns=remove).to_list() == expected


def test_different_expressions_are_told_apart():
    many, nanoseconds = list(range(1000)), pa.timestamp("ns")
    expressions = [
        field("a").isin(many),
        field("a").isin([*many[:500], -1, *many[501:]]),
        *(field("a") > value for value in (1, 1.0, "1", b"1", True, 0.1, 0.1 + 1e-16)),
        *(field("a") > pa.scalar(value, nanoseconds) for value in (1, 2)),
        *(each > 1 for each in (field("a", "b"), field("a.b"), field("b"), field("a'\nb"))),
        *(field("a").is_null(nan_is_null=each) for each in (False, True)),
        *(field("a").cast(kind) > 1 for kind in ("int8", "int64")),
        (field("a") & field("b")) | field("c"),
        field("a") & (field("b") | field("c")),
    ]
    steps = [Filter(each) for each in expressions]
    assert len({json.dumps(step.describe()) for step in steps}) == len(set(steps)) == len(steps)
    assert pickle.loads(pickle.dumps(steps)) == steps


def test_the_description_is_the_same_with_any_pyarrow():
    assert Filter((field("a", "b") > 3) & field("c").isin(["x", "y"])).describe() == {
        "behaviour": 1,
        "expression": {
            "and_kleene": [
                {"greater": [{"field": ["a", "b"]}, {"value": ["int64", "3"]}]},
                {
                    "is_in": [{"field": ["c"]}],
                    "options": {
                        "value_set": [[2], ["string", "f88779686715dcf959cc205e0a846536"]],
                        "null_matching_behavior": ["uint32", "0"],
                        "_type_name": ["binary", "b'SetLookupOptions'"],
                    },
                },
            ]
        },
    }


@pytest.mark.slow
def test_datasets_gives_it_one_fingerprint_in_every_process():
    code = (
        "import arrowtok, datasets.fingerprint as f, pyarrow.compute as pc;"
        "print(f.Hasher.hash(arrowtok.Filter(pc.field('a').isin(['x', 'y']))))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == datasets.fingerprint.Hasher.hash(Filter(field("a").isin(["x", "y"])))


@pytest.mark.parametrize(
    ("conditions", "ids"),
    [
        ([("score", ">=", 9), ("meta.lang", "==", "en")], [0, 4]),
        ([("score", "!=", 9)], [0, 2, 4]),
        ([("meta.lang", "in", ["fr", "de"])], [1]),
        ([("meta.lang", "not in", ["fr", "de"])], [0, 4]),
        ([("meta.lang", "is null")], [2, 3]),
        ([("text", "is not null")], [0, 1, 2, 4]),
        ([("text", "==", 5, "characters")], [1]),
        ([("text", "==", 6, "bytes")], [1]),
        ([("input_ids", "<", 2, "tokens")], [0, 2]),
    ],
)
def test_conditions(conditions, ids):
    keys = ("column", "operator", "value", "length")
    assert kept(all_of([dict(zip(keys, each, strict=False)) for each in conditions])) == ids


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("score > 3", "list of tables"),
        ({"column": "a", "operator": "="}, "operator must be"),
        ({"column": "a", "operator": ">"}, "value must be"),
        ({"column": "a", "operator": ">", "value": [1]}, "value must be"),
        ({"column": "a", "operator": ">", "valeu": 1}, "Did you mean 'value'"),
        ({"column": "a", "operator": "in", "value": "en"}, "list of values"),
        ({"column": "a", "operator": "in", "value": [1, "en"]}, "conditions.0"),
        ({"column": "a", "operator": "is null", "value": False}, "no value"),
        ({"column": "a", "operator": ">", "value": 1, "length": "words"}, "length must be"),
        ({"operator": "is null"}, "column"),
    ],
)
def test_faulty_conditions(condition, cause):
    with pytest.raises(ArrowtokError, match=cause):
        all_of([condition])
