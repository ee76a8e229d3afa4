import numpy as np
import pyarrow as pa
import pytest

from arrowtok import ArrowtokError, Pack
from tests.jobs.folders import concatenated, oracle_ids
from tests.streaming.indexed.common import (
    FORMATS,
    ROW_FORMATS,
    column,
    cut,
    documents,
    numbered,
    plain,
    read,
    written,
)

BOUNDARIES = {"return_position_ids": True, "return_seq_lengths": True}


def packed(table, length):
    """What `Pack` makes of the same rows."""
    step = Pack(length, strategy="concat", remainder="drop", return_position_ids=True)
    return step(pa.table(table)).to_pylist()


@pytest.mark.parametrize("format", FORMATS)
def test_the_ids_end_to_end(data, tmp_path, format):
    rows = written(data, tmp_path / "out", documents(), format=format)
    for length in (7, 2048, rows.tokens, rows.tokens + 1):
        windows, expected = rows.windows(length), cut(concatenated(oracle_ids(eos=True)), length)
        assert column(windows) == expected
        assert (len(windows), windows.tokens) == (len(expected), len(expected) * length)
    assert list(rows.windows(7)[-1]) == ["input_ids"]


@pytest.mark.parametrize("format", ROW_FORMATS)
@pytest.mark.parametrize("length", [1, 16, 700])
def test_boundaries_are_those_of_pack(tmp_path, format, length):
    table = numbered(np.random.default_rng(0).choice([0, 0, 1, 16, 45, 900], 60))
    windows = written(table, tmp_path, format=format).windows(length, **BOUNDARIES)
    assert (
        plain(list(windows))
        == read(windows.__arrowtok_source__()).to_pylist()
        == packed(table, length)
    )


@pytest.mark.parametrize("format", ["parquet", "arrow"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_is_left_out(data, tmp_path, format, side):
    step = documents(padding="longest", padding_side=side)
    rows = written(data, tmp_path / "out", step, format=format)
    assert rows.tokens == sum(map(len, oracle_ids(eos=True))) < sum(map(len, column(rows)))
    expected = packed({"input_ids": oracle_ids(eos=True)}, 33)
    assert plain(list(rows.windows(33, **BOUNDARIES))) == expected


@pytest.mark.parametrize(
    "options", [{}, {"remainder": "pad"}, {"remainder": "pad", "return_position_ids": True}]
)
def test_packed_rows_keep_their_documents(data, tmp_path, options):
    rows = written(data, tmp_path / "out", [documents(), Pack(50, strategy="best_fit", **options)])
    pieces = [
        each.tolist()
        for row in rows
        for each in np.split(row["input_ids"], row["seq_lengths"].cumsum())[:-1]
    ]
    assert plain(list(rows.windows(64, **BOUNDARIES))) == packed({"input_ids": pieces}, 64)


def test_positions_alone_show_documents(tmp_path):
    table = pa.table({"input_ids": [[1, 2, 3], [4, 5]], "position_ids": [[0, 1, 0], [7, 8]]})
    assert column(written(table, tmp_path).windows(5, **BOUNDARIES), "seq_lengths") == [[2, 1, 2]]


def test_labels_and_masks_are_cut_with_the_ids(tmp_path):
    per_token = {
        "input_ids": [[1, 2, 3, 0], [4, 5, 6, 7]],
        "attention_mask": [[1, 1, 1, 0], [1, 1, 1, 1]],
        "labels": [[1, -100, 3, -100], [4, 5, 6, 7]],
        "completion_mask": [[False, False, True, False], [True] * 4],
    }
    rows = written(pa.table(per_token | {"label": [0, 1], "scores": [[0.5], []]}), tmp_path)
    assert plain(
        list(rows.windows(3, return_position_ids=True, return_seq_lengths=True))
    ) == packed(per_token, 3)
    assert read(rows.windows(7).__arrowtok_source__()).to_pydict() == {
        "input_ids": [[1, 2, 3, 4, 5, 6, 7]],
        "labels": [[-100, -100, 3, -100, 5, 6, 7]],
        "completion_mask": [[False, False, True, True, True, True, True]],
    }


def test_windows_of_windows(tmp_path):
    windows = written(numbered([5, 8]), tmp_path).windows(4).windows(6, **BOUNDARIES)
    assert column(windows) == cut(list(range(12)), 6)
    assert column(windows, "seq_lengths") == [[4, 1, 1], [2, 4]]


def test_refusals(tmp_path):
    rows = written(pa.table({"input_ids": [[1, 2]], "labels": [[1]]}), tmp_path / "targets")
    with pytest.raises(ArrowtokError, match=r"'labels' in .* does not have one value for each"):
        rows.windows(2)[0]
    for length in (0, 1.5, None):
        with pytest.raises(ArrowtokError, match="length must be"):
            rows.windows(length)
    for name, table in enumerate([{"text": ["a"]}, {"input_ids": [[1]], "a_input_ids": [[2]]}]):
        with pytest.raises(ArrowtokError, match="Windows need lists of integers in 'input_ids'"):
            written(pa.table(table), tmp_path / str(name)).windows(1)
