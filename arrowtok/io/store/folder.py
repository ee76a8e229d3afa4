"""An output folder, local or at any fsspec address, whose files appear whole or not at all."""

import copy
import errno
import json
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NoReturn

import xxhash
from fsspec.implementations.local import LocalFileSystem

from arrowtok.errors import ArrowtokError
from arrowtok.io.store import pending
from arrowtok.io.store.addresses import public
from arrowtok.io.store.retries import retried
from arrowtok.io.store.systems import cause_of, exists, file_system, if_harmless, protocols_of

# Readers of Parquet and Arrow folders pass over names that start with a dot.
BOOKKEEPING = ".arrowtok"
DRAFTS = f"{BOOKKEEPING}/drafts"
SCRATCH = f"{BOOKKEEPING}/scratch"
TOKENIZERS = f"{BOOKKEEPING}/tokenizers"

# Large reads save a store's round trips. On a disk, small ones reuse their memory.
_BLOCK_BYTES, _LOCAL_BLOCK_BYTES = 8 << 20, 1 << 20
# The stores that show a file only once its upload is completed, and can abandon one.
_ATOMIC = {"s3", "gs", "gcs", "hf"}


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
            self._is_atomic = not _ATOMIC.isdisjoint(protocols_of(system))

    def __str__(self) -> str:
        return public(self._address)

    @contextmanager
    def system(self) -> Iterator[Any]:
        """The fsspec file system, whose failures become errors that name this folder."""
        try:
            yield file_system(self._address)[0]
        except (ArrowtokError, MemoryError):
            raise
        except Exception as error:  # Each fsspec backend raises its own kinds.
            self.fail(error)

    def fail(self, error: Exception) -> NoReturn:
        """Raise a failure of the file system as an error that names this folder."""
        cause = cause_of(error, self._address)
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            cause += ". Make room and run the job again: it goes on from here"
        message = f"Cannot use the folder {self}: {cause}."
        raise ArrowtokError(message) from if_harmless(error, self._address)

    def below(self, name: str) -> "OutputFolder":
        """A subfolder, as a job's folder."""
        other = copy.copy(self)
        other.root, other.local = self.path(name), self.local and self.local / name
        return other

    def path(self, name: str) -> str:
        return posixpath.join(self.root, name)

    def entries(self) -> list[str]:
        """The files and folders at the top."""
        with self.system() as system:
            system.invalidate_cache()
            if system.isfile(self.root):
                raise ArrowtokError(f"{self} is a file, not a folder.")
            paths = system.ls(self.root, detail=False) if exists(system, self.root) else []
        return sorted({posixpath.relpath(path, self.root) for path in paths} - {"."})

    def sizes(self) -> dict[str, int]:
        """The size of every file at any depth, as it is now."""
        with self.system() as system:
            system.invalidate_cache()
            found = retried(lambda: system.find(self.root, detail=True))
        return {posixpath.relpath(path, self.root): file["size"] for path, file in found.items()}

    def exists(self, name: str) -> bool:
        with self.system() as system:
            system.invalidate_cache()
            return exists(system, self.path(name))

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self.system() as system, system.open(self.path(name), cache_type="none") as file:
            yield file

    def blocks(self, name: str) -> Iterator[bytes]:
        with self.open(name) as file:
            while block := file.read(_LOCAL_BLOCK_BYTES if self.local else _BLOCK_BYTES):
                yield block

    def checksum(self, name: str) -> str:
        digest = xxhash.xxh3_64()
        for block in self.blocks(name):
            digest.update(block)
        return digest.hexdigest()

    def read(self, name: str) -> bytes:
        with self.system() as system:
            return bytes(retried(lambda: system.cat_file(self.path(name))))

    def write(self, name: str, content: bytes) -> None:
        if self._is_object_store or self._is_atomic:
            with self.system() as system:
                retried(lambda: system.pipe_file(self.path(name), content))
            return
        draft = pending.Renamed(self, name, draft_name())
        try:
            with self.system():
                draft.file.write(content)
                draft.seal()
            draft.publish()
        except BaseException:
            with suppress(ArrowtokError), self.system():
                draft.discard()
            raise

    def keeps(self, name: str) -> bool:
        """Whether a file of this name is really written. A dry run's folder only counts bytes."""
        return True

    def begin(self, name: str, size: int = 0) -> pending.Pending:
        """A file of about `size` bytes, which will get this name when it is published."""
        if not self.keeps(name):
            return pending.Dropped()
        if self._is_atomic:
            with self.system() as system:
                return pending.Uploaded(system, self.path(name), size)
        return pending.Renamed(self, name, draft_name())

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
                pending.sync_folder((self.local / new).parent)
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
        if self.local:
            pending.make_synced((self.local / name).parent)
        elif not self._is_object_store:  # There, this would create a mistyped bucket.
            system.makedirs(posixpath.dirname(self.path(name)), exist_ok=True)


def draft_name() -> str:
    """A temporary name. It is unique, since a cluster may retry a task that is still running."""
    return f"{DRAFTS}/{uuid.uuid4().hex}"


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"
