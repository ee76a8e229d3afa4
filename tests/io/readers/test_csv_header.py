"""Finding the header and the delimiter by the column that is wanted."""

import re

import pytest

from arrowtok.io.inputs import ReadOptions
from tests.io.reading import places_of, refusal_of, rows_of, source_of, texts_of

ROWS = [{"id": 1, "text": "a b"}, {"id": 2, "text": "text"}]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "above",
    [
        "",
        "Reviews\n",
        "Reviews{d}\n{d}\n",
        "\ufeffsep={d}\r\n",
        '"Reviews\n\n',
        "Text, 2024\nBy me\n",
    ],
)
def test_the_header_is_the_first_line_that_names_the_column(write, above, delimiter):
    content = (above + 'id{d}"text"\n1{d}a b\n2{d}text\n').format(d=delimiter)
    path = write("a.csv", content)
    assert rows_of(path) == ROWS
    assert places_of(source_of(path))[0] == f"a.csv, line {above.count(chr(10)) + 2}"


def test_each_file_has_its_own(write, any_size):
    paths = [write("a.tsv", "Title\n ID ; Text \n1;a b\n"), write("b.tsv", "id\ttext\n2\ttext\n")]
    assert rows_of(paths, input_columns=["id", "text"]) == ROWS


def test_a_sep_line_needs_no_wanted_column(write):
    assert rows_of(write("a.csv", "sep=:\nid:body\n1:a,b\n"), text_columns=()) == [
        {"id": 1, "body": "a,b"}
    ]
    assert texts_of(write("b.csv", "sep=;\ntext\na,b\n")) == ["a,b"]


def test_another_encoding(write):
    path = write("a.csv", "Café\nid;text\n1;é\n".encode("utf-16"))
    assert texts_of(path, encoding="utf-16") == ["é"]
    assert "line 1: this is not utf-8" in refusal_of(path)


def test_a_name_that_spans_lines(write):
    assert rows_of(write("a.csv", '"a\nb",text\n1,c\n')) == [{"a\nb": 1, "text": "c"}]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("id,kind\n1,image\n2,text\n3,sound\n", {}, "line 3: .* header_line=3"),
        (",kind\n0,text\n1,sound\n", {}, "line 2: .* header_line=2"),
        ("word\napple\ntext\npear\n", {}, "line 3: .* header_line=3"),
        ("id,body,\n1,a,text\n2,b,image\n", {}, "line 2: .* header_line=2"),
        ("a;text;b|text|c\n", {}, "line 1: .* Pass delimiter="),
        ("Reviews\nid,text\n1,a\n", {"header_line": 1}, "line 2: .* header_line=2"),
    ],
)
def test_two_readings_are_refused(write, content, options, expected):
    assert re.search(expected, refusal_of(write("a.csv", content), **options))


def test_an_option_always_wins(write):
    path = write("a.csv", "id;text\n1;text\n2;b\n")
    assert source_of(path, delimiter=",").schema.names == ["id;text"]
    assert rows_of(path, header_line=2) == [{"1": 2, "text": "b"}]
    assert texts_of(write("b.csv", "id,kind\n1,text\n2,b\n"), header_line=2) == ["b"]


def test_the_first_line_is_recorded_as_when_it_was_the_default():
    assert ReadOptions(header_line=1).recorded() == ReadOptions().recorded() == {}
    assert ReadOptions(header_line=2, delimiter=",").recorded() == {
        "header_line": 2,
        "delimiter": ",",
    }


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("Text\na\nb|text\nc|d\n", ["a", "b|text", "c|d"]),
        ('Id,Text\n1,"a\nb|text|c\nd"\n', ["a\nb|text|c\nd"]),
        ("id, Text, kind\n1,a,text\n2,b,image\n", ["a", "b"]),
    ],
)
def test_a_value_that_spells_the_name_exactly_is_no_header(write, content, texts):
    assert texts_of(write("a.csv", content)) == texts


def test_a_line_inside_a_value_is_no_header(write):
    path = write("a.csv", 'id,body\n1,"a\nb,text,c\nd,e,f"\n')
    assert source_of(path).schema.names == ["id", "body"]
