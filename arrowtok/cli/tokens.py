"""Tokens as people can read them."""

from collections.abc import Iterable

from arrowtok import decoders
from arrowtok.cli.terminal import printable
from arrowtok.core.byte_alphabet import BYTE_OF
from arrowtok.core.definition import Definition
from arrowtok.decoders.tables import stages_of


def readable(definition: Definition, ids: Iterable[int]) -> list[str]:
    """Each id's token, ready to print.

    A byte-level token is shown as its text, and part of a character as its bytes.
    """
    stages = () if definition.decoder is None else stages_of(definition.decoder)
    byte_level = any(isinstance(stage, decoders.ByteLevel) for stage in stages)

    def text_of(id: int) -> str:
        token = definition.spellings.get(id, "?")
        if not byte_level or id in definition.added_tokens or set(token) - BYTE_OF.keys():
            return token
        return bytes(BYTE_OF[each] for each in token).decode(errors="backslashreplace")

    return [printable(text_of(id)).replace(" ", "␣") for id in ids]
