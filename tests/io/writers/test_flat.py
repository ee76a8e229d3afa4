import struct
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pytest

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Tokenize, run
from arrowtok.io.writers.datatrove import _short_form
from arrowtok.jobs.inspection import Inspection
from tests.jobs.folders import concatenated, oracle_ids, tokenizer, visible

LISTS = pa.list_(pa.int32())


def documents():
    return Tokenize(tokenizer(), append_eos=True)


def letters(entries, added=()):
    vocabulary = {f"w{each}": each for each in range(entries)}
    made = arrowtok.Tokenizer(
        arrowtok.models.WordLevel(vocabulary, unk_token="w0"),
        pre_tokenizer=arrowtok.pre_tokenizers.WhitespaceSplit(),
    )
    made.add_tokens(list(added))
    return Tokenize(made)


@pytest.fixture(scope="module")
def wide():
    return letters(65_536, ["<new>"])


def test_megatron_index_byte_for_byte(tmp_path):
    table = pa.table({"input_ids": pa.array([[5, 6, 7], [], [65535]], LISTS)})
    run(table, tmp_path, [], format="megatron", dtype="uint16")
    assert (tmp_path / "train.bin").read_bytes() == struct.pack("<4H", 5, 6, 7, 65535)
    assert (tmp_path / "train.idx").read_bytes() == b"MMIDIDX\0\0" + struct.pack(
        "<QBQQ3i3q4q", 1, 8, 3, 4, *(3, 0, 1), *(0, 6, 6), *(0, 1, 2, 3)
    )


def test_nanogpt_is_bare_ids_in_a_file_for_each_split(data, tmp_path):
    run(data, tmp_path / "whole", documents(), format="nanogpt", num_proc=2)
    expected = concatenated(oracle_ids(eos=True))
    assert np.fromfile(tmp_path / "whole/train.bin", np.uint16).tolist() == expected

    run(data, out := tmp_path / "split", documents(), format="nanogpt", validation_share=0.1)
    assert visible(out) == ["train.bin", "val.bin"]
    both = concatenated(np.fromfile(out / name, np.uint16) for name in visible(out))
    assert sorted(both) == sorted(expected)


def test_datatrove_index_and_metadata(data, tmp_path):
    report = run(data, out := tmp_path / "out", documents(), format="datatrove")
    ends = list(accumulate(map(len, oracle_ids(eos=True))))
    assert np.fromfile(out / "train.ds.index", "<u8").tolist() == ends
    name, count, short = (out / "train.ds.metadata").read_text().split("\n")
    assert (name[-2:], count, short) == ("|2", str(ends[-1]), f"{ends[-1] / 1000:.1f} kT")
    assert (report.rows, report.tokens) == (500, ends[-1])


def test_short_form_of_a_count():
    counts = [0, 7, 999, 1000, 12_345, 999_999, 1_234_567, 10**12]
    forms = ["0.00 T", "7.00 T", "999 T", "1.00 kT", "12.3 kT", "1.00 MT", "1.23 MT", "1.00 TT"]
    assert list(map(_short_form, counts)) == forms


@pytest.mark.parametrize(("format", "name"), [("megatron", "train.bin"), ("datatrove", "train.ds")])
def test_width_follows_the_largest_id(tmp_path, wide, format, name):
    table = pa.table({"text": ["w1 w65535 <new>"]})
    run(table, tmp_path / "wide", wide, format=format)
    assert np.fromfile(tmp_path / "wide" / name, "<u4").tolist() == [1, 65535, 65536]
    with pytest.raises(ArrowtokError, match="largest id, 65536, does not fit uint16"):
        run(table, tmp_path / "forced", wide, format=format, dtype="uint16")
    assert not (tmp_path / "forced").exists()
    run(table, tmp_path / "narrow", letters(65_536), format=format)
    assert np.fromfile(tmp_path / "narrow" / name, "<u2").tolist() == [1, 65535, 0]


def test_nanogpt_warns_of_a_width_that_its_loader_does_not_expect(tmp_path, wide):
    table = pa.table({"text": ["<new>"]})
    with pytest.warns(ArrowtokWarning, match="nanoGPT's loader reads uint16"):
        run(table, tmp_path, wide, format="nanogpt")
    run(table, tmp_path, wide, format="nanogpt", dtype="uint32")
    assert np.fromfile(tmp_path / "train.bin", "<u4").tolist() == [65536]


