"""Columns of JSON files that no step reads."""

import json
import math
import subprocess
import sys
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning
from arrowtok.io.inputs import ReadOptions, open_source
from arrowtok.io.readers.base import LateField
from arrowtok.io.readers.json_rows import MOST_CELLS
from arrowtok.io.schemas import conform, unrounded, widest
from arrowtok.io.widening import TEXT
from arrowtok.io.writers.parquet import ParquetWriter
from arrowtok.steps.chain.opening import open_for
from arrowtok.steps.protocol import as_steps
from tests.io.reading import batches_of, refusal_of, rows_of, shrink, source_of, texts_of

FIXTURES = Path(__file__).parents[3] / "fixtures" / "inputs"


def with_side(*texts):
    return "".join(f'{{"text": "a", "m": {text}}}\n' for text in texts)


def sides_of(inputs, **options):
    return [row["m"] for row in rows_of(inputs, **options)]


def nested(levels, start="[", end="]"):
    return start * levels + "1" + end * levels


def read_widening(source):
    """What a job does: read a unit again if need be, and at the end bring all to one schema."""
    batches, schemas = [], [source.schema]
    for unit in source.units:
        try:
            batches += list(source.read(unit))
        except LateField:
            wider = source.rescanned(unit)
            batches += wider.read(unit)
            schemas.append(wider.schema)
    schema = widest(schemas)
    for batch in batches:
        schema = unrounded(batch, schema)
    return pa.Table.from_batches([conform(batch, schema) for batch in batches], schema)


@pytest.fixture
def no_python(monkeypatch):
    """Fails a test in which Python's parser reads more than the head of a block."""
    from arrowtok.io.readers import json_rows

    def read_objects(data, matters, real=json_rows.read_objects):
        assert len(data) < 5000
        return real(data, matters)

    monkeypatch.setattr(json_rows, "read_objects", read_objects)


def test_nan_and_infinity(write, any_size):
    path = write("a.jsonl", with_side("[1]", "[NaN, null]", "[Infinity, -Infinity]"))
    assert repr(sides_of(path)) == repr([[1.0], [math.nan, None], [math.inf, -math.inf]])


def test_empty_objects(write, any_size):
    assert [row["metadata"] for row in rows_of(FIXTURES / "empty-object.jsonl")] == [{}, {}]
    path = write("a.jsonl", with_side('{"a": [{}, null], "b": {}}', '{"b": {"c": 1}}'))
    assert sides_of(path) == [{"a": [{}, None], "b": {"c": None}}, {"a": None, "b": {"c": 1}}]


AS_TEXT = {
    "mixed": ["1", '"1"', "true", "[1.10, 2e5]", '{"b": null, "a": "é"}', "NaN"],
    "too large": ["1", "18446744073709551615", "9" * 5000],
    "rounded": ["9007199254740993", "0.5"],
    "overflow": ["0.1000000000000000000001", "1e400"],
    "surrogate": ['"a"', r'"\ud83d"'],
    "surrogate in a key": ['{"a": 1}', r'{"\udc00": 1}'],
    "repeated key": ['{"a": 1}', '{"a": 1, "a": [2.50]}'],
    "new keys": [f'{{"k{row}": 1}}' for row in range(1001)],
}


@pytest.mark.parametrize("case", AS_TEXT)
def test_what_no_type_holds_is_json_text(write, case):
    texts = AS_TEXT[case]
    parts = [write("b.jsonl", with_side(texts[0])), write("c.jsonl", with_side(*texts[1:], "null"))]
    for inputs in (write("a.jsonl", with_side(*texts, "null")), parts):
        assert sides_of(inputs) == [*texts, None]
        assert texts_of(inputs, input_columns=["text"]) == ["a"] * (len(texts) + 1)


@pytest.mark.parametrize("case", AS_TEXT)
def test_a_column_that_a_step_reads_is_never_text(write, case):
    path = write("a.jsonl", with_side(*AS_TEXT[case]))
    line = len(AS_TEXT[case]) if case == "new keys" else 2
    assert f"a.jsonl, line {line}: " in refusal_of(path, text_columns=["m"])


def test_the_text_is_as_narrow_as_it_can_be(write, any_size):
    path = write("a.jsonl", with_side('{"body": "x", "ids": [1, "2"]}', '{"body": "y", "n": 1}'))
    assert sides_of(path, text_columns=["m.body"]) == [
        {"body": "x", "ids": ["1", '"2"'], "n": None},
        {"body": "y", "ids": None, "n": 1},
    ]


def test_a_large_integer_is_remembered_past_the_first_rows(write):
    texts = [*["1"] * 500, "9007199254740993", *["1"] * 20_000, "0.5"]
    assert sides_of(write("a.jsonl", with_side(*texts))) == texts


