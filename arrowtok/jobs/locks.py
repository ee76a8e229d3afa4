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

_CLAIM = re.compile(r"(\d+)-of-(\d+)")
# A job that was killed a moment ago may not have let go yet.
_PATIENCE_SECONDS = 1


class Share(NamedTuple):
    """Every `parts`-th unit, from unit `first` on."""

    first: int = 0
    parts: int = 1

    @classmethod
    def of(cls, shard: object) -> "Share":
        match shard:
            case None:
                return cls()
            case (int(first), int(parts)) if 0 <= first < parts:
                return cls(first, parts)
        raise ArrowtokError(f"shard must be a pair (i, n) with 0 <= i < n, not {shard!r:.80}.")

    def units(self, count: int) -> range:
        return range(self.first, count, self.parts)

    def overlaps(self, other: "Share") -> bool:
        return (self.first - other.first) % gcd(self.parts, other.parts) == 0


@contextmanager
def gate(folder: OutputFolder) -> Iterator[None]:
    """Let one run at a time look at a local folder and set it up."""
    with ExitStack() as held:
        if folder.local is not None:
            with folder.blamed():
                (folder.local / LOCKS).mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(folder.local / LOCKS / "gate"))
        yield


@contextmanager
def claim(folder: OutputFolder, share: Share) -> Iterator[None]:
    """Hold a share of a local folder. The system lets go of it if this process dies."""
    with ExitStack() as held:
        if folder.local is not None:
            own = folder.local / LOCKS / f"{share.first}-of-{share.parts}"
            with gate(folder), folder.blamed():
                _refuse_rivals(folder, own.parent, share)
                lock = FileLock(own)
                lock.acquire()
            held.callback(_release, folder, own, lock)
        yield


def _refuse_rivals(folder: OutputFolder, locks: Path, share: Share) -> None:
    for path in sorted(locks.iterdir()):
        name = _CLAIM.fullmatch(path.name)
        if name and share.overlaps(Share(*map(int, name.groups()))):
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
    # Only behind the gate can a lock's file go: a rival may have taken it since.
    with suppress(OSError, ArrowtokError), gate(folder):
        with FileLock(path, timeout=0):
            pass
        path.unlink(missing_ok=True)
