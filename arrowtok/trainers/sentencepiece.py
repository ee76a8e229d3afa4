"""Training with the sentencepiece library."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok import models
from arrowtok.core.definition import Definition
from arrowtok.core.sentencepiece.model_file import checked_pieces
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.kernels.runtime.types import Positions
from arrowtok.loaders.added_tokens import as_special, with_tokens
from arrowtok.loaders.sentencepiece import of_model, showing_added_tokens
from arrowtok.trainers.base import Trainer
from arrowtok.trainers.progress import stage

# Fixed, because the library's sums, and the file itself, depend on the number of threads.
_THREADS = 8
# The library's own limit. It skips longer rows, and its sums lose their precision on them.
_SENTENCE_BYTES = 4192
# It also skips a row that holds this, its stand-in for an unknown character.
_RESERVED = "▅".encode()
_BUILT_IN = ("<unk>", "<s>", "</s>")
_RANGES = {
    "character_coverage": (0.98, 1.0),
    "max_sentencepiece_length": (1, 512),
    "max_text_bytes": (1, np.inf),
    "vocab_size": (1, 2**26),
}
_OWN_OPTIONS = ("show_progress", "special_tokens", "max_text_bytes")


@dataclass(kw_only=True)
class SentencePieceTrainer(Trainer):
    """Trains a SentencePiece model with the sentencepiece library.

    The result has that model's pipeline, not the old one, and `save_pretrained` writes its
    tokenizer.model.

    Args:
        vocab_size: The number of pieces, special tokens included.
        show_progress: Show a progress bar, on a terminal or in Jupyter.
        special_tokens: Strings or `AddedToken`s, which follow `<unk>`, `<s>` and `</s>`.
        model_type: "unigram", "bpe", "char" or "word".
        character_coverage: The share of the text that the alphabet covers, from 0.98 to 1.
        byte_fallback: Encode unknown characters as their bytes.
        normalization_rule_name: The library's normalization, such as "nmt_nfkc" or "identity".
        add_dummy_prefix: Put a space before each text.
        remove_extra_whitespaces: Drop spaces at the ends of a text, and shorten runs to one.
        allow_whitespace_only_pieces: Allow pieces that are runs of spaces.
        split_digits: Make each digit a piece of its own.
        max_sentencepiece_length: The most characters in a piece.
        user_defined_symbols: Strings that are always one piece.
        hard_vocab_limit: Fail if the text cannot fill `vocab_size`. If false, give fewer pieces.
        max_text_bytes: The most text to use, since the library holds it all in memory. Of more,
            evenly spaced rows are taken, with a warning.

    Example:
        >>> trainer = trainers.SentencePieceTrainer(vocab_size=200, model_type="bpe")
        >>> Tokenizer(models.BPE()).train("fixtures/reviews.parquet", trainer, show_progress=False)
        <arrowtok.Tokenizer: SentencePiece, 200 tokens>
    """

    vocab_size: int = 8000
    model_type: Literal["unigram", "bpe", "char", "word"] = "unigram"
    character_coverage: float = 0.9995
    byte_fallback: bool = False
    normalization_rule_name: Literal["nmt_nfkc", "nmt_nfkc_cf", "nfkc", "nfkc_cf", "identity"] = (
        "nmt_nfkc"
    )
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    allow_whitespace_only_pieces: bool = False
    split_digits: bool = False
    max_sentencepiece_length: int = 16
    user_defined_symbols: Sequence[str] = field(default_factory=list)
    hard_vocab_limit: bool = True
    max_text_bytes: int = 256 << 20

    def _checked(self, name: str, value: Any) -> Any:
        if name in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]:
            least, most = _RANGES[name]
            raise ArrowtokError(f"{name} must be from {least} to {most:,}, not {value}.")
        if name == "user_defined_symbols":
            return list(checked_pieces(name, value))
        return super()._checked(name, value)

    def _train(self, texts: Iterable[pa.LargeStringArray]) -> Definition:
        """Learn a whole pipeline from the text itself. `texts` may hold nulls."""
        rows = _sample(texts, self.max_text_bytes)
        with stage("Training SentencePiece", None, shown=self.show_progress):
            learned = of_model(models.SentencePiece(self._run_library(rows)))
        special = map(as_special, self.special_tokens)
        return showing_added_tokens(with_tokens(learned, special))

    def _run_library(self, rows: list[pa.LargeStringArray]) -> bytes:
        import sentencepiece  # Nothing else needs it.

        options = {name: value for name, value in vars(self).items() if name not in _OWN_OPTIONS}
        spellings = dict.fromkeys(map(str, self.special_tokens))
        options["control_symbols"] = [each for each in spellings if each not in _BUILT_IN]
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=_sentences(rows),
                model_writer=model,
                num_threads=_THREADS,
                minloglevel=2,
                **{name: value for name, value in options.items() if value != []},
            )
        except (RuntimeError, ValueError) as error:
            raise ArrowtokError(f"SentencePiece cannot train: {_cause(str(error))}") from None
        return model.getvalue()


def _sample(texts: Iterable[pa.LargeStringArray], limit: int) -> list[pa.LargeStringArray]:
    """Every row with text, or every second, fourth or eighth: the most that fit in `limit`."""
    kept: list[tuple[pa.LargeStringArray, Positions]] = []
    seen, size, step = 0, 0, 1
    for batch in texts:
        batch = batch.filter(pc.not_equal(batch, ""))
        kept.append(_every(step, batch, seen + np.arange(len(batch))))
        seen, size = seen + len(batch), size + _size(kept[-1][0])
        while size > limit and step < seen:
            step *= 2
            kept = [_every(step, *each) for each in kept]
            size = sum(_size(rows) for rows, _ in kept)
    if not seen:
        raise ArrowtokError("There is no text to train on.")
    if step > 1:
        message = f"The text passed max_text_bytes ({limit:,}), so one row in {step:,} was used."
        warnings.warn(message, ArrowtokWarning, stacklevel=5)
    return [rows for rows, _ in kept]


def _size(rows: pa.LargeStringArray) -> int:
    return int(pc.sum(pc.binary_length(rows), min_count=0).as_py())


def _every(
    step: int, rows: pa.LargeStringArray, numbers: Positions
) -> tuple[pa.LargeStringArray, Positions]:
    chosen = numbers % step == 0
    return rows.filter(chosen), numbers[chosen]


def _sentences(rows: list[pa.LargeStringArray]) -> Iterator[bytes]:
    """The rows as the library's input, cut so that it skips none of them."""
    for batch in rows:
        for row in batch.view(pa.large_binary()).to_pylist():
            for text in row.split(_RESERVED):
                yield from _shortened(text)


def _shortened(text: bytes) -> Iterator[bytes]:
    """`text` in parts that the library takes, cut at a space where there is one."""
    start = 0
    while len(text) - start > _SENTENCE_BYTES:
        end = text.rfind(b" ", start + 1, start + _SENTENCE_BYTES)
        skipped = end >= 0  # The dummy prefix of the next part stands for it.
        if not skipped:
            end = start + _SENTENCE_BYTES
            while text[end] & 0xC0 == 0x80:  # Back to the start of a character.
                end -= 1
        yield text[start:end]
        start = end + skipped
    yield text[start:]


def _cause(message: str) -> str:
    """The library's message without the line of its source that found the fault."""
    if re.search(r"sentences_\.empty|all_chars_count|required_chars_\.empty", message):
        return "no text is left once it is normalized."
    return re.sub(r"^.*\.cc\(\d+\) \[.*?\] ", "", message).strip() or message
