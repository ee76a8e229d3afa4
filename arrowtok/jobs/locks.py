"""Which work units a run takes, and the locks that keep two runs off the same ones."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from math import gcd
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.folder import BOOKKEEPING, OutputFolder

LOCKS = f"{BOOKKEEPING}/locks"

_SHARD_LOCK = re.compile(r"(\d+)-of-(\d+)")
# A job that was killed a moment ago may not have let go yet.
_PATIENCE_SECONDS = 1


class Shard(NamedTuple):
    """Every `step`-th unit, from unit `first` on."""

    first: int = 0
    step: int = 1

    @classmethod
    def of(cls, shard: object) -> "Shard":
        match shard:
            case None:
                return cls()
            case (int(first), int(step)) if 0 <= first < step:
                return cls(first, step)
        raise ArrowtokError(f"shard must be a pair (i, n) with 0 <= i < n, not {shard!r:.80}.")

    def overlaps(self, other: "Shard") -> bool:
        return (self.first - other.first) % gcd(self.step, other.step) == 0


@contextmanager
def folder_lock(folder: OutputFolder) -> Iterator[None]:
    """Let one run at a time look at a local folder and set it up."""
    with ExitStack() as held:
        if folder.local is not None:
            with folder.system():
                (folder.local / LOCKS).mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(folder.local / LOCKS / "gate"))
        yield


@contextmanager
def shard_lock(folder: OutputFolder, shard: Shard) -> Iterator[None]:
    """Hold a shard's units in a local folder. The system lets go of it if this process dies."""
    with ExitStack() as held:
        if folder.local is not None:
            own = folder.local / LOCKS / f"{shard.first}-of-{shard.step}"
            with folder_lock(folder), folder.system():
                _refuse_rivals(folder, own.parent, shard)
                lock = FileLock(own)
                lock.acquire()
            held.callback(_release, folder, own, lock)
        yield


def _refuse_rivals(folder: OutputFolder, locks: Path, shard: Shard) -> None:
    for path in sorted(locks.iterdir()):
        name = _SHARD_LOCK.fullmatch(path.name)
        if name and shard.overlaps(Shard(*map(int, name.groups()))):
            try:
                with FileLock(path, timeout=_PATIENCE_SECONDS):
                    pass
            except Timeout:
                rival = "job" if name[2] == "1" else f"job (shard {name[1]}/{name[2]})"
                raise ArrowtokError(
                    f"Another {rival} is writing to {folder}. Wait for it to end, or stop it."
                ) from None
            path.unlink(missing_ok=True)


def _release(folder: OutputFolder, path: Path, lock: FileLock) -> None:
    lock.release()
    # Only under the folder's lock can a lock's file go: a rival may have taken it since.
    with suppress(OSError, ArrowtokError), folder_lock(folder):
        with FileLock(path, timeout=0):
            pass
        path.unlink(missing_ok=True)
