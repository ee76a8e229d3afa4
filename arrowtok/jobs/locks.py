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
from arrowtok.io.store.pending import make_synced

LOCKS = f"{BOOKKEEPING}/locks"

_SHARD_LOCK = re.compile(r"(\d+)-of-(\d+)")
# How long to wait for a shard's lock: a job that was killed a moment ago may still hold it.
_PATIENCE_SECONDS = 1


class Shard(NamedTuple):
    """The work units that one run takes: every `step`-th, from unit `first` on."""

    first: int = 0
    step: int = 1

    @classmethod
    def of(cls, shard: object) -> "Shard":
        """Check the `shard` option of `run`. None means all units."""
        match shard:
            case None:
                return cls()
            case (int(first), int(step)) if 0 <= first < step:
                return cls(first, step)
        raise ArrowtokError(f"shard must be a pair (i, n) with 0 <= i < n, not {shard!r:.80}.")

    def overlaps(self, other: "Shard") -> bool:
        """Whether the two shards can have a unit in common."""
        return (self.first - other.first) % gcd(self.step, other.step) == 0


@contextmanager
def folder_lock(folder: OutputFolder) -> Iterator[None]:
    """Lock a local output folder, so that one run at a time reads its state and sets it up."""
    with ExitStack() as held:
        if folder.local is not None:
            with folder.system():
                make_synced(folder.local / LOCKS)
                held.enter_context(FileLock(folder.local / LOCKS / "gate"))
        yield


@contextmanager
def shard_lock(folder: OutputFolder, shard: Shard) -> Iterator[None]:
    """Lock a shard's units in a local folder. The system unlocks them if this process dies."""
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
    """Raise if a running job holds an overlapping shard. Delete the lock files of dead ones."""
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
    """Unlock a shard, and delete its lock file unless another run has taken it since."""
    lock.release()
    # Under the folder's lock, or a rival could take the file between the test and the deletion.
    with suppress(OSError, ArrowtokError), folder_lock(folder):
        with FileLock(path, timeout=0):
            pass
        path.unlink(missing_ok=True)
