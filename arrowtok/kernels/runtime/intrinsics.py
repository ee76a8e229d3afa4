"""Machine operations that Numba has no spelling for, in portable LLVM.

None of them checks bounds. Positions count the array's own elements. Kernels keep every integer
as int64, 64-bit masks and hashes included, because Numba turns mixed signs into floats.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator, with a type for mypy. `define` returns a signature and an emitter."""
    compiled: Callable[..., Any] = numba_intrinsic(define)
    return compiled


def pointer_into(
    context: Any, builder: Any, array_type: Any, array: Any, position: Any, pointee: Any
) -> Any:
    """Emit the address of `array[position]`, as a pointer to `pointee`."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), pointee.as_pointer())


def _widened(kind: Any) -> Any:
    return types.float64 if isinstance(kind, types.Float) else types.int64


@intrinsic
def load_word(typing: Any, array: Any, position: Any) -> Any:
    """The 8 bytes at any position, as one little-endian integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer_into(context, builder, array, args[0], args[1], I64), align=1)

    return types.int64(array, types.int64), emit


@intrinsic
def store_word(typing: Any, array: Any, position: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = pointer_into(context, builder, array, args[0], args[1], I64)
        builder.store(args[2], target, align=1)

    return types.void(array, types.int64, types.int64), emit


@intrinsic
def load_published(typing: Any, words: Any, position: Any) -> Any:
    """An acquire load: the reader also sees all that was written before the `publish`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = pointer_into(context, builder, words, args[0], args[1], I64)
        return builder.load_atomic(source, "acquire", 8)

    return types.int64(words, types.int64), emit


@intrinsic
def publish(typing: Any, words: Any, position: Any, word: Any) -> Any:
    """A release store, for other threads to read with `load_published`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = pointer_into(context, builder, words, args[0], args[1], I64)
        builder.store_atomic(args[2], target, "release", 8)

    return types.void(words, types.int64, types.int64), emit


@intrinsic
def copy(typing: Any, target: Any, to: Any, source: Any, start: Any, count: Any) -> Any:
    """Copy `count` elements between arrays of one type. The ranges may overlap."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        written = pointer_into(context, builder, target, args[0], args[1], I8)
        read = pointer_into(context, builder, source, args[2], args[3], I8)
        cgutils.raw_memmove(builder, written, read, args[4], I64(target.dtype.bitwidth // 8))

    if target.dtype != source.dtype:
        return None
    return types.void(target, types.int64, source, types.int64, types.int64), emit


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = pointer_into(context, builder, array, args[0], args[1], I8)
        shape = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, I32(0), I32(3), I32(1)])  # read, keep close, data

    return types.void(array, types.int64), emit


@intrinsic
def shift_right(typing: Any, word: Any, bits: Any) -> Any:
    """`>>` that fills with zeros, not with the sign."""
    return types.int64(types.int64, types.int64), lambda _, builder, __, args: builder.lshr(*args)


@intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest_one(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), emit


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

    kind = _widened(if_true)
    return kind(types.boolean, kind, kind), emit


@intrinsic
def get(typing: Any, array: Any, position: Any) -> Any:
    """`array[position]` as int64 or float64, without the test for a negative position."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.get_data_type(array.dtype)
        value = builder.load(pointer_into(context, builder, array, args[0], args[1], item))
        return context.cast(builder, value, array.dtype, signature.return_type)

    return _widened(array.dtype)(array, types.int64), emit


@intrinsic
def put(typing: Any, array: Any, position: Any, value: Any) -> Any:
    """`array[position] = value`, without the test for a negative position."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = context.get_data_type(array.dtype)
        target = pointer_into(context, builder, array, args[0], args[1], item)
        builder.store(context.cast(builder, args[2], signature.args[2], array.dtype), target)

    return types.void(array, types.int64, _widened(array.dtype)), emit
