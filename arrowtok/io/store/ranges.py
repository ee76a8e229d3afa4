"""A file object over a function that fetches ranges of bytes."""

import io
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import TypeAlias

# From a start and a stop to exactly those bytes.
Fetch: TypeAlias = Callable[[int, int], bytes]
Span: TypeAlias = tuple[int, int]

BLOCK_BYTES = 8 << 20
_LEAST_AHEAD_BYTES = 64 << 10


class RangeFile(io.RawIOBase):
    """A seekable file that fetches what is read, and at most `ahead` bytes in place of less.

    It reads further ahead as it goes, so that a look at the start stays cheap.
    """

    def __init__(self, fetch: Fetch, size: int, ahead: int = 0) -> None:
        self._fetch, self._size, self._ahead = fetch, size, ahead
        self._position = self._fetched = 0
        self._held_start, self._held = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        stop = self._size if size is None or size < 0 else min(start + size, self._size)
        if stop <= start:
            return b""
        at = start - self._held_start
        data = self._held[at : at + stop - start] if at >= 0 else b""
        if missing := stop - start - len(data):
            ahead = min(self._ahead, max(self._fetched, _LEAST_AHEAD_BYTES))
            first = stop - missing
            block = self._fetch(first, min(first + max(missing, ahead), self._size))
            self._fetched += len(block)
            self._held_start, self._held = first, block if len(block) > missing else b""
            data += block[:missing]
        self._position = stop
        return data


class Blocks:
    """Serves the ranges that will be read, which may take turns, from few large requests.

    Small spans that lie close together come as one block, and a large span as several, of which
    only the latest is kept. Each span is expected to be read from its start to its end.
    """

    def __init__(self, fetch: Fetch, spans: Sequence[Span], block_bytes: int) -> None:
        self._fetch = fetch
        self._blocks: list[Span] = []
        # For the blocks of a large span, the span's start. Otherwise their own.
        self._owners: list[int] = []
        self._held: dict[int, tuple[int, bytes]] = {}
        is_open = False
        for start, stop in sorted(spans):
            first, last = self._blocks[-1] if self._blocks else (0, 0)
            start = max(start, last)
            if is_open and start - last <= (stop - start) // 16 and stop - first <= block_bytes:
                self._blocks[-1] = first, max(stop, last)
                continue
            cuts = range(start, stop, block_bytes)
            self._blocks += [(at, min(at + block_bytes, stop)) for at in cuts]
            self._owners += [start] * len(cuts)
            is_open = len(cuts) == 1

    def fetch(self, start: int, stop: int) -> bytes:
        parts: list[bytes] = []
        while start < stop:
            index = bisect_right(self._blocks, start, key=lambda block: block[0]) - 1
            if index < 0 or start >= self._blocks[index][1]:
                return b"".join([*parts, self._fetch(start, stop)])
            (first, last), owner = self._blocks[index], self._owners[index]
            if owner not in self._held or self._held[owner][0] != index:
                self._held[owner] = index, self._fetch(first, last)
            parts.append(self._held[owner][1][start - first : stop - first])
            start += len(parts[-1])
        return b"".join(parts)

    def release(self, before: int) -> None:
        """Drop the blocks that end by this offset."""
        held = self._held.items()
        self._held = {owner: each for owner, each in held if self._blocks[each[0]][1] > before}
