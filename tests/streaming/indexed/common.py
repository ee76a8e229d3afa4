"""What the tests of loaded datasets share."""

import numpy as np
import pyarrow as pa

import arrowtok
from tests.jobs.folders import tokenizer

ROW_FORMATS = ["parquet", "arrow", "megatron", "datatrove"]
FORMATS = [*ROW_FORMATS, "nanogpt"]


def documents(**options):
    return arrowtok.Tokenize(tokenizer(), append_eos=True, **options)


def written(inputs, folder, steps=(), **options):
    arrowtok.run(inputs, folder, steps or [], **options)
    return arrowtok.load(folder)


def numbered(lengths, first=0):
    """Rows of these lengths, in which every id is another."""
    bounds = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    ids = pa.array(np.arange(first, first + bounds[-1], dtype=np.int32))
    return pa.table({"input_ids": pa.ListArray.from_arrays(bounds, ids)})


def plain(value):
    """Arrays and tensors, at any depth, as lists."""
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def column(rows, name="input_ids"):
    return [plain(row[name]) for row in rows]


def cut(ids, length):
    return [ids[at : at + length] for at in range(0, len(ids) - length + 1, length)]


def read(source, columns=None):
    batches = [batch for unit in source.units for batch in source.read(unit, columns)]
    return pa.Table.from_batches(batches, source.schema_of(columns))
