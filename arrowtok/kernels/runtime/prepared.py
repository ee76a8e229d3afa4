"""Tables that are built once on a machine, and mapped into memory by every process after that.

An entry is one file, named after all that its value depends on. It appears whole and is never
changed, so processes need no lock. One that is missing, damaged or cannot be written is built.
"""

import gc
import hashlib
import mmap
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple, cast
from weakref import WeakSet

import numpy as np
import xxhash

from arrowtok.kernels.runtime.disk_cache import cache_folder

Arguments = TypeVarTuple("Arguments")
Tables = TypeVar("Tables")

# Of all entries together. Past it, those that have gone unused the longest are removed.
MOST_BYTES = 1 << 30
# Smaller tables are built about as soon as they are read.
LEAST_BYTES = 1 << 18
# Each mapping holds a file open, and a process may have only so many. Further entries are read.
MOST_MAPPINGS = 64
_CHECKSUM_BYTES = 16
_ALIGNMENT = 64

_mappings: WeakSet[mmap.mmap] = WeakSet()


def prepared(build: Callable[[*Arguments], Tables]) -> Callable[[*Arguments], Tables]:
    """Keep a function's results on disk, by its arguments and by arrowtok's source.

    It must depend on its arguments alone: arrays, bytes, strings, numbers, None and tuples of them.
    It returns an array, or anything that pickles and holds arrays, such as a named tuple.
    """

    @wraps(build)
    def load_or_build(*arguments: *Arguments) -> Tables:
        digest = hashlib.sha256()
        for part in _key_parts((_CODE, build.__module__, build.__qualname__, arguments)):
            digest.update(part)
        path = cache_folder() / "tables" / f"{build.__name__.strip('_')}-{digest.hexdigest()[:32]}"
        with _no_collection():
            with suppress(OSError):
                return cast(Tables, _load(path))
            tables = build(*arguments)
        with suppress(OSError, RecursionError):  # JSON can nest deeper than a pickle.
            _save(path, tables)
        return tables

    return load_or_build


@contextmanager
def _no_collection() -> Iterator[None]:
    """Pause the garbage collector, which would go through a parsed vocabulary again and again."""
    if not gc.isenabled():  # The program or another thread has paused it, and will resume it.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _code_digest() -> str:
    """A hash of the whole package, since a table may depend on any of it, and of what runs it."""
    digest = xxhash.xxh3_128(f"{sys.version_info[:2]} {sys.byteorder} {np.__version__}".encode())
    for folder, subfolders, names in os.walk(Path(__file__).parents[2]):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith((".py", ".txt", ".json")) and not name.startswith("."):
                digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()


# Taken at import, so that an upgrade under a running process is not credited with its tables.
_CODE = _code_digest()


def _key_parts(value: object) -> Iterator[bytes | memoryview]:
    """Bytes that tell `value` from any other."""
    if isinstance(value, tuple):
        yield f"tuple {len(value)};".encode()
        for each in value:
            yield from _key_parts(each)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"array {value.dtype} {value.shape};".encode()
        yield np.ascontiguousarray(value).data
    elif isinstance(value, bytes):
        yield from (f"bytes {len(value)};".encode(), value)
    elif isinstance(value, str | int | float | None):
        yield f"{value!a};".encode()
    else:
        raise TypeError(f"Prepared tables cannot be keyed by {type(value).__name__}.")


def _save(path: Path, tables: object) -> None:
    """Write a checksum, an index, and then each array's bytes, aligned."""
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(tables, protocol=5, buffer_callback=buffers.append)
    arrays = [each.raw() for each in buffers]
    sizes = [len(each) for each in arrays]
    if not LEAST_BYTES <= len(outline) + sum(sizes) <= MOST_BYTES // 2:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
    checksum = xxhash.xxh3_128(path.name.encode())  # A file in another's place fails it.
    try:
        with draft.open("xb") as file:
            file.seek(_CHECKSUM_BYTES)
            for part in (memoryview(pickle.dumps((outline, sizes))), *arrays):
                for chunk in (part, bytes(-(file.tell() + len(part)) % _ALIGNMENT)):
                    file.write(chunk)
                    checksum.update(chunk)
            file.seek(0)
            file.write(checksum.digest())
        _publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    _trim(path.parent)


def _publish(draft: Path, path: Path) -> None:
    """Name an entry, unless it exists: over NFS, replacing it would break others' mappings."""
    try:
        path.hardlink_to(draft)
    except (OSError, NotImplementedError):
        if not path.exists():  # The file system has no links.
            draft.rename(path)


def _load(path: Path) -> Any:
    """An entry's value, whose arrays are views of the file. An `OSError` if there is none."""
    content = _content(path)
    checksum = xxhash.xxh3_128(path.name.encode())
    checksum.update(content[_CHECKSUM_BYTES:])
    if content[:_CHECKSUM_BYTES] != checksum.digest():
        content.release()  # Windows removes no file that is mapped.
        path.unlink()
        raise OSError(f"{path} is damaged.")
    with suppress(OSError):
        os.utime(path)
    outline, sizes = pickle.loads(content[_CHECKSUM_BYTES:])
    padded = [size + -size % _ALIGNMENT for size in sizes]
    start, arrays = len(content) - sum(padded), []
    for size, step in zip(sizes, padded, strict=True):
        arrays.append(content[start : start + size])
        start += step
    return pickle.loads(outline, buffers=arrays)


def _content(path: Path) -> memoryview:
    """A file's bytes. They are writable, as kernels expect, but a write never reaches the file."""
    with path.open("rb") as file:
        if len(_mappings) < MOST_MAPPINGS:
            with suppress(OSError, ValueError):  # It is empty, or its file system cannot map.
                mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
                _mappings.add(mapping)
                return memoryview(mapping)
        return np.fromfile(file, np.uint8).data


def _trim(folder: Path) -> None:
    """Keep the most recently used files that fit. Drafts of killed processes age out with them."""
    files = []
    for path in folder.iterdir():
        with suppress(OSError):  # Another process has removed it.
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        if (total := total + size) > MOST_BYTES:
            with suppress(OSError):
                path.unlink()
