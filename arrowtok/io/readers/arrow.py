"""Arrow IPC, in its file and its stream form. A fragment is a run of record batches."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pyarrow as pa

from arrowtok.core.columns.sizes import byte_size
from arrowtok.errors import ArrowtokError
from arrowtok.io.readers.base import Reader, Survey
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.units import Fragment

_FILE_MAGIC = b"ARROW1\0\0"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
# From a remote file with batches of this size, it pays to fetch each column on its own.
_LARGE_BATCH_BYTES = 1 << 20


class ArrowReader(Reader):
    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        with _opened(file) as (reader, stream):
            if isinstance(reader, pa.ipc.RecordBatchFileReader):
                count = reader.num_record_batches
                fragments = [Fragment(n, n + 1, file.size // count) for n in range(count)]
            elif file.is_local and not file.codec:  # Mapped, so that skipping a batch is free.
                batches = enumerate(_to_the_end(file, reader, stream))
                fragments = [
                    Fragment(n, n + 1, byte_size(batch), len(batch)) for n, batch in batches
                ]
            else:
                fragments = [Fragment(0, sys.maxsize, file.size)]
            return Survey(self.wanted(reader.schema), fragments)

    def read(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        is_large = fragment.size >= _LARGE_BATCH_BYTES * (fragment.stop - fragment.start)
        ahead, only = (0, names) if is_large else (fragment.size // 10, None)
        with _opened(file, ahead, only) as (reader, stream):
            if isinstance(reader, pa.ipc.RecordBatchFileReader):
                batches: Any = map(reader.get_batch, range(fragment.start, fragment.stop))
            else:
                batches = islice(_to_the_end(file, reader, stream), fragment.start, fragment.stop)
            for batch in batches:
                needed = batch.select([name for name in names if name in batch.schema.names])
                needed.validate(full=True)  # pyarrow trusts the file's offsets.
                file.check()
                yield needed

    def rows_before(self, file: InputFile, fragment: Fragment, schema: pa.Schema) -> int:
        return sum(map(len, self.read(file, Fragment(0, fragment.start, 0), schema, [])))


@contextmanager
def _opened(
    file: InputFile, ahead: int = 0, only: list[str] | None = None
) -> Iterator[tuple[Any, Any]]:
    """Yield a reader of the file, and the stream under it if that must be checked at its end.

    A remote file is read so many bytes `ahead`, and in the file form may give `only` some columns.
    """
    with file.decompressed() as stream:
        is_file_form = stream.read(len(_FILE_MAGIC)) == _FILE_MAGIC
    if file.codec:
        with file.decompressed() as stream:
            stream.read(len(_FILE_MAGIC) * is_file_form)  # The file form wraps a stream.
            yield pa.ipc.open_stream(stream), None if is_file_form else stream
        return
    with file.open(mapped=True, read_ahead=ahead) as stored:
        if is_file_form:
            reader = pa.ipc.open_file(
                stored, options=pa.ipc.IpcReadOptions(use_threads=file.is_local)
            )
            fields = [at for at, name in enumerate(reader.schema.names) if name in (only or ())]
            if only is not None and not file.is_local and len(fields) < len(reader.schema):
                options = pa.ipc.IpcReadOptions(included_fields=fields or [0], use_threads=False)
                reader = pa.ipc.open_file(stored, options=options)
            yield reader, None
            return
        reader = pa.ipc.open_stream(stored)
        # pyarrow takes a stream that was cut off between two batches for a whole one.
        position = stored.tell()
        if stored.read_at(len(_END_OF_STREAM), file.size - len(_END_OF_STREAM)) != _END_OF_STREAM:
            raise ArrowtokError(f"{file.name} is cut off: its writer did not close the stream.")
        stored.seek(position)
        yield reader, stored


def _to_the_end(file: InputFile, reader: Any, stream: Any) -> Iterator[pa.RecordBatch]:
    """The reader's batches. Raises if more data follows them, which pyarrow would ignore."""
    yield from reader
    if stream is not None and stream.read(1):
        raise ArrowtokError(f"{file.name} holds more than one Arrow stream. Pass them one by one.")