@pytest.mark.parametrize("case", AS_TEXT)
@pytest.mark.parametrize("written", [lambda name: False, lambda name: name != "m"])
def test_a_column_that_is_not_written_may_hold_anything(write, small_sample, case, written):
    path = write("a.jsonl", with_side(*["1"] * 20, *AS_TEXT[case], '1, "m": 2'))
    source = open_source(path, text_columns=["text"], written=written)
    assert sum(map(len, batches_of(source, ["text"]))) == 21 + len(AS_TEXT[case])


def test_dotted_input_columns_leave_new_keys_out(write, no_python):
    path = write("a.jsonl", with_side(*(f'{{"k{row}": 1, "body": "x"}}' for row in range(3000))))
    assert (
        sides_of(path, text_columns=["m.body"], input_columns=["m.body"]) == [{"body": "x"}] * 3000
    )


def test_ever_new_columns(write):
    path = write("a.jsonl", "".join(f'{{"k{row}": 1, "text": "a"}}\n' for row in range(3000)))
    assert "has over 2,000 columns" in refusal_of(path)
    assert texts_of(path, input_columns=["text"]) == ["a"] * 3000
    source = open_source(path, text_columns=["text"], written=lambda name: False)
    assert sum(map(len, batches_of(source, ["text"]))) == 3000


def test_sparse_rows_are_parsed_a_few_at_a_time(write, monkeypatch):
    monkeypatch.setattr("arrowtok.io.readers.json_rows.MOST_CELLS", MOST_CELLS >> 10)
    path = write("a.jsonl", with_side(*(f'{{"k{row % 50}": {row}}}' for row in range(400)), "?"))
    source, bad = source_of(path, on_bad_rows="skip"), []
    reader = source._reader
    for block, table in reader.tables(
        source.files[0], source.units[0].fragments[0], source.schema, ["m"]
    ):
        assert len(table) < 100
        bad += block.bad
    assert len(bad) == 1
    sides = sides_of(path, on_bad_rows="skip")
    assert [side[f"k{row % 50}"] for row, side in enumerate(sides)] == list(range(400))


@pytest.mark.parametrize("columns", [None, ["text"], ["text", "m"]])
def test_clean_rows_are_pyarrows_alone(write, no_python, columns):
    row = {"text": "é\n", "id": 2**62 + 1, "m": {"tags": [{"x": 0.5}], "none": None}, "ok": True}
    path = write("a.jsonl", (json.dumps(row) + "\n") * 3000)
    table = pa.Table.from_batches(batches_of(source_of(path, input_columns=columns)))
    assert table == pyarrow.json.read_json(path).select(columns or list(row))


def test_empty_objects_are_pyarrows_too(write, no_python):
    assert sides_of(write("a.jsonl", with_side(*["{}"] * 3000))) == [{}] * 3000


@pytest.mark.parametrize("on_bad_rows", ["error", "skip"])
@pytest.mark.parametrize(
    ("first", "late", "values"),
    [
        ("null", ['"x"'], [None, "x"]),
        ("null", ["5", '"5"'], [None, "5", '"5"']),
        ("1", ["0.5"], [1.0, 0.5]),
        ("1", [str(2**60), "0.5"], [1.0, 2.0**60, 0.5]),
        ("1", ["9007199254740993", "0.5"], ["1", "9007199254740993", "0.5"]),
        ('"é"', ["5"], ['"é"', "5"]),
        ('{"a": 1}', ['{"b": []}'], [{"a": 1, "b": None}, {"a": None, "b": []}]),
        ('[{"a": "x"}]', ['[{"a": 1}]'], [[{"a": '"x"'}], [{"a": "1"}]]),
        ('{"a": [1, null], "b": {}}', ["true"], ['{"a": [1, null], "b": {}}', "true"]),
    ],
)
def test_late_values_widen_the_schema(
    write, small_sample, monkeypatch, first, late, values, on_bad_rows
):
    shrink(monkeypatch, unit=12)
    source = source_of(write("a.jsonl", with_side(*[first] * 12, *late)), on_bad_rows=on_bad_rows)
    with pytest.raises(LateField, match=r"a.jsonl, line 1[34]: .*full_scan=True"):
        batches_of(source)
    assert repr(read_widening(source)["m"].to_pylist()[11:]) == repr(values)


def test_a_late_column_counts_only_if_it_is_written_or_read(write, small_sample):
    path = write("a.jsonl", '{"text": "a"}\n' * 20 + with_side('"x"'))
    unwritten = {"written": lambda name: False}
    assert len(read_widening(open_source(path, text_columns=["text"], **unwritten)).schema) == 1
    for options in ({"text_columns": ["text"]}, {"text_columns": ["text", "m"], **unwritten}):
        assert read_widening(open_source(path, **options))["m"].to_pylist()[-2:] == [None, "x"]


def test_a_late_column_that_is_wanted_as_written(write, small_sample):
    path = write("a.jsonl", '{"text": "a"}\n' * 20 + with_side("[20, 7.5]"))
    names = {"text_columns": ["text", "m"], "as_written": ["text", "m"]}
    assert read_widening(open_source(path, ReadOptions(), **names))["m"][-1].as_py() == "[20, 7.5]"


