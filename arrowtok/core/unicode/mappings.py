"""Case and normal-form mappings, from mappings.json, which scripts/derive_mappings.py writes."""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.unicode.classes import CodeSet
from arrowtok.kernels.runtime.types import Positions

TABLE = Path(__file__).with_name("mappings.json")

# Hangul syllables decompose by arithmetic, so they are not in the file.
_SYLLABLES, _INITIALS, _VOWELS, _FINALS = 0xAC00, 0x1100, 0x1161, 0x11A7
_VOWEL_COUNT, _FINAL_COUNT, _SYLLABLE_COUNT = 21, 28, 11172


class Mapping(NamedTuple):
    """Maps `codes[i]` to `results[bounds[i]:bounds[i + 1]]`. Of two entries, the later wins."""

    codes: Positions
    results: Positions
    bounds: Positions

    @classmethod
    def of(cls, table: dict[str, str]) -> "Mapping":
        lengths = np.fromiter(map(len, table.values()), np.int64)
        results = code_points("".join(table.values()))
        return cls(code_points("".join(table)), results, bounds_from(lengths))

    @classmethod
    def of_columns(cls, codes: Positions, *columns: Positions | int) -> "Mapping":
        """Each code becomes its row of the columns."""
        results = np.empty((len(codes), len(columns)), np.int64)
        for index, column in enumerate(columns):
            results[:, index] = column
        return cls(codes, results.ravel(), np.arange(len(codes) + 1) * len(columns))

    def __or__(self, other: "Mapping") -> "Mapping":
        return Mapping(
            np.concatenate([self.codes, other.codes]),
            np.concatenate([self.results, other.results]),
            np.concatenate([self.bounds, other.bounds[1:] + self.bounds[-1]]),
        )


def code_points(text: str) -> Positions:
    return np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.int64)


def named_set(name: str) -> CodeSet:
    return CodeSet(tuple(_tables()[name]))


def members(name: str) -> Positions:
    """The code points of a named set of mappings.json."""
    return np.concatenate([np.arange(*each) for each in named_set(name).ranges()])


def lowercase() -> Mapping:
    return Mapping.of(_tables()["lowercase"])


def decompositions(*, compatible: bool) -> Mapping:
    table = _tables()["canonical"] | (_tables()["compatible"] if compatible else {})
    syllables, initials, vowels, finals = _hangul()
    short = finals == _FINALS
    return (
        Mapping.of(table)
        | Mapping.of_columns(syllables[short], initials[short], vowels[short])
        | Mapping.of_columns(syllables[~short], initials[~short], vowels[~short], finals[~short])
    )


def compatibility_characters() -> Positions:
    """The characters whose compatibility decomposition is not their canonical one."""
    return code_points("".join(_tables()["compatible"]))


def compositions() -> tuple[Positions, Positions, Positions]:
    """Each composite, and the first and second of the two characters that make it."""
    table = Mapping.of(_tables()["compositions"])
    syllables, initials, vowels, finals = _hangul()
    short = finals == _FINALS
    firsts = np.where(short, initials, syllables - (finals - _FINALS))
    return (
        np.concatenate([table.codes, syllables]),
        np.concatenate([table.results[::2], firsts]),
        np.concatenate([table.results[1::2], np.where(short, vowels, finals)]),
    )


def combining_classes() -> tuple[Positions, Positions]:
    """The marks that canonical ordering moves, once decomposed, and their classes."""
    table = _tables()["combining_classes"]
    return code_points("".join(table)), np.fromiter(table.values(), np.int64)


def _hangul() -> tuple[Positions, Positions, Positions, Positions]:
    """Every Hangul syllable with its initial, vowel and final, which is `_FINALS` for none."""
    index = np.arange(_SYLLABLE_COUNT)
    open_syllable, final = np.divmod(index, _FINAL_COUNT)
    initial, vowel = np.divmod(open_syllable, _VOWEL_COUNT)
    return _SYLLABLES + index, _INITIALS + initial, _VOWELS + vowel, _FINALS + final


@cache
def _tables() -> dict[str, Any]:
    tables: dict[str, Any] = json.loads(TABLE.read_bytes())
    return tables
