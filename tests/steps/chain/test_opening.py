"""Columns that steps want as written."""

import json
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import arrowtok
from arrowtok import ArrowtokError, Pack, Step
from arrowtok.core.columns.nested import exposed
from arrowtok.io.inputs import ReadOptions
from arrowtok.steps.adapters.python_values import stored_objects
from arrowtok.trainers.corpus import open_files
from tests.io.reading import shrink

FIXTURES = Path(__file__).parents[3] / "fixtures" / "inputs"
HI = {"role": "user", "content": "Hi"}
MESSAGES = pa.list_(pa.struct({"role": pa.string(), "content": pa.string()}))


class Dump(Step):
    """Writes what it is given as JSON, which shows the order of keys and the types of numbers."""

    columns_written = ("dump", "input_ids")

    def __init__(self, *names):
        self.columns_read = self.columns_as_written = names or ("messages",)

    def __call__(self, batch):
        columns = [exposed(batch, self.columns_read)[name] for name in self.columns_read]
        dumps = [json.dumps(row) for row in zip(*map(stored_objects, columns), strict=True)]
        ids = pa.array([[1, 2]] * len(batch), pa.list_(pa.int32()))
        batch = batch.append_column("dump", pa.array(dumps, pa.string()))
        return batch.append_column("input_ids", ids)


def call(**arguments):
    function = {"name": "f", "arguments": arguments}
    return [HI, {"role": "assistant", "tool_calls": [{"function": function}]}]


def dumps_of(values):
    return [json.dumps([value]) for value in values]


