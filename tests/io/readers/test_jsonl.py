import json
import re

import pytest

from tests.io.reading import refusal_of, rows_of, texts_of

pytestmark = pytest.mark.usefixtures("any_size")

USUAL = {"text": "a", "n": 1, "none": None, "meta": {"tags": [{"x": 1}]}}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_values_are_as_written(write):
    rows = [
        {"text": "2020-01-01", "meta": {"at": ["2020-01-01T00:00:00Z"]}, "n": 2**63 - 1, "x": 1e30},
        {"text": None, "meta": None, "n": None, "x": 0.1},
    ]
    assert rows_of(write("a.jsonl", lines(*rows))) == rows


@pytest.mark.parametrize("items", [[None, 0, 1], [None, None], [None, {"at": "2020-01-01"}]])
def test_a_list_that_starts_with_null(write, items):
    rows = [{"x": items, "y": {"z": [items]}}, {"x": items[::-1], "y": None}]
    assert rows_of(write("a.jsonl", lines(*rows))) == rows


def test_fields_that_differ_between_rows_and_files(write):
    first = write("a.jsonl", lines({"text": "a", "n": 1}, {"meta": {"x": 1}}, {}))
    second = write("b.jsonl", lines({"meta": {"y": "z"}, "n": 0.5, "text": "b"}))
    assert rows_of([first, second]) == [
        {"text": "a", "n": 1.0, "meta": None},
        {"text": None, "n": None, "meta": {"x": 1, "y": None}},
        {"text": None, "n": None, "meta": None},
        {"text": "b", "n": 0.5, "meta": {"x": None, "y": "z"}},
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("late", "cause"),
    [
        ({"extra": 1}, "the field 'extra' is not in the first rows"),
        ({"meta": {"tags": [{"x": 1, "y": 2}]}}, "the field 'meta.tags.y' is not in the first"),
        ({"n": 1.5}, "the field 'n' holds integers in the first rows"),
        ({"none": "now"}, "the field 'none' is null in the first rows, but has a value here"),
    ],
)
def test_what_appears_late(write, small_sample, late, cause):
    path = write("a.jsonl", lines(*[USUAL] * 20, USUAL | late, USUAL))
    message = refusal_of(path)
    assert f"a.jsonl, line 21: {cause}" in message
    assert "full_scan=True" in message
    assert rows_of(path, full_scan=True)[20] == USUAL | late
    assert rows_of(path, input_columns=["text"]) == [{"text": "a"}] * 22


def test_a_column_that_is_not_read_may_change_late(write, small_sample):
    path = write("a.jsonl", lines(*[USUAL] * 20, USUAL | {"n": "x", "meta": {"new": 1}}))
    assert rows_of(path, ["text"]) == [{"text": "a"}] * 21


def test_input_columns_leaves_faults_out(write):
    path = write("a.jsonl", lines({"text": "a", "x": 1}, {"text": "b", "x": [float("nan"), "y"]}))
    assert texts_of(path, input_columns=["text"]) == ["a", "b"]
    assert "'txt', which no file has" in refusal_of(path, input_columns=["txt"])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"text": 5}', "'text' is of type number here, but string elsewhere"),
        ('{"text": "cut', "not valid JSON"),
        ('{"text": "a"},', "not valid JSON"),
        ("{'text': 'a'}", "not valid JSON"),
        ('{"text": "a"}{"text": "b"}', "one whole object on each line"),
        ('{\n"text": "a"\n}', "one whole object on each line"),
        ('[{"text": "a"}]', "not a JSON object"),
        ("null", "not a JSON object"),
        (" null", "not a JSON object"),
        ('{"text": "a", "text": "b"}', "'text' appears twice"),
        (r'{"text": "\ud800"}', "lone surrogate"),
        ('{"x": Inf}', "not valid JSON"),
        ('{"x": -NaN}', "not valid JSON"),
        ('{"x": 1, "x": 2}', "'x' appears twice"),
        (r'{"\ud800": 1}', "lone surrogate"),
        ('{"x": ' + "[" * 10**5, "nested too deeply"),
        ("\x1b[31m", "not valid JSON"),
    ],
    ids=lambda each: each[:40],
)
def test_refusals(write, bad, cause):
    message = refusal_of(write("a.jsonl", f'{{"text": "a"}}\n\n{bad}\n{{"text": "b"}}\n'))
    assert re.search(f"a.jsonl, line 3: .*{cause}", message)
    assert message.isprintable()


LONG = {"text": "é" * 10**6}


@pytest.mark.slow
def test_rows_longer_than_pyarrow_takes(write):
    rows = [
        {"text": "2020-01-01", "n": 1, "turns": []},
        {**LONG, "n": 0.5, "turns": None},
        {"text": None, "n": None, "turns": [{"role": "user"}] * 10**5},
        {"text": "b", "n": 2, "turns": [{"role": None}]},
    ]
    path = write("a.jsonl", lines(*rows))
    assert rows_of(path) == rows
    assert rows_of(path, []) == [{}] * 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ({"n": 1.5}, "'n' holds integers in the first rows"),
        ({"n": "x"}, "'n' holds integers in the first rows"),
        ({"meta": {"new": 1}}, "'meta.new' is not in the first rows"),
        ({"n": 10**30}, "'n' holds integers in the first rows"),
        ({"text": LONG["text"] + "\ud800"}, "lone surrogate"),
    ],
)
def test_faults_in_a_long_row(write, small_sample, odd, cause):
    path = write("a.jsonl", lines(*[USUAL] * 9, LONG | odd, USUAL))
    assert re.search(f"line 10: .*{cause}", refusal_of(path))


def test_a_type_that_differs_between_files(write):
    paths = [write("a.jsonl", lines({"id": 1})), write("b.jsonl", lines({"id": "x"}))]
    message = refusal_of(paths, text_columns=["id"])
    assert re.search(r"'id' holds int64 in .*a.jsonl, but string in .*b.jsonl", message)
    assert rows_of(paths) == [{"id": "1"}, {"id": '"x"'}]
