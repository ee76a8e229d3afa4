"""nanoGPT's `train.bin` and `val.bin`: ids alone, with no index."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arrowtok.errors import ArrowtokWarning
from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.writers.base import VALIDATION
from arrowtok.io.writers.flat import FlatWriter

# The file has no rows, so this many ids stand for its first.
_SHOWN_TOKENS = 256


class NanoGptWriter(FlatWriter):
    marks_rows = False

    @classmethod
    def for_job(cls, tokenizers: Sequence[Any], **given: Any) -> Self:
        writer = super().for_job(tokenizers, **given)
        if writer.dtype != "uint16" and "dtype" not in given:
            warnings.warn(
                "Ids are written as uint32, but nanoGPT's loader reads uint16: change it, or "
                'pass dtype="uint32" to say that you have.',
                ArrowtokWarning,
                stacklevel=2,
            )
        return writer

    def ids_name(self, split: str) -> str:
        return self.numbered("val" if split == VALIDATION else "train") + self.suffix

    def first_ends(self, folder: OutputFolder, file: File, rows: int) -> NDArray[Any]:
        return np.array([min(file.tokens, _SHOWN_TOKENS)])
