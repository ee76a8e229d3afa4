"""Control tokens in chats, for a SentencePiece model that by itself never finds them in text.

Those that the template writes are respelled as added tokens that no message has. The same words in
a message stay text, as the model has it.
"""

import re
from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache

from arrowtok import models
from arrowtok.core.added_token import AddedToken
from arrowtok.core.sentencepiece.model_file import PieceType
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.added_tokens import added_spellings
from arrowtok.loaders.snapshot import Snapshot
from arrowtok.models.sentencepiece import file_of
from arrowtok.pre_tokenizers.sentencepiece import SentencePieceStretches
from arrowtok.tokenizer.chat.traces import Trace

_FIRST_NONCHARACTER = 0xFDD0


class ControlTokens:
    """A `snapshot` that finds a model's control tokens in text that has been `respelled`."""

    def __init__(self, snapshot: Snapshot, spellings: list[str]) -> None:
        definition = snapshot.definition
        # A noncharacter takes the place of the first character, so that no position changes.
        firsts = sorted({each[0] for each in spellings})
        self._respellings = {
            each: chr(_FIRST_NONCHARACTER + firsts.index(each[0])) + each[1:] for each in spellings
        }
        added = {
            definition.vocabulary[old]: AddedToken(new, special=True)
            for old, new in self._respellings.items()
        }
        splitter = definition.pre_tokenizer
        if isinstance(splitter, SentencePieceStretches):
            splitter = replace(splitter, prefix="first")  # A template writes its own spaces.
        tokens = {**definition.added_tokens, **added}
        self.snapshot = Snapshot(replace(definition, added_tokens=tokens, pre_tokenizer=splitter))
        self._pattern = re.compile("|".join(map(re.escape, sorted(spellings, key=len)[::-1])))
        self._respelled = re.compile("|".join(map(re.escape, self._respellings.values())))

    def respelled(self, text: str, traces: list[Trace]) -> str:
        """`text`, with the control tokens that lie outside its messages' own texts respelled."""
        if self._respelled.search(text):
            raise ArrowtokError(
                "The conversation has a noncharacter before a control token's name."
            )
        spans = [span for trace in traces for span in trace.spans]
        for own in {t.text for t in traces if not t.spans and self._pattern.search(t.text)}:
            spans += (found.span() for found in re.finditer(re.escape(own), text))
        starts, ends = (sorted(span[side] for span in spans) for side in (0, 1))

        def respell(found: re.Match[str]) -> str:
            is_own = bisect_right(starts, found.start()) > bisect_right(ends, found.start())
            return found[0] if is_own else self._respellings[found[0]]

        return self._pattern.sub(respell, text)


def control_tokens_of(snapshot: Snapshot) -> ControlTokens | None:
    """None, unless the tokenizer has control tokens that are not added tokens too."""
    is_sentencepiece = isinstance(snapshot.definition.model, models.SentencePiece)
    return _control_tokens_of(snapshot) if is_sentencepiece else None


@lru_cache(maxsize=4)
def _control_tokens_of(snapshot: Snapshot) -> ControlTokens | None:
    definition = snapshot.definition
    assert isinstance(definition.model, models.SentencePiece)
    added, control = (
        added_spellings(definition),
        file_of(definition.model).spellings(PieceType.CONTROL),
    )
    spellings = [each for each in control if each not in added]
    return ControlTokens(snapshot, spellings) if spellings else None
