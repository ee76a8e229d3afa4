import csv
import io
import pickle
import re

import pyarrow as pa
import pytest

from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.inputs import open_source
from arrowtok.io.readers.base import LateField
from arrowtok.io.schemas import conform, widest
from tests.io.reading import batches_of, places_of, refusal_of, rows_of, source_of, texts_of

pytestmark = pytest.mark.usefixtures("any_size")


def test_quotes(write):
    path = write("a.csv", 'id,text\n1,"two\n\nlines"\n2,"say ""hi"""\n3,5" disk\n4,\n5,""\n')
    assert texts_of(path) == ["two\n\nlines", 'say "hi"', '5" disk', "", ""]
    assert places_of(source_of(path)) == [f"a.csv, line {line}" for line in (2, 5, 6, 7, 8)]


def test_text_stays_text(write):
    assert texts_of(write("a.csv", "text\n1\n2\n")) == ["1", "2"]
    texts = ["null", "NA", "1.50", "true", "2020-01-01", "007"]
    assert texts_of(write("b.csv", "\n".join(["text", *texts, '""']))) == [*texts, ""]


def test_other_columns_are_numbers_only_if_nothing_changes(write):
    path = write(
        "a.csv",
        "label,score,zip,long,word,hash,none\n"
        "1,2,007,1234567890123456789,null,12e3,\n"
        ",-0.5,100,2,3,4,\n",
    )
    assert source_of(path).schema.types == [pa.int64(), pa.float64(), *[pa.string()] * 5]
    assert [list(row.values()) for row in rows_of(path)] == [
        [1, 2.0, "007", "1234567890123456789", "null", "12e3", ""],
        [None, -0.5, "100", "2", "3", "4", ""],
    ]


def test_columns_that_differ_between_files(write):
    paths = [write("a.csv", "text,label\na,1\n"), write("b.csv", "label,more,text\nx,2,b\n")]
    assert rows_of(paths) == [
        {"text": "a", "label": "1", "more": None},
        {"text": "b", "label": "x", "more": 2},
    ]


def test_a_type_that_changes_late(write, small_sample):
    path = write("a.csv", "text,label\n" + "a,1\n" * 99 + "b,n/a\nc,2\n")
    message = refusal_of(path)
    assert "line 101: column 'label' holds int64 in the first rows, but 'n/a' here" in message
    assert "full_scan=True" in message
    assert rows_of(path, full_scan=True)[-2] == {"text": "b", "label": "n/a"}
    assert len(rows_of(path, ["text"])) == 101


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('id,text\n1,a\n2,"open\n3,c\n', "line 3: a quote in this row is not closed."),
        ('id,text\n1,"open\n2,"b"\n3,c\n', "line 2: a quote in this row is not closed at"),
        ('id,text\n1,a\n2,"Hi," she said\n', "line 3: a quote .* quoting=False"),
        ("id,text\n1,a\n\n2,b, c\n3,d\n", r"line 4: this row has 3 field\(s\), but .* 2"),
        ("id,text\n1,a\n2\n", r"line 3: this row has 1 field"),
        ("id;body\n1;a, b\n", "line 1: .* delimiter=';'"),
        ("id\tbody\n1\ta\n", r"line 1: .* delimiter='\\t'"),
        ('"id";"body"\n', "line 1: .* pass delimiter"),
        ("id,text\n1,a\nid,text\n2,b\n", "line 3: this row repeats the header"),
        ("text,text\na,b\n", "has 2 columns called 'text'"),
    ],
)
def test_refusals(write, content, expected):
    assert re.search(expected, refusal_of(write("a.csv", content)))


def test_an_open_quote_is_refused_without_reading_on(write):
    path = write("a.csv", 'id,text\n1,"open\n' + "2,b\n" * 99)
    assert "line 2: a quote in this row is not closed" in refusal_of(path, max_row_bytes=50)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('id;text\n1;"a;b"\n', {"delimiter": ";"}),
        ("id\ttext\n1\ta;b\n", {"delimiter": r"\t"}),
        ("id]text\n1]a;b\n", {"delimiter": "]"}),
        ('"Reviews\n\nid,text\n1,a;b\n', {"header_line": 3}),
        ("id,text,\n1,a;b,\n", {}),
        ("id,text\n,\n1,a;b\n,\n,\n", {}),
        ("x,id,x,text\n0,1,0,a;b\n", {"input_columns": ["id", "text"]}),
    ],
)
def test_dialects(write, content, options):
    assert rows_of(write("a.csv", content), **options) == [{"id": 1, "text": "a;b"}]


def test_without_quoting(write):
    path = write("a.tsv", 'id\ttext\n1\t"open\n2\t"both"\n')
    assert texts_of(path, quoting=False) == ['"open', '"both"']


def test_columns_without_names(write):
    path = write("a.csv", "\ufeff1,a\n2,b\n")
    assert rows_of(path, header_line=0) == [
        {"column_1": 1, "column_2": "a"},
        {"column_1": 2, "column_2": "b"},
    ]
    assert source_of(write("b.csv", ",text,,\n0,a,,\n")).schema.names == ["column_1", "text"]


def test_a_late_value_in_a_column_without_a_name(write, small_sample):
    path = write("a.csv", "text,\n" + "a,\n" * 99 + "b,late\n")
    assert "line 101: column 'column_2'" in refusal_of(path)
    assert rows_of(path, full_scan=True)[-1] == {"text": "b", "column_2": "late"}


