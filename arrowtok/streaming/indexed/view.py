"""What stands behind a dataset: stored rows, windows of other rows, or a mix of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.io.finished.job import StoredTokenizer
from arrowtok.io.finished.rows import Rows
from arrowtok.kernels.runtime.types import Positions

# These decide the order of shuffled rows, by which users resume, so they may never change.
BLOCK_TOKENS = 1 << 20
BLOCKS_TOGETHER = 16


@dataclass(frozen=True)
class SourceReport:
    """What a mix takes of one source.

    Attributes:
        rows, tokens: How many it takes, repeats included.
        epochs: How many times that is the source's own tokens.

    Example:
        >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"))
        >>> report = run("fixtures/reviews.parquet", "out", step)
        >>> data = load("out")
        >>> mix({"reviews": data}, tokens=2 * data.tokens).sources["reviews"].epochs
        2.0
    """

    rows: int
    tokens: int
    epochs: float


class View(Rows):
    """All the rows of a dataset, with what is known of them as a whole."""

    # What messages call it.
    name: str
    # Follows from the content alone.
    digest: str
    schema: pa.Schema
    tokenizers: tuple[StoredTokenizer, ...]
    paths: tuple[str, ...]
    count: int
    tokens: int
    # About how many bytes the rows take in memory.
    size: int
    # Whether the files tell where rows start, and where documents do. nanoGPT's tell neither.
    marks_rows = marks_documents = True
    # The length of every row, if they are windows.
    width: int | None = None
    sources: Mapping[str, SourceReport] = {}
    # Whether a mix, here or further in, goes through a source more than once.
    repeats = False

    # Whether all the files are mapped into memory, so that a small read costs little.
    is_mapped: bool
    # How many blocks are shuffled together. None if rows are best shuffled all at once.
    together: int | None

    @property
    def block_tokens(self) -> int:
        """About how many tokens are best read together."""
        return BLOCK_TOKENS

    def block_bounds(self) -> Positions:
        """The row at which each block starts, and the number of rows."""
        return even_bounds(self.count, -(-self.tokens // self.block_tokens))

    def require_rows(self) -> None:
        if not self.marks_rows:
            raise ArrowtokError(
                f"{self.name} has no rows, since nanoGPT's files hold only ids. Use its "
                "windows(length)."
            )


def even_bounds(count: int, parts: int) -> Positions:
    """The bounds that divide `count` things evenly into so many parts, or into single things."""
    parts = max(min(parts, count), 1)
    size, rest = divmod(count, parts)
    numbers = np.arange(parts + 1)
    return numbers * size + np.minimum(numbers, rest)
