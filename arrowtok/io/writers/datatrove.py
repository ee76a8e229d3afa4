"""datatrove's tokenized files: a `.ds` file of ids, with its `.index` and `.metadata`."""

import posixpath
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.writers.base import TRAIN
from arrowtok.io.writers.flat import FlatWriter, RowLengths, read_numbers


class DatatroveWriter(FlatWriter):
    suffix = ".ds"

    def ids_name(self, split: str) -> str:
        # A folder for each split, since its reader takes every file in one.
        return posixpath.join(split, f"{split or TRAIN}.ds")

    def indexes(self, split: str, rows: RowLengths) -> dict[str, Iterator[Any]]:
        tokenizer = f"{self.tokenizer_name}|{self.id_type.itemsize}"
        metadata = f"{tokenizer}\n{rows.tokens}\n{_short_form(rows.tokens)}"
        return {
            f"{self.ids_name(split)}.index": (ends.astype("<u8") for _, ends in rows.blocks()),
            f"{self.ids_name(split)}.metadata": iter([metadata.encode()]),
        }

    def first_ends(self, folder: OutputFolder, file: File, rows: int) -> NDArray[Any]:
        return read_numbers(folder, f"{file.name}.index", "<u8", rows)


def _short_form(tokens: int) -> str:
    """Three digits and a metric prefix: 12,345 tokens are "12.3 kT"."""
    digits, exponent = f"{tokens:.2e}".split("e")
    thousands, places = divmod(int(exponent), 3)
    return f"{float(digits) * 10**places:.{2 - places}f} {' kMGTPE'[thousands].strip()}T"
