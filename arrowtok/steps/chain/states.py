"""The rows that a chain's steps hold back, and their stored form."""

from collections.abc import Sequence
from typing import TypeAlias

import pyarrow as pa

from arrowtok.io.batching import to_ipc

# For each step, what `StepPass.state` returned.
States: TypeAlias = Sequence[pa.RecordBatch | None]


def states_to_bytes(states: States) -> bytes:
    """States as Arrow IPC, which, unlike a pickle, is safe to load."""
    each = [None if state is None else to_ipc(state) for state in states]
    return to_ipc(pa.record_batch({"state": pa.array(each, pa.large_binary())}))


def states_from_bytes(data: bytes) -> States:
    each = _from_ipc(data)["state"].to_pylist()
    return [None if state is None else _from_ipc(state) for state in each]


def _from_ipc(data: bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(data).read_next_batch()
