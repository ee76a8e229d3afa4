"""The UTF-8 check, beside Python's decoder."""

import random
from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pytest

from arrowtok import ArrowtokError
from arrowtok.core.columns.text import text_array
from arrowtok.kernels.text.validation import TAIL_BYTES, is_valid_utf8

# Both ends of every range of bytes that UTF-8 tells apart.
EDGES = bytes.fromhex("007f808f909fa0bfc0c1c2dfe0e1ecedeeeff0f1f3f4f5ff")


def accepted(data, bounds):
    bounds, tail = np.array(bounds), np.zeros(TAIL_BYTES, np.uint8)
    return is_valid_utf8(np.frombuffer(bytearray(data), np.uint8), bounds[:-1], bounds[1:], tail)


def decodes(data):
    return data.decode(errors="ignore").encode() == data


@pytest.mark.parametrize("before", [0, 60, 61, 62, 63, 64, 127])
def test_every_short_sequence_at_the_edge_of_a_block(before):
    pairs = list(product(EDGES, repeat=2))
    sequences = [*pairs, *((*pair, *rest) for pair in pairs for rest in ((0x80,), (0xBF, 0x80)))]
    for sequence, after in product([*zip(EDGES), *sequences], (0, 1, 70)):
        data = b"a" * before + bytes(sequence) + b"a" * after
        assert accepted(data, [0, len(data)]) == decodes(data), data


def test_each_row_must_be_text_on_its_own():
    draw = random.Random(0)
    for _ in range(3000):
        data = bytearray("".join(draw.choices("aaaé中😀", k=draw.randrange(90))).encode())
        if data and draw.random() < 0.5:
            data[draw.randrange(len(data))] = draw.choice(EDGES)
        bounds = sorted([0, draw.randint(0, len(data)), len(data)])
        assert accepted(data, bounds) == all(decodes(data[a:b]) for a, b in pairwise(bounds))


@pytest.mark.parametrize("offsets", [[0, 3, 1, 4], [0, 9000, 4], [0, -5, 4]])
def test_offsets_out_of_order_are_an_error(offsets):
    buffers = [None, pa.py_buffer(np.array(offsets)), pa.py_buffer(b"abcd")]
    damaged = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
    with pytest.raises(ArrowtokError, match="damaged"):
        text_array(damaged)
