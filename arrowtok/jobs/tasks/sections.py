"""Files of integers that are written in rounds, each with a section for every later reader.

The file ends with where each section starts, and with the number of rounds.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arrowtok.io.store.drafts import Draft, File
from arrowtok.io.store.folder import OutputFolder
from arrowtok.kernels.runtime.types import Positions

_WORD = np.dtype("<i8")


class SectionWriter:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._bounds = draft, list[Positions]()

    def write(self, words: Positions, bounds: Positions) -> None:
        """Add a round, whose section `i` is `words[bounds[i]:bounds[i + 1]]`."""
        self._bounds.append(bounds + self._draft.size // _WORD.itemsize)
        self._draft.write(words.astype(_WORD, copy=False))

    def close(self) -> None:
        self._draft.write(np.concatenate([*self._bounds, [len(self._bounds)]]).astype(_WORD))


def read_sections(
    folder: OutputFolder, file: File, sections: int, start: int, stop: int
) -> Iterator[Positions]:
    """From each round of so many `sections`, those from `start` up to `stop`."""
    with folder.open(file.name) as opened:
        end = file.size // _WORD.itemsize - 1
        rounds = int(_words(opened, end, end + 1)[0])
        table = _words(opened, end - rounds * (sections + 1), end).reshape(rounds, sections + 1)
        for bounds in table:
            yield _words(opened, int(bounds[start]), int(bounds[stop]))


def _words(opened: Any, start: int, stop: int) -> Positions:
    opened.seek(start * _WORD.itemsize)
    return np.frombuffer(opened.read((stop - start) * _WORD.itemsize), _WORD)
