"""Tokens as people can read them."""

from collections.abc import Iterable

from arrowtok.cli.terminal import printable
from arrowtok.core.byte_alphabet import BYTE_OF
from arrowtok.core.definition import Definition
from arrowtok.decoders.tables import is_byte_level


def readable(definition: Definition, ids: Iterable[int]) -> list[str]:
    """Each id's token, ready to print.

    A byte-level token is shown as its text, and part of a character as its bytes.
    """
    byte_level = is_byte_level(definition.decoder)

    def text_of(id: int) -> str:
        token = definition.spellings.get(id, "?")
        if not byte_level or id in definition.added_tokens or set(token) - BYTE_OF.keys():
            return token
        return bytes(BYTE_OF[each] for each in token).decode(errors="backslashreplace")

    return [printable(text_of(id)).replace(" ", "␣") for id in ids]
