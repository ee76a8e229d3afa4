"""What holds for JSON Lines, CSV and text alike."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zlib

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowtok.errors import ArrowtokWarning
from tests.io.reading import places_of, refusal_of, rows_of, shrink, source_of, texts_of

TEXTS = ["café", "007", "null", "a, b; c", "x" * 90, "end"]
CLEAN = {
    "jsonl": "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in TEXTS),
    "csv": "id,text\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(TEXTS)),
    "tsv": "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(TEXTS)),
    "txt": "".join(f"{text}\n" for text in TEXTS),
}
SAVED_AS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \t\n"),
    "bom and a blank line": lambda text: "\ufeff\r\n" + text,
    "no last line end": lambda text: text[:-1],
}
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}
each_format = pytest.mark.parametrize("kind", CLEAN)


@pytest.mark.slow
@each_format
@pytest.mark.parametrize("way", SAVED_AS)
def test_files_as_people_save_them(write, any_size, kind, way):
    assert texts_of(write(f"a.{kind}", SAVED_AS[way](CLEAN[kind]))) == TEXTS


@each_format
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252", "utf-8-sig"])
def test_other_encodings(write, any_size, kind, encoding):
    assert texts_of(write(f"a.{kind}", CLEAN[kind].encode(encoding)), encoding=encoding) == TEXTS


@each_format
@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_the_wrong_encoding_is_told_by_line(write, any_size, kind, encoding):
    line = 2 if encoding == "cp1252" and kind in ("csv", "tsv") else 1
    message = refusal_of(write(f"a.{kind}", CLEAN[kind].encode(encoding)))
    assert f"a.{kind}, line {line}: this is not utf-8 text" in message
    assert "encoding=" in message


def test_bytes_that_another_encoding_lacks(write, any_size):
    assert "line 3: this is not cp1252" in refusal_of(
        write("a.txt", b"a\r\nb\r\nc\x81\r\n"), encoding="cp1252"
    )


@each_format
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_read_through_every_member(write, kind, suffix):
    data, compress = CLEAN[kind].encode(), COMPRESSORS[suffix]
    assert texts_of(write(f"a.{kind}.{suffix}", compress(data[:40]) + compress(data[40:]))) == TEXTS


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_file_that_is_cut_off(write, suffix):
    data = COMPRESSORS[suffix](CLEAN["txt"].encode())
    assert f"a.txt.{suffix}" in refusal_of(write(f"a.txt.{suffix}", data[:-6]))


@pytest.mark.parametrize("has_isal", [True, False])
def test_gzip_is_read_alike_without_isal(write, monkeypatch, has_isal):
    if not has_isal:
        monkeypatch.setattr("arrowtok.io.store.gzip_members.isal_zlib", zlib)
    data = CLEAN["txt"].encode()
    packed = gzip.compress(data)
    assert texts_of(write("a.txt.gz", packed + gzip.compress(b"") + packed)) == 2 * TEXTS
    assert texts_of(write("b.txt.gz", zlib.compress(data))) == TEXTS
    assert texts_of(write("b.txt.gz", packed + zlib.compress(data))) == 2 * TEXTS
    unwritten = packed + bytes(len(packed)), packed + bytes(len(packed)) + packed
    wrong_checksum = packed[:-8] + bytes(4) + packed[-4:]
    cut_off = ((packed + packed)[:end] for end in range(1, 2 * len(packed)) if end != len(packed))
    for damaged in (data, wrong_checksum, packed + data, *unwritten, *cut_off):
        assert "c.txt.gz" in refusal_of(write("c.txt.gz", damaged))


@each_format
@pytest.mark.parametrize("empty", ["\n \n", "\ufeff"])
def test_an_empty_file_adds_no_rows(write, kind, empty):
    assert texts_of([write(f"a.{kind}", empty), write(f"b.{kind}", CLEAN[kind])]) == TEXTS
    assert rows_of(write(f"a.{kind}", empty)) == []


@each_format
def test_a_file_of_no_bytes_gets_a_warning(write, kind):
    paths = [write(f"{name}.{kind}", "" if name in "ac" else CLEAN[kind]) for name in "abc"]
    with pytest.warns(ArrowtokWarning, match=rf"a\.{kind} is empty, and so are 1 more"):
        assert texts_of(paths) == TEXTS


@each_format
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_every_row_is_found_by_its_line(write, any_size, kind, suffix):
    data = ("\ufeff" + CLEAN[kind].replace("\n", "\r\n\r\n")).encode()
    paths = [write(f"{n}.{kind}{suffix}", gzip.compress(data) if suffix else data) for n in "ab"]
    first = 3 if kind in ("csv", "tsv") else 1
    assert places_of(source_of(paths)) == [
        f"{path.name}, line {first + 2 * row}" for path in paths for row in range(len(TEXTS))
    ]


@each_format
def test_the_largest_row(write, any_size, kind):
    path = write(f"a.{kind}", CLEAN[kind])
    message = refusal_of(path, max_row_bytes=60)
    assert f"line {6 if kind in ('csv', 'tsv') else 5}: " in message
    assert "max_row_bytes" in message
    assert texts_of(path, max_row_bytes=120) == TEXTS


@pytest.mark.slow
@each_format
def test_a_row_larger_than_a_block(write, kind):
    long = "x" * (9 << 20)
    texts = texts_of(write(f"a.{kind}", CLEAN[kind].replace("x" * 90, long)))
    assert texts == [*TEXTS[:4], long, "end"]


@each_format
def test_one_file_spreads_over_units(write, monkeypatch, kind):
    shrink(monkeypatch, unit=12, block=16)
    path = write(f"a.{kind}", CLEAN[kind])
    source = source_of(path)
    assert len(source.units) > 2
    assert source.size == path.stat().st_size


@pytest.mark.filterwarnings("ignore:.*b.txt is empty")
def test_text_by_file(write):
    paths = [write("a.txt", "\ufeffone\r\n\r\ntwo\r\n"), write("b.txt", ""), write("c.txt", "é")]
    assert texts_of(paths, sample_by="file") == ["one\n\ntwo\n", "", "é"]
    source = source_of(paths, sample_by="file")
    assert (len(source.units), places_of(source)) == (1, ["a.txt", "b.txt", "c.txt"])
    assert "a.txt: the row is larger" in refusal_of(paths, sample_by="file", max_row_bytes=8)
    assert "d.txt, line 2: this is not" in refusal_of(write("d.txt", b"a\n\xff"), sample_by="file")


def test_only_line_ends_end_a_line(write):
    line = " a\u2028b\x0cc\x85d\x00 "
    assert texts_of(write("a.txt", line + "\n\u00a0\n")) == [line, "\u00a0"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["csv", "jsonl"])
@pytest.mark.filterwarnings("ignore:.*any.jsonl is empty", "ignore:.*look like rows")
@settings(max_examples=60)
@given(
    texts=st.lists(st.text('ab"\\,; \t\r\né\ufeff', max_size=12), max_size=12),
    unit=st.integers(1, 60),
    block=st.integers(1, 40),
)
def test_any_text_survives_any_cuts(tmp_path_factory, kind, texts, unit, block):
    rows = [{"text": text, "id": number} for number, text in enumerate(texts)]
    out = io.StringIO()
    if kind == "csv":
        csv.writer(out).writerows([("text", "id"), *(row.values() for row in rows)])
    else:
        out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    path = tmp_path_factory.getbasetemp() / f"any.{kind}"
    path.write_bytes(out.getvalue().encode())
    with pytest.MonkeyPatch.context() as monkeypatch:
        shrink(monkeypatch, unit=unit, block=block)
        assert rows_of(path) == rows


@each_format
@pytest.mark.parametrize("on_bad_rows", ["error", "skip"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_is_refused_whole_with_its_encoding(write, kind, encoding, on_bad_rows):
    message = refusal_of(write(f"a.{kind}", CLEAN[kind].encode(encoding)), on_bad_rows=on_bad_rows)
    assert message.endswith(f"line 1: this is not utf-8 text. Pass encoding={encoding!r}.")


def test_wide_text_is_refused_by_file(write):
    assert "utf-16-le" in refusal_of(write("a.txt", "Good".encode("utf-16-le")), sample_by="file")
