"""What the tests of sources share."""

import pickle

import pytest

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.inputs import ReadOptions, open_source


def source_of(inputs, text_columns=("text",), **options):
    source = open_source(inputs, ReadOptions(**options), text_columns=text_columns)
    return pickle.loads(pickle.dumps(source))


def batches_of(source, columns=None):
    batches = [batch for unit in source.units for batch in source.read(unit, columns)]
    assert all(len(batch) and batch.schema == source.schema_of(columns) for batch in batches)
    return batches


def rows_of(inputs, columns=None, **options):
    batches = batches_of(source_of(inputs, **options), columns)
    return [row for batch in batches for row in batch.to_pylist()]


def texts_of(inputs, **options):
    return [row["text"] for row in rows_of(inputs, **options)]


def refusal_of(inputs, **options):
    with pytest.raises(ArrowtokError) as caught:
        rows_of(inputs, **options)
    return str(caught.value)


def places_of(source):
    """Where the source says each of its rows is."""
    return [
        str(source.locate(unit, RowError(row, "bad"))).rpartition("/")[2].removesuffix(": bad")
        for unit in source.units
        for row in range(sum(map(len, source.read(unit, []))))
    ]


def shrink(monkeypatch, *, unit=200, block=64):
    """Make a small file span many blocks, fragments and units."""
    monkeypatch.setattr("arrowtok.io.units.SMALLEST_UNIT_BYTES", unit)
    monkeypatch.setattr("arrowtok.io.readers.lines.LEAST_FRAGMENT_BYTES", max(unit // 3, 1))
    monkeypatch.setattr("arrowtok.io.readers.lines.BATCH_BYTES", block)
    monkeypatch.setattr("arrowtok.io.batching.BATCH_BYTES", block)
    monkeypatch.setattr("arrowtok.io.memory.BATCH_BYTES", block)
