"""A stream's position, and its saved form."""

import base64
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.core.digests import digest_of
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.inputs import ReadOptions, Source
from arrowtok.steps.chain import Chain
from arrowtok.steps.chain.states import States, states_from_bytes, states_to_bytes
from arrowtok.steps.identity import Description

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Position:
    """A point in a stream: the state before an input batch, and how much of its output is out.

    Resuming feeds that batch again, so that no output needs to be saved.
    """

    # One past the last unit stands for the final flush.
    unit: int = 0
    # The rows of the unit before that batch.
    input_rows: int = 0
    # For each step: the rows it had been given, and those it was holding back.
    step_rows: tuple[int, ...] = ()
    held_rows: States = ()
    output_rows: int = 0
    counters: Mapping[str, int] = field(default_factory=dict)


class StateCodec:
    """Writes positions as states and reads them back, for streams of the same input and steps."""

    def __init__(self, source: Source, options: ReadOptions, chain: Chain) -> None:
        self._source, self._options, self._chain = source, options, chain
        self._description = Description(chain.steps)

    def state_of(self, position: Position) -> dict[str, Any]:
        holds_rows = any(state is not None for state in position.held_rows)
        held = (
            base64.b64encode(states_to_bytes(position.held_rows)).decode() if holds_rows else None
        )
        return {
            "format_version": FORMAT_VERSION,
            "digests": dict(self._digests),
            "unit": position.unit,
            "input_rows": position.input_rows,
            "step_rows": [int(rows) for rows in position.step_rows],
            "held_rows": held,
            "output_rows": position.output_rows,
            "counters": dict(position.counters),
        }

    def position_in(self, state: Any) -> Position:
        try:
            if (version := state["format_version"]) != FORMAT_VERSION:
                raise ArrowtokError(
                    f"The state has format version {version!r}, and this arrowtok reads "
                    f"{FORMAT_VERSION}."
                )
            saved = {"seed": None, "file_names": None, **state["digests"]}
            if self._has_steps(saved["steps"]):
                saved["steps"] = self._digests["steps"]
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

    def _has_steps(self, digest: str | None) -> bool:
        """Whether a state with this digest was saved by these steps, in this release or another."""

        def is_recorded(steps: list[dict[str, Any]]) -> bool:
            return digest_of(steps) == digest

        if self._description.matches(is_recorded):
            return True
        if corrected := self._description.corrected_since(is_recorded):
            warnings.warn(
                f"The state was saved before {corrected} was corrected. The stream goes on from "
                "the same place in its input, with today's results.",
                ArrowtokWarning,
                stacklevel=4,
            )
        return bool(corrected)

    def _position(self, state: dict[str, Any]) -> Position:
        held, step_rows = state["held_rows"], tuple(state["step_rows"])
        states = () if held is None else states_from_bytes(base64.b64decode(held, validate=True))
        unit, input_rows, output_rows = state["unit"], state["input_rows"], state["output_rows"]
        counts = (unit, input_rows, output_rows, *step_rows)
        if any(type(n) is not int or n < 0 for n in counts) or unit > len(self._source.units):
            raise ValueError("a count is out of range")
        counters = {name: int(count) for name, count in dict(state.get("counters", {})).items()}
        return Position(unit, input_rows, step_rows, states, output_rows, counters)

    @cached_property
    def _digests(self) -> dict[str, str]:
        # Without names and times, so that a checkpoint can follow its data to another machine.
        versions = list(self._source.fingerprint(portable=True).values())
        starts = [(each.start, each.stop) for unit in self._source.units for each in unit.fragments]
        parts: dict[str, Any] = {
            "inputs": [versions, starts],
            "read_options": self._options.recorded(),
            "steps": self._description.steps,
            "remove_columns": sorted(self._chain.remove_columns),
        }
        if self._chain.needing("place"):  # A step's random numbers follow these.
            parts |= {"seed": self._chain.seed, "file_names": self._source.names}
        self._description.warn_of_unhashed()
        return {name: digest_of(part) for name, part in parts.items()}
