"""The text and the tokenizer files that benchmarks use."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from huggingface_hub import hf_hub_download

BATCH_BYTES = 4_000_000


def text_column(file):
    return pq.read_table(file, columns=["text"])["text"].cast(pa.large_string()).combine_chunks()


def batches(file, rows=None):
    """Slices of about 4 MB, or of so many rows."""
    texts = text_column(file)
    ends = pc.binary_length(texts).to_numpy().cumsum()
    inner = ends.searchsorted(np.arange(BATCH_BYTES, ends[-1], BATCH_BYTES))
    bounds = [*range(0, len(texts), rows), len(texts)] if rows else [0, *inner, len(texts)]
    return [texts[start:stop] for start, stop in pairwise(bounds) if start < stop]


def split_rows(column):
    """The rows of an Arrow list column, as flat NumPy arrays."""
    for chunk in getattr(column, "chunks", [column]):
        values, lengths = chunk.flatten(), chunk.value_lengths().to_numpy()
        if pa.types.is_fixed_size_list(values.type):
            values, lengths = values.flatten(), 2 * lengths
        if len(chunk):
            yield from np.split(values.to_numpy(), lengths.cumsum()[:-1])


def tokenizer_path(name, filename="tokenizer.json"):
    """A local file, or that file of a folder or a Hub model."""
    path = Path(name)
    if path.exists():
        return str(path if path.is_file() else path / filename)
    return hf_hub_download(name, filename)


def gpt2_with_patterns(patterns, destination):
    """Write GPT-2's vocabulary behind another model's splits."""
    description = json.loads(Path(tokenizer_path("openai-community/gpt2")).read_text("utf-8"))
    splits = [
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
        for pattern in patterns
    ]
    as_bytes = description["pre_tokenizer"] | {"use_regex": False}
    description["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [*splits, as_bytes]}
    Path(destination).write_text(json.dumps(description))
    return str(destination)
