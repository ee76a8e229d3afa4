import codecs
import gzip
import json
import re
import tracemalloc

import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok.io.inputs import ReadOptions
from arrowtok.trainers.corpus import open_files
from tests.io.reading import places_of, refusal_of, rows_of, source_of, texts_of

ROWS = [
    {"text": 'é "],[{ \\ \n 😀', "n": 2**63 - 1, "x": -1.5e-7, "m": {"a": [True, None]}},
    {"text": "2020-01-01", "n": None, "x": 20.0, "m": None},
]


@pytest.fixture(params=[1, 7, 1 << 20])
def any_window(request, monkeypatch, any_size):
    monkeypatch.setattr("arrowtok.io.readers.json_array._CHUNK_BYTES", request.param)


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_layout(write, any_window, indent, line_end):
    text = json.dumps(ROWS, indent=indent, ensure_ascii=bool(indent))
    assert rows_of(write("a.json", f"\n {text}\n".replace("\n", line_end))) == ROWS


@pytest.mark.parametrize(
    ("name", "encode", "options"),
    [
        ("a.jsonl", str.encode, {}),
        ("a.json", lambda text: codecs.BOM_UTF8 + text.encode(), {}),
        ("a.json.gz", lambda text: gzip.compress(text.encode()), {}),
        ("a.json", lambda text: text.encode("utf-16"), {"encoding": "utf-16"}),
        ("a.data", str.encode, {"input_format": "jsonl"}),
        ("a.data", str.encode, {"input_format": "json"}),
    ],
)
def test_any_name_and_encoding(write, any_window, name, encode, options):
    assert rows_of(write(name, encode(json.dumps(ROWS, ensure_ascii=False))), **options) == ROWS


def test_arrays_beside_json_lines(write, any_size):
    write("in/a.json", '[\n{"text": "a"},\n\n{"text": "b"}]')
    write("in/b.json", "[ ]")
    folder = write("in/c.jsonl", '{"text": "c"}\n').parent
    assert texts_of(folder) == texts_of(folder, input_format="json") == ["a", "b", "c"]
    assert places_of(source_of(folder)) == ["a.json, row 0", "a.json, row 1", "c.jsonl, line 1"]


@pytest.mark.parametrize(
    "bad",
    [
        b'{"text": 5}',
        b'{"text": "a", "text": "b"}',
        rb'{"text": "\ud800x"}',
        b'{"text": "\xff"}',
        b'{"text": -Infinity}',
    ],
)
def test_values_are_refused_as_in_json_lines(write, any_window, bad):
    rows = [b'{"text": "a"}', bad, b'{"text": "b"}']
    in_lines = refusal_of(write("a.jsonl", b"\n".join(rows))).partition("a.jsonl, line 2: ")[2]
    in_array = refusal_of(write("a.json", b"[%s]" % b",".join(rows)))
    assert in_array.endswith(f"a.json, row 1: {in_lines}")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (", 5]", "row 1: this is not a JSON object"),
        (", [{}]]", "row 1: this is not a JSON object"),
        (",]", "row 1: a comma ends the array"),
        (" {}]", "row 0: .*a comma or ] must follow"),
        (", {'text': 1}]", "row 1: this is not valid JSON"),
        (', {"text": "a\nb"}' + ", {}" * 9 + "]", "row 1: .*Invalid control character"),
        ("]\n[{}]", "row 1: more follows the array"),
        ('] "', "row 1: more follows the array"),
        (', {"x": ' + "[" * 10**5, "row 1: this is nested too deeply"),
    ],
    ids=lambda each: each[:20],
)
def test_faults_in_the_array(write, any_window, rest, cause):
    assert re.search(f"a.json, {cause}", refusal_of(write("a.json", '[{"text": "a"}' + rest)))


def test_a_file_cut_anywhere_is_refused(write):
    whole = json.dumps(ROWS, ensure_ascii=False).encode()
    for end in range(1, len(whole)):
        message = refusal_of(write("a.json", whole[:end]))
        assert re.search(r"a.json, row [01]: (the file ends|this is not valid JSON)", message)


def test_max_row_bytes(write, any_window):
    path = write("a.json", json.dumps([{"text": "a"}] * 50 + [{"text": "b" * 500}]))
    assert "row 50: the row is larger than max_row_bytes" in refusal_of(path, max_row_bytes=100)
    assert len(rows_of(path, max_row_bytes=600)) == 51


@pytest.mark.slow
def test_memory_is_bounded(write, small_sample):
    path = write("a.json", json.dumps([{"text": "a" * 10**4}] * 10**4))
    tracemalloc.start()
    rows = sum(map(len, arrowtok.stream(path, [])))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 10**4
    assert peak < path.stat().st_size / 2


def test_jobs_and_training_take_an_array(write, tmp_path):
    path = write("a.json", json.dumps([{"text": "ab ba"}, {"text": "b"}], indent=1))
    arrowtok.run(path, tmp_path / "out", [])
    assert pq.read_table(tmp_path / "out")["text"].to_pylist() == ["ab ba", "b"]
    from_file = open_files(path, "text", ReadOptions())
    assert [each.to_pylist() for each in from_file.texts] == [["ab ba", "b"]]
