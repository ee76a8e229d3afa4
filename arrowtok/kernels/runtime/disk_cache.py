"""Where compiled kernels are kept between runs.

Numba's own cache fails at import when nothing is writable, ignores a read-only cache, runs the
code of a damaged file, and misses edits to a callee in another file. This one does none of those.
"""

import hashlib
import logging
import os
import pickle
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import xxhash
from filelock import FileLock
from numba.core import caching, serialize
from numba.core.runtime import rtsys

_KERNEL_IMPORT = re.compile(r"^from arrowtok\.kernels\.([\w.]+) import", re.MULTILINE)
_CHECKSUM_BYTES = 16

# Gets one WARNING in a process that has to compile, and an INFO record for each kernel.
compile_log = logging.getLogger("arrowtok.compile")


def cache_folder() -> Path:
    if chosen := os.environ.get("ARROWTOK_CACHE_DIR"):
        return Path(chosen)
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(user_cache, "arrowtok")


@cache
def _announce() -> None:
    """Warn, once per process, that kernels are being compiled."""
    folder = cache_folder()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        compile_log.warning(
            "arrowtok: compiling, as every run will while %s cannot be written. "
            "Set ARROWTOK_CACHE_DIR to a folder that can.",
            folder,
        )
    elif any(folder.glob("numba-*/*/*.nbc")):
        compile_log.warning("arrowtok: compiling kernels that are not yet in %s", folder)
    else:
        compile_log.warning("arrowtok: first use on this machine; compiling into %s", folder)


@cache
def _source_digest(file: Path) -> str:
    """A hash of a module's source and of every kernel module that it imports, at any depth."""
    source = file.read_text(encoding="utf-8")
    top = Path(__file__).parents[1]
    imported = (top / f"{name.replace('.', '/')}.py" for name in _KERNEL_IMPORT.findall(source))
    parts = [source, *map(_source_digest, imported)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    """Tells Numba a module's cache folder, whose name changes whenever its source does."""

    def __init__(self, file: Path) -> None:
        self._file = file

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls(Path(file))

    def get_cache_path(self) -> str:
        flavour = f"numba-{numba.__version__}{'-boundscheck' if numba.config.BOUNDSCHECK else ''}"
        return str(cache_folder() / flavour / f"{self._file.stem}-{_source_digest(self._file)}")

    def get_source_stamp(self) -> str:
        return _source_digest(self._file)

    def get_disambiguator(self) -> str:
        return "kernel"


class _Serializer(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Entries:
    """One kernel's compiled forms, in place of Numba's index and data files.

    Each is a file that is named after its key and starts with a checksum. So no index can point at
    the wrong one, and one that is damaged or half written is as good as missing.
    """

    def __init__(self, folder: Path, kernel: str) -> None:
        self._folder, self._kernel = folder, kernel

    def load(self, key: Any) -> Any:
        path = self._path(key)
        stored = path.read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(path, content):
            return None
        stored_key, compiled = pickle.loads(content)
        return compiled if stored_key == key else None  # Different types can print alike.

    def save(self, key: Any, compiled: Any) -> None:
        path, content = self._path(key), serialize.dumps((key, compiled))
        path.unlink(missing_ok=True)  # It may be another user's.
        path.write_bytes(_checksum(path, content) + content)

    def _path(self, key: Any) -> Path:
        return self._folder / f"{self._kernel}.{xxhash.xxh3_64_hexdigest(repr(key).encode())}.nbc"


def _checksum(path: Path, content: bytes) -> bytes:
    """It covers the entry's name too, so that a whole file in another's place fails it."""
    return xxhash.xxh3_128_digest(f"{path.parent.name}/{path.name}".encode() + content)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """One kernel's disk cache. A damaged or unwritable cache only means compiling again."""

    _impl_class = _Serializer

    def __init__(self, function: Callable[..., Any], *, allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates
        self._cache_file = _Entries(Path(self.cache_path), self._impl.filename_base)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from compiling this kernel, where the cache can be written."""
        with ExitStack() as held:
            with suppress(OSError, NotImplementedError):
                lock = Path(self.cache_path, f"{self._py_func.__name__}.lock")
                held.enter_context(FileLock(lock))
            yield

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            # Numba's own method first imports all that compiling needs, which takes far longer.
            if self._allocates:
                rtsys.initialize(target_context)
            compiled = self._load_overload(signature, target_context)
        except Exception:  # It is missing, or its pickle names what this installation lacks.
            compiled = None
        if compiled is None:
            target_context.refresh()
            _announce()
            compile_log.info("compiling %s", self._py_func.__name__)
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
