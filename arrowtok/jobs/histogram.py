"""How long rows are, in a form that adds up across tasks and stays small."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowtok.errors import ArrowtokError

_SIGNIFICANT_BITS = 8


@dataclass
class Histogram:
    """How many rows there are of each length: a report's `lengths`.

    Attributes:
        rows: The number of rows, by length. Lengths above 256 are rounded up, by less than 1%.
        longest: The exact length of the longest row.

    Example:
        >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"), max_length=4)
        >>> lengths = run("fixtures/reviews.parquet", "out", step).lengths
        >>> lengths.rows[4], lengths.percentile(99)
        (500, 4)
    """

    rows: Counter[int] = field(default_factory=Counter)
    longest: int = 0

    def _add(self, lengths: NDArray[Any]) -> None:
        if not len(lengths):
            return
        lengths = lengths.astype(np.int64)
        dropped_bits = np.maximum(np.frexp(lengths)[1] - _SIGNIFICANT_BITS, 0)
        bins, counts = np.unique(-(-lengths >> dropped_bits << dropped_bits), return_counts=True)
        self.rows.update(dict(zip(bins.tolist(), counts.tolist(), strict=True)))
        self.longest = max(self.longest, int(lengths.max()))

    def _merge(self, other: "Histogram") -> None:
        self.rows.update(other.rows)
        self.longest = max(self.longest, other.longest)

    def percentile(self, percent: float) -> int:
        """A length that at least `percent` of the rows do not exceed. 0 when there are no rows.

        Args:
            percent: From 0 to 100.
        """
        if not 0 <= percent <= 100:
            raise ArrowtokError(f"A percentile lies between 0 and 100, not at {percent}.")
        covered, total = 0, self.rows.total()
        for length, count in sorted(self.rows.items()):
            covered += count
            if 100 * covered >= percent * total:
                return min(length, self.longest)
        return 0


def histogram_to_json(histogram: Histogram) -> dict[str, Any]:
    rows = {str(length): count for length, count in sorted(histogram.rows.items())}
    return {"longest": histogram.longest, "rows": rows}


def histogram_from_json(stored: dict[str, Any]) -> Histogram:
    rows = Counter({int(length): count for length, count in stored["rows"].items()})
    return Histogram(rows, stored["longest"])
