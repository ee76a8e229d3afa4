"""`on_bad_rows="skip"`."""

import gzip
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowtok.io.inputs import ReadOptions
from arrowtok.io.readers import decoding
from tests.io.reading import places_of, refusal_of, shrink, source_of, texts_of

LONG = b"x" * 150
HEADERS = {"jsonl": b"", "txt": b"", "csv": b"id,text\n", "tsv": b"Title\nid\ttext\n"}
GOOD = {"jsonl": b'{"id": 1, "text": "%d"}', "txt": b"%d", "csv": b'1,"%d"', "tsv": b"1\t%d"}
# Each with some words of its cause.
BAD = {
    "jsonl": {
        b'{"text": "cut': "not valid JSON",
        b"null": "not a JSON object",
        b'{"text": "\\ud83d"}': "surrogate",
        b'{"text": "\xff"}': "not utf-8",
        b'{"text": 5}': "text",
        b'{"text": "%s"}' % LONG: "max_row_bytes",
    },
    "txt": {b"caf\xe9": "not utf-8", LONG: "max_row_bytes"},
    "csv": {
        b"1,a,b": "3 field(s)",
        b"1": "1 field(s)",
        b'1,"open': "not closed",
        b'1,"Hi," she said': "not closed",
        b"1,\xff": "not utf-8",
        b"id,text": "repeats the header",
        b'1,"%s""a"' % LONG: "max_row_bytes",
    },
    "tsv": {b"1\ta\tb": "3 field(s)", b"1\t" + LONG: "max_row_bytes"},
}
each_bad_row = pytest.mark.parametrize(
    ("kind", "row"),
    [(kind, row) for kind, rows in BAD.items() for row in rows],
    ids=lambda x: x[:20],
)


@pytest.fixture(params=["whole", "in pieces"])
def any_size(request, monkeypatch):
    if request.param == "in pieces":
        shrink(monkeypatch, unit=200, block=120)
        monkeypatch.setattr("arrowtok.io.readers.blocks.BATCH_BYTES", 7)


def skipping(inputs, **options):
    return source_of(inputs, on_bad_rows="skip", **{"max_row_bytes": 100} | options)


def outcome(source, columns=("text",)):
    """The rows that are left, and the bad ones."""
    bad = []
    found = [
        each.batch
        for unit in source.units
        for each in source.batches(unit, columns, on_bad_row=bad.append)
    ]
    return [row.get("text") for batch in found for row in batch.to_pylist()], bad


def content_of(kind, lines, end=b"\n"):
    """A file of good rows, given as numbers, and bad ones. Also the line of its first row."""
    rows = (GOOD[kind] % line if isinstance(line, int) else line for line in lines)
    return HEADERS[kind] + b"".join(row + end for row in rows), HEADERS[kind].count(b"\n") + 1


@each_bad_row
@pytest.mark.parametrize("at", [0, 2, 4])
def test_a_bad_row_is_skipped(write, any_size, kind, row, at):
    content, first = content_of(kind, [*range(at), row, *range(at, 4)])
    path = write(f"a.{kind}", content)
    texts, (bad,) = outcome(skipping(path))
    assert texts == ["0", "1", "2", "3"]
    assert (bad.file, bad.line) == (str(path), first + at)
    assert BAD[kind][row] in bad.cause
    assert "on_bad_rows" not in bad.cause


@each_bad_row
def test_the_error_names_the_option(write, kind, row):
    content, first = content_of(kind, [0, 1, row, 2])
    message = refusal_of(write(f"a.{kind}", content), max_row_bytes=100)
    assert f"line {first + 2}: " in message
    assert "on_bad_rows='skip'" in message


@pytest.mark.parametrize("kind", BAD)
@pytest.mark.parametrize(("suffix", "end"), [("", b"\n"), ("", b"\r\n"), (".gz", b"\r")])
def test_many_bad_rows(write, any_size, kind, suffix, end):
    rng = random.Random(0)
    lines = [rng.choice([*BAD[kind]]) if n > 3 and rng.random() < 0.3 else n for n in range(60)]
    content, first = content_of(kind, lines, end)
    source = skipping(write(f"a.{kind}{suffix}", gzip.compress(content) if suffix else content))
    good = [n for n, line in enumerate(lines) if n == line]
    texts, bad = outcome(source)
    assert texts == [str(n) for n in good]
    assert [each.line - first for each in bad] == [n for n in range(60) if n not in good]
    assert sum(source.count(each) for unit in source.units for each in unit.fragments) == len(good)
    assert [int(place.split()[-1]) - first for place in places_of(source)] == good


