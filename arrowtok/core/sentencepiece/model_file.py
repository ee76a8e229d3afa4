"""What a SentencePiece `.model` file holds. It is one message of Protocol Buffers."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import allocate, view
from arrowtok.core.columns.pieces import Pieces
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions
from arrowtok.kernels.sentencepiece import protobuf
from arrowtok.kernels.sentencepiece.protobuf import DELIMITED, END, FIXED_32, VALUE, VARINT

WORD_MARKER = "▁"
BYTE_TOKENS = tuple(f"<0x{byte:02X}>" for byte in range(256))
_LARGEST_SCORE = 1e30


class Algorithm(IntEnum):
    UNIGRAM = 1
    BPE = 2
    WORD = 3
    CHAR = 4


class PieceType(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class NormalizerSpec(NamedTuple):
    """The normalization options of a file, named as in `normalizers.SentencePiece`."""

    precompiled_charsmap: bytes
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool
    escape_whitespaces: bool


class ModelFile:
    """The parsed and checked content of a `.model` file. A piece's id is its position.

    A "piece" is SentencePiece's word for a token. Field numbers are those of its
    sentencepiece_model.proto.
    """

    def __init__(self, content: bytes) -> None:
        data = view(pa.py_buffer(content), np.uint8)
        model = _Messages(data, np.zeros(1, np.int64), np.full(1, len(data)))
        self._read_pieces(model.children(1))

        trainer = model.children(2)
        self.algorithm = _algorithm(trainer.number(3, Algorithm.UNIGRAM))
        self.treat_whitespace_as_suffix = bool(trainer.number(24, False))
        self.byte_fallback = bool(trainer.number(35, False))
        self.unk_surface = trainer.text(44, " ⁇ ")
        self._role_pieces = {
            "bos_token": trainer.text(46, "") or "<s>",
            "eos_token": trainer.text(47, "") or "</s>",
            "pad_token": trainer.text(48, "") or "<pad>",
        }
        self.normalizer = _normalizer_spec(model.children(3))
        self.denormalizer = _normalizer_spec(model.children(5))
        self._check()

    def has_type(self, *types: PieceType) -> Flags:
        return np.isin(self.types, types)

    def spellings(self, *types: PieceType) -> tuple[str, ...]:
        return tuple(self.pieces.filter(self.has_type(*types)).to_pylist())

    @cached_property
    def unknown_id(self) -> int:
        return int(self.has_type(PieceType.UNKNOWN).argmax())

    @cached_property
    def special_tokens(self) -> Mapping[str, str]:
        """Spellings by role, for the roles that the model has."""
        controls = self.spellings(PieceType.CONTROL)
        roles = {role: piece for role, piece in self._role_pieces.items() if piece in controls}
        return roles | {"unk_token": self.pieces[self.unknown_id].as_py()}

    def _read_pieces(self, pieces: "_Messages") -> None:
        starts, ends = pieces.column(1, DELIMITED, 0), pieces.column(1, DELIMITED, 0, END)
        spellings = Pieces.whole(pieces.data, starts, ends, np.zeros(len(starts), np.uint8))
        self.pieces: pa.LargeStringArray = spellings.to_strings().cast(pa.large_string())
        self.scores = pieces.column(2, FIXED_32, 0).astype(np.uint32).view(np.float32)
        self.types = pieces.column(3, VARINT, PieceType.NORMAL)
        try:
            self.pieces.validate(full=True)
        except pa.ArrowInvalid:
            raise _invalid("a piece is not UTF-8") from None
        if (starts == ends).any():
            raise _invalid(f"piece {(starts == ends).argmax()} is empty")

    def _check(self) -> None:
        if (unknowns := self.has_type(PieceType.UNKNOWN).sum()) != 1:
            raise _invalid(f"it has {unknowns} unknown pieces, not one")
        if not self.has_type(*PieceType).all():
            raise _invalid(f"piece {self.has_type(*PieceType).argmin()} is of no known type")
        if np.isnan(self.scores).any():
            raise _invalid(f"the score of piece {np.isnan(self.scores).argmax()} is not a number")
        if not self.has_type(PieceType.NORMAL).any():
            raise _invalid("it has no normal piece")
        if self.algorithm is Algorithm.UNIGRAM and np.abs(self.scores).max() > _LARGEST_SCORE:
            raise _invalid(f"the score of piece {np.abs(self.scores).argmax()} is too large to add")
        if set(self.spellings(PieceType.BYTE)) != set(BYTE_TOKENS if self.byte_fallback else ()):
            raise _invalid("it must have all 256 byte pieces with byte fallback, and none without")
        ordinary = self.has_type(PieceType.NORMAL, PieceType.USER_DEFINED, PieceType.UNUSED)
        counts = pc.value_counts(self.pieces.filter(ordinary))
        if len(counts) < ordinary.sum():
            repeated = counts.field("values")[counts.field("counts").to_numpy().argmax()]
            raise _invalid(f"it has the piece {repeated.as_py()!r} twice")


def checked_pieces(name: str, pieces: object) -> tuple[str, ...]:
    """Check that the option `name` lists non-empty strings, and return them as a tuple."""
    if not isinstance(pieces, list | tuple) or not all(map(_is_piece, pieces)):
        raise ArrowtokError(f"{name} must be a list of non-empty strings, not {pieces!r:.80}.")
    return tuple(pieces)


def _is_piece(piece: object) -> bool:
    return isinstance(piece, str) and "" != piece == piece.encode(errors="ignore").decode()


class _Messages:
    """Some protobuf messages of one type, parsed together. Of a repeated field, the last counts."""

    def __init__(self, data: Bytes, starts: Positions, ends: Positions) -> None:
        fields = allocate(4 * ((ends - starts).sum() // 2), np.int64).reshape(-1, 4)
        count = protobuf.read_fields(data, starts, ends, fields)
        if count < 0:
            raise _invalid("it is cut short, or is another kind of file")
        self.data, self._table, self._count = data, fields[:count], len(starts)

    def children(self, number: int) -> "_Messages":
        """The messages nested in the field `number`."""
        found = self._find(number, DELIMITED)
        return _Messages(self.data, found[:, VALUE].copy(), found[:, END].copy())

    def column(self, number: int, wire_type: int, default: int, part: int = VALUE) -> Positions:
        """The field `number` of each message. For bytes, `part` chooses their start or end."""
        found = self._find(number, wire_type)
        values = np.full(self._count, default, np.int64)
        values[found[:, protobuf.MESSAGE]] = found[:, part]
        return values

    def number(self, number: int, default: int) -> int:
        found = self._find(number, VARINT)
        return int(found[-1, VALUE]) if len(found) else default

    def blob(self, number: int, default: bytes) -> bytes:
        found = self._find(number, DELIMITED)
        return self.data[found[-1, VALUE] : found[-1, END]].tobytes() if len(found) else default

    def text(self, number: int, default: str) -> str:
        try:
            return self.blob(number, default.encode()).decode()
        except UnicodeDecodeError:
            raise _invalid("a special piece is not UTF-8") from None

    def _find(self, number: int, wire_type: int) -> Positions:
        found: Positions = self._table[self._table[:, protobuf.TAG] == number << 3 | wire_type]
        return found


def _normalizer_spec(spec: _Messages) -> NormalizerSpec:
    return NormalizerSpec(spec.blob(2, b""), *(bool(spec.number(n, True)) for n in (3, 4, 5)))


def _algorithm(number: int) -> Algorithm:
    try:
        return Algorithm(number)
    except ValueError:
        raise _invalid(f"its model type is {number}") from None


def _invalid(cause: str) -> ArrowtokError:
    return ArrowtokError(f"This is not a valid SentencePiece model: {cause}.")
