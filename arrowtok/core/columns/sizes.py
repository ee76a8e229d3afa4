"""How many bytes Arrow data takes."""

import pyarrow as pa


def byte_size(data: pa.Table | pa.RecordBatch | pa.ChunkedArray | pa.Array) -> int:
    """`data.nbytes`, also for view types, which older versions of pyarrow refuse."""
    try:
        return int(data.nbytes)
    except pa.ArrowTypeError:
        if isinstance(data, pa.Table | pa.RecordBatch):
            return sum(map(byte_size, data.columns))
        return int(data.get_total_buffer_size())