def test_numbers_of_a_csv_file_become_plain_strings():
    batches = [pa.record_batch({"n": values}) for values in ([1], [0.5], ["x"])]
    schema = widest([batch.schema for batch in batches])
    assert [conform(batch, schema)["n"][0].as_py() for batch in batches] == ["1", "0.5", "x"]


def restored(value, kind):
    """A value as JSON had it, but for null keys, which a struct cannot tell from absent ones."""
    if value is not None and kind == TEXT:
        return restored(json.loads(value), None)
    if isinstance(value, list):
        return [restored(each, kind and kind.value_type) for each in value]
    if isinstance(value, dict):
        members = ((key, each) for key, each in value.items() if each is not None)
        return {key: restored(each, kind and kind.field(key).type) for key, each in members}
    return (value,) if isinstance(value, bool) else value


SCALARS = [None, True, 0, 1, 0.5, 1e300, 2**53 + 1, 2**63, 2**64 + 1, math.inf, "", "1", "\ud800"]
VALUES = st.recursive(
    st.sampled_from([*SCALARS, "2020-01-01"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)


@pytest.mark.slow
@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(VALUES, min_size=1, max_size=6), st.booleans())
def test_any_values_are_carried(write, small_sample, monkeypatch, values, full_scan):
    shrink(monkeypatch, unit=40, block=16)
    path = write("a.jsonl", with_side(*map(json.dumps, values)))
    table = read_widening(source_of(path, full_scan=full_scan))
    table.validate(full=True)
    stored = pa.Table.from_batches(map(ParquetWriter().stored, table.to_batches()))
    pq.write_table(stored, path.with_suffix(".parquet"))
    column = pq.read_table(path.with_suffix(".parquet"))["m"]
    found = [restored(each, column.type) for each in column.to_pylist()]
    assert found == [restored(each, None) for each in values]


def test_a_step_that_may_read_any_column_is_warned(write):
    with pytest.warns(ArrowtokWarning, match="'m', so steps get JSON text"):
        arrowtok.stream(write("a.jsonl", with_side('"x"', "1")), lambda batch: batch)


def test_such_a_step_is_not_given_text_in_late_rows_alone(write, small_sample):
    path = write("a.jsonl", with_side(*['"x"'] * 20, "1"))
    source = open_for(as_steps(lambda batch: batch), path, ReadOptions())
    with pytest.raises(ArrowtokError, match="no one type holds the field 'm', and a step may"):
        read_widening(source)


def test_a_step_cannot_read_inside_a_column_with_ever_new_keys(write):
    path = write("a.jsonl", with_side(*AS_TEXT["new keys"]))
    with pytest.raises(ArrowtokError, match=r"over 1,000 keys.* input_columns, with dots"):
        source_of(path, text_columns=["m.k1"])


@pytest.mark.slow
@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_other_libraries_read_the_output(write, tmp_path, format):
    deep = f'"lists": {nested(60)}, "objects": ' + nested(120, '{"a": ', "}")
    path = write("a.jsonl", with_side(f'{{"e": {{}}, "x": [1, "y"]}}, {deep}'))
    arrowtok.run(path, tmp_path / "out", [], format=format)
    (row,), kinds = rows_of(path), source_of(path).schema
    assert restored(row, pa.struct(kinds)) == json.loads(path.read_text())
    if format == "arrow":
        assert datasets.load_from_disk(tmp_path / "out")[0] == row
        return
    row["m"]["e"] = "{}"  # Parquet has no empty struct.
    (part,) = map(str, (tmp_path / "out").glob("*.parquet"))
    assert pq.read_table(part).to_pylist() == [row]
    assert datasets.Dataset.from_parquet(part, cache_dir=str(tmp_path / "cache"))[0] == row
    assert pytest.importorskip("polars").read_parquet(part).to_dicts() == [row]
    assert pytest.importorskip("duckdb").read_parquet(part).fetchall() == [tuple(row.values())]


_PEAK = """
import sys, pyarrow
from arrowtok.io import files
from arrowtok.io.inputs import open_source
files.SAMPLE_BYTES = files.LEAST_SAMPLE_BYTES = int(sys.argv[2])
source = open_source(sys.argv[1])
(unit,) = source.units
*_, last = source.rescanned(unit).read(unit)
print(last["m"][-1], pyarrow.default_memory_pool().max_memory(), sep="\\n")
"""


@pytest.mark.slow
@pytest.mark.parametrize("sample_bytes", [100, 1 << 20])
def test_ever_new_keys_take_little_memory(write, sample_bytes):
    path = write("a.jsonl", with_side(*(f'{{"k{row}": 1}}' for row in range(12_000))))
    command = [sys.executable, "-c", _PEAK, path, str(sample_bytes)]
    last, peak = subprocess.check_output(command, text=True).splitlines()
    assert last == '{"k11999": 1}'
    assert int(peak) < 50 << 20
