import re

import pyarrow as pa
import pytest

from tests.io.reading import places_of, refusal_of, rows_of, source_of, texts_of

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
        ("id;text\n1;a, b\n", "line 1: .* delimiter=';'"),
        ("id\ttext\n1\ta\n", r"line 1: .* delimiter='\\t'"),
        ('"id";"text"\n', "line 1: .* pass delimiter"),
        ("Reviews\nid,text\n1,a\n", "line 2: .* header_line=2"),
        ("Reviews,\n,\nid,text\n1,a\n", "line 3: .* header_line=3"),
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
