"""Tokens that are found in the text before the model sees it."""

from dataclasses import KW_ONLY

from arrowtok.errors import ArrowtokError
from arrowtok.moved import keeps_released_path
from arrowtok.settings import settings


@keeps_released_path
@settings
class AddedToken:
    """A string that always becomes one token, and is found in the text before the model sees it.

    Args:
        content: The token's text.
        single_word: Match it only where no word character touches it.
        lstrip, rstrip: Let it swallow the whitespace on that side.
        normalized: Match it in the normalized text, not the original. None means true unless it
            is `special`.
        special: Whether decoding with `skip_special_tokens` leaves it out.

    Example:
        >>> token = AddedToken("<mask>", lstrip=True, special=True)
        >>> token.content, token.normalized
        ('<mask>', False)
    """

    content: str
    _: KW_ONLY
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool | None = None
    special: bool = False

    def __post_init__(self) -> None:
        if not self.content:
            raise ArrowtokError("An added token cannot be empty.")
        if any("\ud800" <= character <= "\udfff" for character in self.content):
            raise ArrowtokError(f"The added token {self.content!r} holds a lone surrogate.")
        if self.normalized is None:
            object.__setattr__(self, "normalized", not self.special)

    def __str__(self) -> str:
        return self.content