@pytest.mark.parametrize(
    ("columns", "dtype", "message"),
    [
        ({"input_ids": [[1, 70_000]]}, "uint16", "Id 70000 does not fit a file of uint16"),
        ({"input_ids": [[-100]]}, None, "Id -100 does not fit"),
        ({"input_ids": [[1], None]}, None, "cannot hold a null"),
        ({"input_ids": [[1, None]]}, None, "cannot hold a null"),
        ({"input_ids": [[0.5]]}, None, "needs lists of integers"),
        ({"text": ["never tokenized"]}, None, "no column 'input_ids'"),
        ({"input_ids": [[1]]}, "uint32", "stores uint16 or int32, not uint32"),
    ],
)
def test_what_a_flat_file_cannot_hold_is_refused(tmp_path, columns, dtype, message):
    with pytest.raises(ArrowtokError, match=message):
        run(pa.table(columns), tmp_path, [], format="megatron", dtype=dtype)
    assert set(visible(tmp_path)) <= {"UNFINISHED"}


@pytest.mark.parametrize("format", ["megatron", "nanogpt", "datatrove"])
@pytest.mark.parametrize("texts", [[], ["", ""]])
def test_no_tokens(tmp_path, format, texts):
    table = pa.table({"text": pa.array(texts, pa.string())})
    report = run(table, tmp_path, Tokenize(tokenizer()), format=format)
    assert (report.rows, report.tokens) == (len(texts), 0)
    assert (tmp_path / report.files[0]).read_bytes() == b""
    assert Inspection(tmp_path).problems() == []


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [None, "int32"])
@pytest.mark.heavy
def test_megatrons_own_reader(data, tmp_path, dtype):
    reader = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    run(data, tmp_path / "out", documents(), format="megatron", dtype=dtype)
    dataset = reader.IndexedDataset(str(tmp_path / "out/train"))
    assert [dataset[each].tolist() for each in range(len(dataset))] == oracle_ids(eos=True)

    builder = reader.IndexedDatasetBuilder(
        str(tmp_path / "own.bin"), getattr(np, dtype or "uint16")
    )
    for ids in oracle_ids(eos=True):
        builder.add_document(ids, [len(ids)])
    builder.finalize(str(tmp_path / "own.idx"))
    for suffix in (".bin", ".idx"):
        ours = (tmp_path / f"out/train{suffix}").read_bytes()
        assert ours == (tmp_path / f"own{suffix}").read_bytes()


@pytest.mark.parametrize(("dtype", "size"), [(None, 2), ("uint32", 4)])
@pytest.mark.heavy
def test_datatroves_own_reader(data, tmp_path, dtype, size):
    reader = pytest.importorskip("datatrove.utils.dataset")
    run(data, out := tmp_path / "out", documents(), format="datatrove", dtype=dtype)
    dataset = reader.DatatroveFolderDataset(str(out), 99, token_size=size, return_positions=True)
    ids = concatenated(oracle_ids(eos=True))
    windows = [dataset[each]["input_ids"].tolist() for each in range(len(dataset))]
    assert concatenated(windows) == ids[: len(ids) // 100 * 100]
    positions = concatenated(range(len(row)) for row in oracle_ids(eos=True))
    assert dataset[0]["positions"].tolist() == positions[:100]


def test_packed_rows_are_the_documents_of_a_flat_file(data, tmp_path):
    run(data, out := tmp_path / "out", [documents(), Pack(100)], format="datatrove", shuffle=True)
    lengths = np.diff(np.fromfile(out / "train.ds.index", "<i8"), prepend=0)
    total = len(concatenated(oracle_ids(eos=True)))
    assert sorted(lengths) == [total % 100] + [100] * (total // 100)


@pytest.mark.slow
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("last", [[], [lambda batch: batch]], ids=["own", "user's"])
@pytest.mark.parametrize("packed", [False, True])
def test_padding_is_written_but_not_counted_as_tokens(tmp_path, packed, last, shuffle):
    table = pa.table({"text": ["one", "one two three four", ""]})
    padded = Tokenize(tokenizer(), padding="max_length", max_length=32)
    steps = [documents(), Pack(32, remainder="pad")] if packed else [padded]
    table_report, flat = (
        run(table, tmp_path / format, steps + last, format=format, shuffle=shuffle)
        for format in ("parquet", "megatron")
    )
    assert flat.lengths == table_report.lengths
    assert 0 < flat.lengths.longest < 32
    assert (flat.tokens, flat.padding) == (table_report.tokens, table_report.padding)
    written = np.fromfile(tmp_path / "megatron/train.bin", np.uint16)
    assert len(written) == 32 * flat.rows == flat.tokens + flat.padding
    assert Inspection(str(tmp_path / "megatron")).problems() == []
