"""Inputs whose shape could take far more memory than their size. Each writes a file in a folder."""

import json
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def new_keys(folder):
    """12,000 rows, each with a side field that no other has."""
    rows = (json.dumps({"text": "a", "m": {f"k{row}": 1}}) + "\n" for row in range(12_000))
    (path := folder / "input.jsonl").write_text("".join(rows))
    return path


def uneven_rows(folder):
    """One row group of 500,000 tiny rows and then 1,000 of 1 MB, each in a page of its own."""
    sentence = "The rows at the end of this group are far longer than its first ones. "
    long = (f"{row} {sentence * 15_000}"[:1_000_000] for row in range(1000))
    texts = pa.chunked_array([["a"] * 500_000, *([text] for text in long)])
    path = folder / "input.parquet"
    pq.write_table(pa.table({"text": texts}), path, use_dictionary=False, write_statistics=False)
    return path


def one_word(alphabet, folder):
    """One row of 60 MB, of random characters from `alphabet`."""
    count = 60_000_000 // len(alphabet[0].encode())
    codes = np.random.default_rng(0).choice(np.array(list(map(ord, alphabet)), "<u4"), count)
    path, text = folder / "input.parquet", codes.tobytes().decode("utf-32-le")
    pq.write_table(pa.table({"text": [text]}), path, use_dictionary=False, write_statistics=False)
    return path


CASES = {
    "new-keys": new_keys,
    "uneven-rows": uneven_rows,
    "letters": partial(one_word, "abcdefghijklmnopqrstuvwxyz"),
    "dna": partial(one_word, "ACGT"),
    "repeated": partial(one_word, "a"),
    "cjk": partial(one_word, "".join(map(chr, range(0x4E00, 0x5A00)))),
}
