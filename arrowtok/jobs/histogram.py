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
    """Lengths up to 256 are exact. Longer ones are rounded up, by less than 1%."""

    # How many rows there are of each rounded length.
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
        """A length that at least `percent` of the rows do not exceed. 0 when there are no rows."""
        if not 0 <= percent <= 100:
            raise ArrowtokError(f"A percentile lies between 0 and 100, not at {percent}.")
        covered, total = 0, self.rows.total()
        for length, count in sorted(self.rows.items()):
            covered += count
            if 100 * covered >= percent * total:
                return min(length, self.longest)
        return 0

    def _to_json(self) -> dict[str, Any]:
        rows = {str(length): count for length, count in sorted(self.rows.items())}
        return {"longest": self.longest, "rows": rows}

    @classmethod
    def _from_json(cls, stored: dict[str, Any]) -> "Histogram":
        rows = Counter({int(length): count for length, count in stored["rows"].items()})
        return cls(rows, stored["longest"])
