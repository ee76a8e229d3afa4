"""datatrove's tokenized files: a `.ds` file of ids, with its `.index` and `.metadata`."""

import posixpath
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from arrowtok.errors import ArrowtokWarning
from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import TOKENIZERS, OutputFolder
from arrowtok.io.writers.base import TRAIN
from arrowtok.io.writers.flat import FlatWriter, RowLengths, read_numbers

if TYPE_CHECKING:
    from arrowtok.loaders.snapshot import Snapshot


@dataclass(frozen=True)
class DatatroveWriter(FlatWriter):
    # For the metadata, from which nanotron loads the tokenizer.
    tokenizer_name: str = "unknown"

    suffix = ".ds"

    def placed(self, folder: OutputFolder) -> Self:
        if self.tokenizer is None:
            return self
        return replace(self, tokenizer_name=self.tokenizer.name or _saved(self.tokenizer, folder))

    def ids_name(self, split: str) -> str:
        # A folder for each split, since its reader takes every file in one.
        return posixpath.join(split, f"{self.numbered(split or TRAIN)}.ds")

    def indexes(self, split: str, rows: RowLengths) -> dict[str, Iterator[Any]]:
        tokenizer = f"{self.tokenizer_name}|{self.id_type.itemsize}"
        metadata = f"{tokenizer}\n{rows.tokens}\n{_short_form(rows.tokens)}"
        return {
            f"{self.ids_name(split)}.index": (ends.astype("<u8") for _, ends in rows.blocks()),
            f"{self.ids_name(split)}.metadata": iter([metadata.encode()]),
        }

    def first_ends(self, folder: OutputFolder, file: File, rows: int) -> NDArray[Any]:
        return read_numbers(folder, f"{file.name}.index", "<u8", rows)


def _saved(tokenizer: "Snapshot", folder: OutputFolder) -> str:
    """Save a tokenizer in the output, as a folder that transformers loads. Returns its path."""
    from arrowtok.loaders.saved import save  # Slow to import, and seldom needed.

    name = f"{TOKENIZERS}/{tokenizer.digest}"
    with TemporaryDirectory() as scratch:
        save(tokenizer.definition, Path(scratch))
        for path in sorted(each for each in Path(scratch).rglob("*") if each.is_file()):
            folder.write(f"{name}/{path.relative_to(scratch).as_posix()}", path.read_bytes())
    if folder.local is None:
        warnings.warn(
            f"The tokenizer has no name on the Hub, so it is saved as {name} in {folder}. For "
            "nanotron, download that folder and put its path in the .ds.metadata files.",
            ArrowtokWarning,
            stacklevel=2,
        )
    return folder.path(name)


def _short_form(tokens: int) -> str:
    """Three digits and a metric prefix: 12,345 tokens are "12.3 kT"."""
    digits, exponent = f"{tokens:.2e}".split("e")
    thousands, places = divmod(int(exponent), 3)
    return f"{float(digits) * 10**places:.{2 - places}f} {' kMGTPE'[thousands].strip()}T"