def table_of(inputs, steps, **options):
    return arrowtok.stream(inputs, steps, **options).to_reader().read_all()


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes rows to a file, of which only the first is in the sample."""
    shrink(monkeypatch, block=8)
    monkeypatch.setattr("arrowtok.io.files.SAMPLE_BYTES", 8)
    monkeypatch.setattr("arrowtok.io.files.LEAST_SAMPLE_BYTES", 8)

    def write(rows, name="a.jsonl"):
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (path := tmp_path / name).write_text(json.dumps(rows) if name[-1] == "n" else lines)
        return path

    return write


@pytest.fixture
def no_scan(monkeypatch):
    monkeypatch.setattr("arrowtok.io.readers.jsonl.JsonLinesReader.typed", None)


AWKWARD = {
    "numbers": [call(n=20), call(n=7.5), call(n=20.0)],
    "not finite": [call(n=0.5), call(n=float("nan")), call(n=-float("inf"), m=[1, float("inf")])],
    "large": [call(n=1), call(n=10**30)],
    "order": [call(a=1, b=2), call(b=3, a=4)],
    "nulls": [call(a=1), call(a=None), call(b=1)],
    "a speaker's key": [call(**{"from": "a", "to": "b"}), call(**{"from": "a", "to": None})],
    "empty": [call(), call()],
    "content": [[HI], [HI | {"content": [{"type": "text", "text": "é"}]}], [HI | {"content": "1"}]],
    "text or list": [json.dumps([HI]), "", [HI], None],
    "null first": [None, [], [HI]],
    "tools": [[{"name": "f", "about": "g"}], [{"about": None, "name": "f"}]],
    "new keys": [call(**{f"k{n}": n}) for n in range(140)],
    "deep": [call(a=json.loads("[" * 80 + "]" * 80))],
}


@pytest.mark.parametrize("removed", [None, "messages"])
@pytest.mark.parametrize("case", AWKWARD)
def test_late_rows_and_other_files_are_as_written(write, case, removed):
    rows = [{"messages": value} for value in AWKWARD[case]]
    for inputs in (write(rows), [write(rows[:1], "b.jsonl"), write(rows[1:], "c.json")]):
        table = table_of(inputs, Dump(), remove_columns=removed)
        assert table["dump"].to_pylist() == dumps_of(AWKWARD[case])


@pytest.mark.parametrize("removed", [None, "messages"])
@pytest.mark.parametrize("name", ["int-float", "order", "string", "two-types"])
def test_tool_arguments(name, removed):
    path = FIXTURES / f"tool-args-{name}.jsonl"
    written = [json.loads(line)["messages"] for line in path.read_text().splitlines()]
    if not removed:  # In a struct, a message's own null is an absent key.
        written = [[{k: v for k, v in m.items() if v is not None} for m in row] for row in written]
    assert table_of(path, Dump(), remove_columns=removed)["dump"].to_pylist() == dumps_of(written)


VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.0, -0.0, 1e300, 2**63, "", "1", "[", "2020-01-01"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@pytest.mark.slow
@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(VALUES, min_size=1, max_size=4))
def test_any_values_are_as_written(write, values):
    table = table_of(write([{"messages": [value]} for value in values]), Dump())
    assert table["dump"].to_pylist() == dumps_of([value] for value in values)


@pytest.mark.slow
def test_rows_longer_than_pyarrow_takes(write):
    values = [call(a=1, b=2), call(b="é" * 10**6), call(a=1.5)]
    table = table_of(write([{"messages": value} for value in values]), Dump())
    assert table["dump"].to_pylist() == dumps_of(values)


def test_an_ordinary_file_has_the_types_that_it_has_for_any_step(write):
    turns = [[HI], [{"content": None, "role": "user"}, *call(a=1)], call(b="2020-01-01")]
    path = write([{"id": 1, "messages": each, "n": 2} for each in turns])
    plain = table_of(path, [], full_scan=True)
    assert table_of(path, Dump()).drop_columns(["dump", "input_ids"]) == plain


def test_only_what_a_struct_would_change_is_text(write):
    path = write([{"messages": each} for each in AWKWARD["order"]])
    message = table_of(path, Dump())["messages"].type.value_type
    function = pa.struct({"name": pa.string(), "arguments": pa.json_()})
    assert message["content"].type == pa.string()
    assert message["tool_calls"].type == pa.list_(pa.struct({"function": function}))


@pytest.mark.parametrize("declares", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_other_steps_see_structs(write, declares, order):
    class Count(Step):
        columns_read = ["messages"] if declares else None

        def __call__(self, batch):
            assert batch["messages"].type == MESSAGES
            return batch.append_column("turns", pc.list_value_length(batch["messages"]))

    steps = [Count(), Dump()][::order]
    table = table_of(write([{"messages": [HI, HI]}]), steps, remove_columns="messages")
    assert table["turns"].to_pylist() == [2]


def test_a_column_that_nothing_else_sees_takes_no_scan(write, tmp_path, no_scan):
    path = write([{"messages": each} for each in AWKWARD["numbers"]])
    assert len(table_of(path, Dump(), remove_columns="messages")) == 3
    assert len(table_of(path, [Dump(), Pack(2), lambda batch: batch])) == 3
    assert arrowtok.run(path, tmp_path / "out", Dump(), format="megatron", dtype="int32").rows == 3


def test_prose_stays_plain_and_takes_no_scan(write, no_scan):
    table = table_of(write([{"prompt": "a"}, {"prompt": "[1]"}]), Dump("prompt"))
    assert table["prompt"] == pa.chunked_array([["a", "[1]"]])


def test_strings_that_look_like_json_stay_plain(write):
    table = table_of(write([{"prompt": "{}"}, {"prompt": "[1]"}]), Dump("prompt"))
    assert table["prompt"] == pa.chunked_array([["{}", "[1]"]])


def test_a_list_far_below_prose_needs_full_scan(write):
    path = write([{"prompt": "a"}, {"prompt": [HI]}])
    with pytest.raises(ArrowtokError, match=r"line 2: the field 'prompt' .* full_scan=True"):
        table_of(path, Dump("prompt"))
    assert table_of(path, Dump("prompt"), full_scan=True)["dump"].to_pylist() == dumps_of(
        ["a", [HI]]
    )


def test_a_column_that_first_appears_late(write):
    path = write([{"messages": [HI]}, {"messages": [HI], "tools": [{"a": None}]}])
    table = table_of(path, Dump("messages", "tools"), remove_columns=["messages", "tools"])
    assert [json.loads(each)[1] for each in table["dump"].to_pylist()] == [None, [{"a": None}]]


@pytest.mark.parametrize("removed", [None, "a.chat", "a"])
def test_dotted_names(write, removed):
    path = write([{"a": {"id": 1, "chat": each}} for each in AWKWARD["order"]] + [{"a": None}])
    table = table_of(path, Dump("a.chat"), remove_columns=removed)
    assert table["dump"].to_pylist() == dumps_of([*AWKWARD["order"], None])


@pytest.mark.parametrize("removed", [None, "messages"])
@pytest.mark.parametrize(("bad", "cause"), [(r'"\ud800"', "surrogate"), ('2, "a": 3', "twice")])
def test_faults_have_their_line(write, bad, cause, removed):
    path = write([{"messages": call(a=1)}, {"messages": call(a="?")}])
    path.write_text(path.read_text().replace('"?"', bad))
    with pytest.raises(ArrowtokError, match=f"a.jsonl, line 2: .*{cause}"):
        table_of(path, Dump(), remove_columns=removed)


def test_json_text_that_is_not_valid_has_its_row():
    with pytest.raises(ArrowtokError, match="row 1: this is not valid JSON"):
        table_of(pa.table({"messages": pa.array(["[]", "[{"], pa.json_())}), Dump())


@pytest.mark.slow
@pytest.mark.parametrize("format", ["parquet", "arrow"])
@pytest.mark.parametrize("case", ["numbers", "empty", "content", "text or list", "tools", "deep"])
def test_a_jobs_output_is_as_written_for_the_next(write, tmp_path, case, format):
    values = AWKWARD[case] * 8
    path, out = write([{"messages": value} for value in values]), tmp_path / "out"
    options = {"format": format, "shuffle": True, "validation_share": 0.3}
    arrowtok.run(path, out, Dump(), remove_columns=["dump", "input_ids"], **options)
    with pytest.warns(arrowtok.ArrowtokWarning, match="two splits"):
        table = table_of([out / "train", out / "validation"], Dump())
    assert sorted(table["dump"].to_pylist()) == sorted(dumps_of(values))


def test_json_text_in_lists_without_items():
    kind = pa.list_(pa.struct({"a": pa.json_()}))
    table = pa.table({"text": ["a"], "messages": pa.nulls(1, kind)})
    assert table_of(table, Dump())["dump"].to_pylist() == dumps_of([None])
    assert [each.to_pylist() for each in open_files(table, "text", ReadOptions()).texts] == [["a"]]


@pytest.mark.slow
@pytest.mark.newest  # Older versions of `datasets` have no Json.
def test_datasets_takes_and_gives_json_text(write, tmp_path):
    values = AWKWARD["order"] + AWKWARD["content"][:2]
    path, out = write([{"messages": value} for value in values]), tmp_path / "out"
    arrowtok.run(path, out, Dump(), format="arrow", remove_columns=["dump", "input_ids"])
    loaded = datasets.load_from_disk(out)
    assert loaded[3]["messages"][0]["content"] == values[3][0]["content"]

    features = datasets.Features(messages=datasets.List(datasets.Json()))
    made = datasets.Dataset.from_dict({"messages": values}, features=features)
    made.to_parquet(tmp_path / "made.parquet")
    assert pq.read_schema(tmp_path / "made.parquet").types[0].value_type == pa.json_()
    for inputs in (loaded, made, tmp_path / "made.parquet"):
        assert table_of(inputs, Dump())["dump"].to_pylist() == dumps_of(values)
    mapped = arrowtok.map_dataset(made.select([3, 1]), Dump())
    assert list(mapped["dump"]) == dumps_of([values[3], values[1]])
    assert mapped.features["messages"] == features["messages"]