def test_a_header_alone(write):
    path = write("a.csv", "id,text")
    assert (source_of(path).schema.names, rows_of(path)) == (["id", "text"], [])


def test_quotes_escaped_as_spark_writes_them(write):
    path = write(
        "a.csv", 'id,text\n1,"he said \\"hi\\", ok"\n2,C:\\temp\\\n3,"a,\\\\"\n4,"\\n\n"\n'
    )
    assert re.search(r"line 2: .* pass escape_char='\\\\'", refusal_of(path))
    expected = ['he said "hi", ok', "C:\\temp\\", "a,\\", "\\n\n"]
    assert texts_of(path, escape_char="\\") == texts_of(path, escape_char="\\\\") == expected
    assert places_of(source_of(path, escape_char="\\"))[-1] == "a.csv, line 5"


@pytest.mark.parametrize("escape", ["\\", "^"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_quotes_escaped_as_python_writes_them(write, escape, quoting):
    texts, out = ['"', f'a{escape}"', f"{escape},", 'x\n"y"', escape], io.StringIO()
    writer = csv.writer(out, escapechar=escape, doublequote=False, quoting=quoting)
    writer.writerows([("text", "id"), *((text, 1) for text in texts)])
    assert texts_of(write("a.csv", out.getvalue()), escape_char=escape) == texts


@pytest.mark.parametrize(
    "given", [{"escape_char": "ab"}, {"escape_char": ","}, {"escape_char": "\\", "quoting": False}]
)
def test_escapes_that_cannot_work(write, given):
    assert "escape_char" in refusal_of(write("a.csv", "text\na\n"), **given)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", 'id\ttext\n1\t"It was late\n2\tplain\n3\tso we left."\n4\tend\n'),
        ("a.csv", 'text,label\r\n"It was late,a\r\nplain,b\r\nso we left.",a\r\nend,b\r\n'),
    ],
)
def test_stray_quotes_that_join_rows(write, name, content):
    path = write(name, content)
    with pytest.warns(ArrowtokWarning, match="line 2: .* look like rows.* quoting=False"):
        assert len(rows_of(path)) == 2
    assert len(rows_of(path, quoting=False)) == 4


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"Hello\nthere"\n'),
        ("a.csv", 'name,text\nann,"Hello\nBest, Bob"\n'),
        ("a.csv", 'id,text\n1,"Call\nf(a,b)"\n'),
        ("a.csv", 'text\n"one\ntwo"\n'),
        ("a.tsv", 'name\ttext\nf\t"def f():\n\treturn 1"\n'),
    ],
)
def test_text_of_several_lines_gets_no_warning(write, name, content):
    assert len(rows_of(write(name, content))) == 1


def test_a_side_column_that_is_not_written_is_not_checked(write, small_sample):
    path = write("a.csv", "text,label,label,\n" + "a,1.5,1,\n" * 99 + "b,n/a,x,late\n")
    source = open_source(path, text_columns=["text"], written=lambda name: False)
    assert source.schema.names == ["text", "label"]
    assert sum(map(len, batches_of(pickle.loads(pickle.dumps(source))))) == 100


def test_a_repeated_side_column_gets_a_name(write):
    assert rows_of(write("a.csv", "x,text,x\n1,a,2\n")) == [{"x": 1, "text": "a", "column_3": 2}]


def widened_rows(source):
    """The rows of a job that redoes each unit with a late field, and widens the others."""
    batches = []
    for unit in source.units:
        try:
            batches += list(source.read(unit))
        except LateField:
            batches += list(source.rescanned(unit).read(unit))
    schema = widest([source.schema, *(batch.schema for batch in batches)])
    return [row for batch in batches for row in conform(batch, schema).to_pylist()]


def test_late_values_keep_the_spelling_of_all(write, small_sample):
    labels = ["-10"] * 60 + ["1.50"] + ["2"] * 30 + ["n/a", "3"]
    path = write("a.csv", "text,label,score\n" + "".join(f"a,{each},0.50\n" for each in labels))
    source = source_of(path, quoting=False)
    assert source.schema.field("label").type == pa.int64()
    assert widened_rows(source) == [{"text": "a", "label": each, "score": 0.5} for each in labels]
    assert source.head(90).rows == 90


def test_a_late_column_without_a_name_is_added(write, small_sample):
    path = write("a.csv", "text,\n" + "a,\n" * 99 + "b,1.50\n")
    assert widened_rows(source_of(path))[-1] == {"text": "b", "column_2": "1.50"}


def test_floats_that_were_read_never_become_text(write, small_sample):
    path = write("a.csv", "text,score\n" + "a,1.50\n" * 99 + "b,NA\n")
    with pytest.raises(ArrowtokError, match=r"line 101: .*full_scan.*remove_columns") as caught:
        widened_rows(source_of(path))
    assert not isinstance(caught.value, LateField)
    assert rows_of(path, full_scan=True)[0]["score"] == "1.50"


def test_a_name_that_looks_made_up_keeps_its_column(write):
    assert rows_of(write("a.csv", "text,column_3,,column_9\na,b,c,\n")) == [
        {"text": "a", "column_3": "b", "column_3_": "c", "column_9": ""}
    ]
