"""Stencils: a conversation's text and trained spans, with holes where its messages' texts go.

A sample with holes is rendered in the ordinary way, guard and all. Its result holds for other texts
too, because `opaque.py` proves that the template only copies them, and because turns are found in
what lies between the texts. The two look-ups of `TurnFinder` that can reach into one are ruled out.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.text import text_array
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.tokenizer.chat.messages import calls_of
from arrowtok.tokenizer.chat.opaque import FIRST_HOLE, HOLE, Assumptions, Unprovable, render_opaque
from arrowtok.tokenizer.chat.renderer import Rendered
from arrowtok.tokenizer.chat.sandbox import strftime_now
from arrowtok.tokenizer.chat.turns import NONCHARACTERS, Span, TurnFinder

# Only the start of a longer word is searched for, since the size of a regex is limited.
_LONGEST_WORD = 1000


class Stencil(NamedTuple):
    """What becomes of all the conversations that differ only in what fills the holes."""

    # What stands before each hole, and after the last.
    fixed: pa.LargeStringArray
    # The message whose text goes into each hole.
    messages: Positions
    # Each span's start and end if every text is one character, and how many holes precede them.
    edges: Positions
    holes_before: Positions
    # The stencil does not hold if one of these messages has a match of its regex in its text.
    exceptions: list[tuple[int, str]]
    times: set[tuple[str, str]]

    @property
    def is_outdated(self) -> bool:
        """Whether the template would now write another date or time."""
        return any(strftime_now(pattern) != time for pattern, time in self.times)


def with_hole(text: str, message: int) -> str:
    """`text` with that message's hole in place of all but the whitespace at its ends."""
    return text[: len(text) - len(text.lstrip())] + _hole(message) + text[len(text.rstrip()) :]


def stencil_of(sample: Rendered, spans: list[Span]) -> Stencil | None:
    """The stencil of a sample with a hole in each message. None unless it provably holds."""
    turns, pieces = sample.turns, HOLE.split(sample.text)
    fixed, holes = pieces[::2], pieces[1::2]
    own = [_hole(at) for at in range(len(turns.messages))]
    traced = [trace.text for trace in turns.traces if trace.kind == "content" and trace.spans]
    if sample.fault or not (sorted(holes) == own == traced) or len(turns.traces) > len(own):
        return None
    edges = [edge for span in spans for edge in span]
    if any(map(calls_of, turns.messages)) or _may_swallow(turns, edges):
        return None
    if (assumptions := _proved(turns)) is None:
        return None
    # A regex for each word, because one that starts with a literal is searched fastest.
    exceptions = [
        (at, _literal(word[:_LONGEST_WORD]))
        for at, hole in enumerate(own)
        for word in assumptions.absent[hole]
    ]
    for at in turns.replies:
        if initials := _cue_initials(turns, fixed[holes.index(own[at])]):
            exceptions.append((at, f"^[{_literal(initials)}]"))
    places = [found.start() for found in HOLE.finditer(sample.text)]
    return Stencil(
        text_array(fixed),
        np.array([ord(hole) - FIRST_HOLE for hole in holes]),
        np.array(edges, np.int64),
        np.searchsorted(places, edges),
        exceptions,
        assumptions.times,
    )


def _proved(turns: TurnFinder) -> Assumptions | None:
    """On what assumptions the template writes any texts as it wrote the sample's, if on any."""
    template, assumptions = turns.template, Assumptions()
    try:
        text = render_opaque(template, turns.messages, assumptions)
        if template.has_generation_tags:
            marks = "".join(NONCHARACTERS[:2])
            render_opaque(template, turns.messages, assumptions, marks)
            for at in range(len(turns.messages)):
                assumptions.absent[_hole(at)].update(marks)
        is_same = turns.text in (text, text + turns.frame.missing_stop(after_call=False))
    except (Unprovable, ArrowtokError):
        return None
    return assumptions if is_same else None


def _cue_initials(turns: TurnFinder, before: str) -> str:
    """The characters with which a reply could go on with a cue that starts in or after `before`."""
    roles = {"user", *(message["role"] for message in turns.messages)} - {"assistant"}
    cues = {turns.frame.prompt_after(role).cue for role in roles}
    initials = {cue[n] for cue in cues for n in range(len(cue)) if before.endswith(cue[:n])}
    return "".join(sorted(initials))


def _may_swallow(turns: TurnFinder, edges: list[int]) -> bool:
    """Whether a token that takes the whitespace at one of `edges` could start in a hole."""
    for edge in edges if turns.template.stripping_tokens else ():
        *earlier, before = HOLE.split(turns.text[:edge].rstrip())
        if earlier and any(each[1:].endswith(before) for each in turns.template.stripping_tokens):
            return True
    return False


def _hole(message: int) -> str:
    return chr(FIRST_HOLE + message)


def _literal(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)
