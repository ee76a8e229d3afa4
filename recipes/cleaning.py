"""The step of own-step.toml. Any function from a record batch to a record batch is a step."""

import pyarrow as pa
import pyarrow.compute as pc


def drop_short(batch: pa.RecordBatch, *, min_characters: int) -> pa.RecordBatch:
    return batch.filter(pc.greater_equal(pc.utf8_length(batch["text"]), min_characters))
