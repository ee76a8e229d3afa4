"""The wire format of Protocol Buffers, as far as reading a message's fields."""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import byte_at

VARINT, FIXED_64, DELIMITED, FIXED_32 = 0, 1, 2, 5
# The columns of `read_fields`. A delimited field has its start for a value.
MESSAGE, TAG, VALUE, END = range(4)


@inlined
def _read_varint(data: Bytes, position: int, end: int) -> tuple[int, int]:
    """The number at `position` and the position after it, which is past `end` if it is cut off."""
    value = shift = 0
    while position < end and shift < 64:
        byte = byte_at(data, position)
        value |= (byte & 0x7F) << shift
        position += 1
        shift += 7
        if byte < 0x80:
            return value, position
    return 0, end + 1


@kernel
def read_fields(data: Bytes, starts: Positions, ends: Positions, fields: Positions) -> int:
    """List the messages' fields, of which there is at most one for every two bytes.

    Returns their number, or -1 if a message is malformed.
    """
    count = 0
    for message in range(len(starts)):
        position, end = starts[message], ends[message]
        while position < end:
            tag, position = _read_varint(data, position, end)
            wire_type, value = tag & 7, 0
            if wire_type in (VARINT, DELIMITED):
                value, position = _read_varint(data, position, end)
                if wire_type == DELIMITED:
                    if not 0 <= value <= end - position:
                        return -1
                    value, position = position, position + value
            elif wire_type in (FIXED_32, FIXED_64):
                size = 4 if wire_type == FIXED_32 else 8
                for index in range(min(size, end - position)):
                    value |= byte_at(data, position + index) << 8 * index
                position += size
            else:
                return -1
            if position > end or tag < 8:
                return -1
            fields[count, MESSAGE], fields[count, TAG] = message, tag
            fields[count, VALUE], fields[count, END] = value, position
            count += 1
    return count
