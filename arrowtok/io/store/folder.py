"""An output folder, local or at any fsspec address, whose files appear whole or not at all."""

import errno
import json
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import xxhash
from fsspec.implementations.local import LocalFileSystem

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.input_file import file_system

# Readers of Parquet and Arrow folders pass over names that start with a dot.
BOOKKEEPING = ".arrowtok"
DRAFTS = f"{BOOKKEEPING}/drafts"
SCRATCH = f"{BOOKKEEPING}/scratch"

_BLOCK_BYTES = 8 << 20


class OutputFolder:
    """A job's folder. Files are named by their path from its top, with forward slashes."""

    def __init__(self, address: str | os.PathLike[str]) -> None:
        if not isinstance(address, str | os.PathLike) or not address:
            raise ArrowtokError(f"The output must be a path or an address, not {address!r:.80}.")
        # The address stands for the file system, whose client would not survive fork.
        self._address = os.fspath(address)
        with self.system() as system:
            self.root: str = file_system(self._address)[1]
            self.local = Path(self.root) if isinstance(system, LocalFileSystem) else None
            # These have no folders, and show an upload only once it is whole.
            self._is_object_store = bool(system.async_impl)

    def __str__(self) -> str:
        return self._address

    @contextmanager
    def system(self) -> Iterator[Any]:
        """The fsspec file system, whose failures become errors that name this folder."""
        try:
            yield file_system(self._address)[0]
        except (ArrowtokError, MemoryError):
            raise
        except Exception as error:  # Each fsspec backend raises its own kinds.
            raise self.failure(error) from error

    def failure(self, error: Exception) -> ArrowtokError:
        cause = " ".join(str(error).split()) or type(error).__name__
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            cause += ". Make room and run the job again: it goes on from here"
        return ArrowtokError(f"Cannot use the folder {self}: {cause}.")

    def path(self, name: str) -> str:
        return posixpath.join(self.root, name)

    def entries(self) -> list[str]:
        """The files and folders at the top."""
        with self.system() as system:
            system.invalidate_cache()
            if system.isfile(self.root):
                raise ArrowtokError(f"{self} is a file, not a folder.")
            paths = system.ls(self.root, detail=False) if system.exists(self.root) else []
        return sorted({posixpath.relpath(path, self.root) for path in paths} - {"."})

    def sizes(self) -> dict[str, int]:
        """The size of every file at any depth, as it is now."""
        with self.system() as system:
            system.invalidate_cache()
            found = system.find(self.root, detail=True)
        return {posixpath.relpath(path, self.root): file["size"] for path, file in found.items()}

    def exists(self, name: str) -> bool:
        with self.system() as system:
            system.invalidate_cache()
            return bool(system.exists(self.path(name)))

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self.system() as system, system.open(self.path(name), cache_type="none") as file:
            yield file

    def blocks(self, name: str) -> Iterator[bytes]:
        with self.open(name) as file:
            while block := file.read(_BLOCK_BYTES):
                yield block

    def checksum(self, name: str) -> str:
        digest = xxhash.xxh3_64()
        for block in self.blocks(name):
            digest.update(block)
        return digest.hexdigest()

    def read(self, name: str) -> bytes:
        with self.system() as system:
            return bytes(system.cat_file(self.path(name)))

    def write(self, name: str, content: bytes) -> None:
        if self._is_object_store:
            with self.system() as system:
                system.pipe_file(self.path(name), content)
            return
        draft = draft_name()
        try:
            with self.system(), self.create(draft) as file:
                file.write(content)
            self.rename(draft, name)
        except BaseException:
            with suppress(ArrowtokError):
                self.remove([draft])
            raise

    def keeps(self, name: str) -> bool:
        """Whether a file of this name is really written. A dry run's folder only counts bytes."""
        return True

    def create(self, name: str) -> IO[bytes]:
        with self.system() as system:
            self._make_parent(system, name)
            file: IO[bytes] = system.open(self.path(name), "wb")
        return file

    def rename(self, old: str, new: str) -> None:
        with self.system() as system:
            self._make_parent(system, new)
            if self.local:
                (self.local / old).replace(self.local / new)
            elif self._is_object_store:  # Its `mv` would take a bracket or a star for a glob.
                system.cp_file(self.path(old), self.path(new))
                system.rm_file(self.path(old))
            else:
                system.mv(self.path(old), self.path(new))

    def remove(self, names: Iterable[str]) -> None:
        with self.system() as system:
            for name in names:
                with suppress(FileNotFoundError):
                    system.rm_file(self.path(name))

    def remove_tree(self, name: str) -> None:
        with self.system() as system:
            system.invalidate_cache()
            for path in system.find(self.path(name)):
                system.rm_file(path)
            if self.local and (self.local / name).exists():
                shutil.rmtree(self.local / name)

    def prune(self, names: Iterable[str]) -> None:
        """Remove those of these subfolders that are empty."""
        for name in names if self.local else ():
            with suppress(OSError):
                Path(self.path(name)).rmdir()

    def _make_parent(self, system: Any, name: str) -> None:
        if not self._is_object_store:  # There, this would create a mistyped bucket.
            system.makedirs(posixpath.dirname(self.path(name)), exist_ok=True)


def draft_name() -> str:
    """A temporary name. It is unique, since a cluster may retry a task that is still running."""
    return f"{DRAFTS}/{uuid.uuid4().hex}"


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"
