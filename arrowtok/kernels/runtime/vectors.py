"""SIMD tests on 64 bytes at once, each giving a 64-bit mask. All 64 must lie inside the array."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from arrowtok.kernels.runtime.intrinsics import I8, I32, I64, intrinsic, pointer_into

BLOCK = 64
# The two vector sizes, in int32 lanes, that `_least_of` is made for.
LANES, FEW_LANES = 64, 16
# How many kinds of ASCII character `pairs_allowed` tells apart.
ASCII_KINDS = 7

_BYTES = ir.VectorType(I8, BLOCK)


class _Block:
    """Builds the comparisons of one block."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any, position: Any):
        self.builder = builder
        source = pointer_into(context, builder, array_type, array, position, _BYTES)
        self.bytes = builder.load(source, align=1)

    def equals(self, character: str) -> Any:
        return self.builder.icmp_unsigned("==", self.bytes, _repeated(ord(character)))

    def within(self, first: str, last: str) -> Any:
        above = self.builder.sub(self.bytes, _repeated(ord(first)))
        return self.builder.icmp_unsigned("<=", above, _repeated(ord(last) - ord(first)))

    def look_up(self, by_kind: list[Any]) -> Any:
        """Each byte's entry of `by_kind`, or 0. The kinds are those of `core.cuts.Kind`."""
        either = self.builder.or_
        tests = [
            self.equals(" "),
            either(self.equals("\n"), self.equals("\r")),
            self.equals("\t"),
            either(self.within("a", "z"), self.within("A", "Z")),
            self.within("0", "9"),
            self.equals("'"),
            self.within("!", "~"),
        ]
        result = _repeated(0)
        for test, entry in reversed(list(zip(tests, by_kind, strict=True))):
            result = self.builder.select(test, entry, result)
        return result


def _repeated(byte: int) -> Any:
    return ir.Constant(_BYTES, [byte] * BLOCK)


def _spread(builder: Any, word: Any, vector: Any) -> Any:
    """Broadcast the low bits of `word` to every lane."""
    first = builder.insert_element(vector(None), builder.trunc(word, vector.element), I32(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(I32, vector.count), None))


def _repeated_byte_of(builder: Any, word: Any, index: int) -> Any:
    return _spread(builder, builder.lshr(word, I64(8 * index)), _BYTES)


@intrinsic
def pairs_allowed(typing: Any, data: Any, position: Any, rules: Any) -> Any:
    """A mask of the bytes after which `rules` allows a cut. Reads 65 bytes.

    Byte `k` of `rules` has a bit for each kind of character that may be cut from one of kind `k`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left = _Block(context, builder, data, args[0], args[1])
        right = _Block(context, builder, data, args[0], builder.add(args[1], I64(1)))
        kinds = range(ASCII_KINDS)
        allowed = left.look_up([_repeated_byte_of(builder, args[2], kind) for kind in kinds])
        follows = right.look_up([_repeated(1 << kind) for kind in kinds])
        both = builder.icmp_unsigned("!=", builder.and_(allowed, follows), _repeated(0))
        return builder.bitcast(both, I64)

    return types.int64(data, types.int64, types.int64), emit


def bytes_within(first: int, last: int) -> Any:
    """Make the test for a range of bytes, which takes an array and a position."""

    def define(typing: Any, data: Any, position: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            block = _Block(context, builder, data, *args)
            return builder.bitcast(block.within(chr(first), chr(last)), I64)

        return types.int64(data, types.int64), emit

    return intrinsic(define)


printables = bytes_within(0x21, 0x7E)
# The bytes that start a character outside ASCII.
wide_leads = bytes_within(0xC0, 0xFF)


@intrinsic
def equals_any(typing: Any, data: Any, position: Any, word: Any) -> Any:
    """A mask of the bytes that equal any of the eight packed in `word`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block, found = _Block(context, builder, data, args[0], args[1]), I64(0)
        for index in range(8):
            wanted = _repeated_byte_of(builder, args[2], index)
            same = builder.icmp_unsigned("==", block.bytes, wanted)
            found = builder.or_(found, builder.bitcast(same, I64))
        return found

    return types.int64(data, types.int64, types.int64), emit


def _least_of(count: int) -> Any:
    """Make a masked minimum over `count` int32 lanes, whose low bits say which lane won."""

    def define(typing: Any, values: Any, position: Any, mask: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            lanes = ir.VectorType(I32, count)
            source = pointer_into(context, builder, values, args[0], args[1], lanes)
            numbered = builder.or_(builder.load(source, align=4), lanes(list(range(count))))
            bits = builder.trunc(args[2], ir.IntType(count))
            wanted = builder.bitcast(bits, ir.VectorType(ir.IntType(1), count))
            chosen = builder.select(wanted, numbered, lanes([2**31 - 1] * count))
            name, shape = f"llvm.vector.reduce.smin.v{count}i32", ir.FunctionType(I32, [lanes])
            least = cgutils.get_or_insert_function(builder.module, shape, name)
            return builder.sext(builder.call(least, [chosen]), I64)

        return types.int64(values, types.int64, types.int64), emit

    return intrinsic(define)


# The least `values[position + lane] | lane`, of the lanes whose bits are set in `mask`.
least_of_lanes, least_of_few_lanes = _least_of(LANES), _least_of(FEW_LANES)
