"""A stream's position, and its saved form."""

import base64
import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import ReadOptions, Source
from arrowtok.steps.chain import Chain, States, states_from_bytes, states_to_bytes

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Position:
    """All that held just before some input batch, and how much of its output is handed out.

    Resuming feeds that batch again, so that no output needs to be saved.
    """

    # One past the last unit stands for the final flush.
    unit: int = 0
    # The rows of the unit before that batch.
    input_rows: int = 0
    # For each step: the rows it had been given, and those it was holding back.
    step_rows: tuple[int, ...] = ()
    states: States = ()
    output_rows: int = 0


class Identity:
    """What a stream reads and does. A position means nothing under any other."""

    def __init__(self, source: Source, options: ReadOptions, chain: Chain) -> None:
        self._source = source
        self._options = {k: v for k, v in options.changed().items() if k != "max_row_bytes"}
        self._steps = chain.describe()  # Now, before running can change what a function holds.

    def state_of(self, position: Position) -> dict[str, Any]:
        holds_rows = any(state is not None for state in position.states)
        held = base64.b64encode(states_to_bytes(position.states)).decode() if holds_rows else None
        return {
            "format_version": FORMAT_VERSION,
            "digests": dict(self._digests),
            "unit": position.unit,
            "input_rows": position.input_rows,
            "step_rows": [int(rows) for rows in position.step_rows],
            "held_rows": held,
            "output_rows": position.output_rows,
        }

    def position_in(self, state: Any) -> Position:
        try:
            if (version := state["format_version"]) != FORMAT_VERSION:
                raise ArrowtokError(
                    f"The state has format version {version!r}, and this arrowtok reads "
                    f"{FORMAT_VERSION}."
                )
            saved = state["digests"]
            if changed := [name for name, digest in self._digests.items() if saved[name] != digest]:
                raise ArrowtokError(
                    f"The state was saved by a stream with other {' and '.join(changed)}."
                )
            return self._position(state)
        except (
            KeyError,
            TypeError,
            ValueError,
            OSError,
            StopIteration,
            pa.ArrowException,
        ) as error:
            raise ArrowtokError(f"This is not what state_dict() returned: {error!r}.") from None

    def _position(self, state: dict[str, Any]) -> Position:
        held, step_rows = state["held_rows"], tuple(state["step_rows"])
        states = () if held is None else states_from_bytes(base64.b64decode(held, validate=True))
        unit, input_rows, output_rows = state["unit"], state["input_rows"], state["output_rows"]
        counts = (unit, input_rows, output_rows, *step_rows)
        if any(type(n) is not int or n < 0 for n in counts) or unit > len(self._source.units):
            raise ValueError("a count is out of range")
        return Position(unit, input_rows, step_rows, states, output_rows)

    @cached_property
    def _digests(self) -> dict[str, str]:
        # Without names and times, so that a checkpoint can follow its data to another machine.
        versions = list(self._source.fingerprint(portable=True).values())
        starts = [(each.start, each.stop) for unit in self._source.units for each in unit.fragments]
        parts = {"inputs": [versions, starts], "read_options": self._options, **self._steps}
        return {name: _digest(part) for name, part in parts.items()}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
