"""Tests on 64 bytes at once, each giving a 64-bit mask. The bytes must all lie inside the array."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from arrowtok.kernels.intrinsics import I8, I32, I64, intrinsic, pointer_into

BLOCK = 64
LANES = 64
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
        """Each byte's entry of `by_kind`, or 0. The kinds are those of `components.cuts.Kind`."""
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


def _repeated_byte_of(builder: Any, word: Any, index: int) -> Any:
    byte = builder.trunc(builder.lshr(word, I64(8 * index)), I8)
    first = builder.insert_element(_repeated(0), byte, I32(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(I32, BLOCK), None))


@intrinsic
def pairs_allowed(typing: Any, data: Any, position: Any, rules: Any) -> Any:
    """Bit `i`: byte `i` is of some kind `k`, and the next one's kind is a set bit in byte `k` of
    `rules`. Reads 65 bytes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left = _Block(context, builder, data, args[0], args[1])
        right = _Block(context, builder, data, args[0], builder.add(args[1], I64(1)))
        kinds = range(ASCII_KINDS)
        allowed = left.look_up([_repeated_byte_of(builder, args[2], kind) for kind in kinds])
        follows = right.look_up([_repeated(1 << kind) for kind in kinds])
        both = builder.icmp_unsigned("!=", builder.and_(allowed, follows), _repeated(0))
        return builder.bitcast(both, I64)

    return types.int64(data, types.int64, types.int64), emit


@intrinsic
def wide_leads(typing: Any, data: Any, position: Any) -> Any:
    """The bytes that start a character outside ASCII."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(_Block(context, builder, data, *args).within("\xc0", "\xff"), I64)

    return types.int64(data, types.int64), emit


@intrinsic
def equals_any(typing: Any, data: Any, position: Any, word: Any) -> Any:
    """The bytes that equal one of the eight in `word`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block, found = _Block(context, builder, data, args[0], args[1]), I64(0)
        for index in range(8):
            wanted = _repeated_byte_of(builder, args[2], index)
            same = builder.icmp_unsigned("==", block.bytes, wanted)
            found = builder.or_(found, builder.bitcast(same, I64))
        return found

    return types.int64(data, types.int64, types.int64), emit


@intrinsic
def least_of_lanes(typing: Any, values: Any, position: Any) -> Any:
    """The least of `LANES` int32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.VectorType(I32, LANES)
        source = pointer_into(context, builder, values, args[0], args[1], lanes)
        loaded = builder.load(source, align=4)
        name, shape = f"llvm.vector.reduce.smin.v{LANES}i32", ir.FunctionType(I32, [lanes])
        least = builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [loaded])
        return builder.sext(least, I64)

    return types.int64(values, types.int64), emit


@intrinsic
def highest_one(typing: Any, word: Any) -> Any:
    """The position of the highest set bit of a word that has one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.xor(builder.ctlz(args[0], cgutils.true_bit), I64(63))

    return types.int64(types.int64), emit


@intrinsic
def choose(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional expression that the compiler does not turn into a branch."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


@intrinsic
def get(typing: Any, array: Any, position: Any) -> Any:
    """`array[position]` as int64, without the test for a negative position."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.get_data_type(array.dtype)
        value = builder.load(pointer_into(context, builder, array, args[0], args[1], item))
        return context.cast(builder, value, array.dtype, types.int64)

    return types.int64(array, types.int64), emit


@intrinsic
def put(typing: Any, array: Any, position: Any, value: Any) -> Any:
    """`array[position] = value`, without the test for a negative position."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = context.get_data_type(array.dtype)
        target = pointer_into(context, builder, array, args[0], args[1], item)
        builder.store(context.cast(builder, args[2], types.int64, array.dtype), target)

    return types.void(array, types.int64, types.int64), emit