def test_lines_are_counted_once_for_all_units(write, monkeypatch):
    shrink(monkeypatch, unit=200, block=100)
    content, _ = content_of("txt", [b"\xff", 1000000] * 300)
    source, counted = skipping(write("a.txt", content)), []
    line_at = decoding.LineCounter.line_at

    def counting(counter, offset):
        counted.append(offset - counter.offset)
        return line_at(counter, offset)

    monkeypatch.setattr(decoding.LineCounter, "line_at", counting)
    assert [each.line for each in outcome(source)[1]] == list(range(1, 600, 2))
    assert len(source.units) > 10
    assert sum(counted) <= len(content)


def test_an_unclosed_quote_costs_one_line(write):
    path = write("a.csv", 'id,text\n1,"open\n2,b\n3,"c\nd"\n4,"open\n5,e\n')
    texts, bad = outcome(skipping(path))
    assert (texts, [each.line for each in bad]) == (["b", "c\nd", "e"], [2, 6])


@pytest.mark.parametrize(("quote", "options"), [('""', {}), ('\\"', {"escape_char": "\\"})])
def test_a_long_row_of_many_lines_is_skipped_whole(write, any_size, quote, options):
    path = write("a.csv", 'id,text\n1,a\n2,"' + f"3,{quote}b\n" * 99 + '"\n4,c\n')
    texts, (bad,) = outcome(skipping(path, **options))
    assert (texts, bad.line) == (["a", "c"], 3)
    assert bad.cause.endswith("The row spans 100 lines.")


def test_a_quote_that_stays_open_past_the_limit_is_refused(write, monkeypatch):
    shrink(monkeypatch)
    monkeypatch.setattr("arrowtok.io.readers.blocks.BATCH_BYTES", 7)
    path = write("a.csv", 'id,text\n1,"open\n' + "2,b\n" * 99)
    message = refusal_of(path, on_bad_rows="skip", max_row_bytes=50)
    assert "line 2: a quote in this row is not closed. It cannot be skipped" in message


def test_a_header_is_never_skipped(write):
    message = refusal_of(write("a.csv", b"caf\xe9,text\n1,a\n"), on_bad_rows="skip")
    assert "line 1: this is not utf-8" in message


def test_the_same_rows_are_skipped_whichever_columns_are_read(write):
    source = skipping(write("a.jsonl", '{"text": "a", "x": "\\ud83d"}\n{"text": "b", "x": "c"}\n'))
    counts = {tuple(map(len, outcome(source, names))) for names in ([], ["text"], ["text", "x"])}
    assert len(counts) == 1


def test_a_file_of_only_bad_rows(write):
    for kind, rows in BAD.items():
        paths = [
            write(f"{n}.{kind}", content_of(kind, each)[0])
            for n, each in enumerate([[next(iter(rows))], [7]])
        ]
        texts, bad = outcome(skipping(paths))
        assert (texts, len(bad)) == (["7"], 1)


def test_rows_past_a_limit_are_not_reported(write):
    paths = [write(name, b"a\n\xff\nb\n\xff\n") for name in ("a.txt", "b.txt")]
    texts, bad = outcome(skipping(paths).head(3))
    assert (texts, [each.line for each in bad]) == (["a", "b", "a"], [2, 4])


def test_whole_files(write):
    paths = [write("a.txt", b"a\n\xff"), write("b.txt", "b"), write("c.txt", LONG)]
    source = skipping(paths, sample_by="file")
    texts, bad = outcome(source)
    assert (texts, places_of(source)) == (["b"], ["b.txt"])
    assert [(each.file[-5:], each.line) for each in bad] == [("a.txt", 2), ("c.txt", 1)]


def test_parquet_has_nothing_to_skip(tmp_path):
    pq.write_table(pa.table({"text": ["a", "b" * 200]}), path := tmp_path / "a.parquet")
    assert len(texts_of(path, on_bad_rows="skip")) == 2
    assert "row 1: the row is larger" in refusal_of(path, on_bad_rows="skip", max_row_bytes=100)


def test_a_limit_is_recorded_only_where_it_decides_the_rows():
    limits = {"max_row_bytes": 9, "max_bad_share": 0.5}
    assert ReadOptions(**limits).recorded() == {}
    recorded = ReadOptions(**limits, on_bad_rows="skip").recorded()
    assert recorded == {"on_bad_rows": "skip", "max_row_bytes": 9}


def test_an_input_of_only_bad_rows_gives_their_cause(write):
    message = refusal_of(write("a.json", '{\n "text": "a"\n}'), on_bad_rows="skip")
    assert message.startswith("None of the first rows can be read.")
    assert "a.json, line 1: this is not valid JSON" in message
    assert "on_bad_rows" not in message
