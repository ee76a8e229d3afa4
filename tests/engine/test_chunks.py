"""Sharing rows out among threads."""

import random
import threading

import pytest

import arrowtok
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import text_array
from arrowtok.engine.chunks import in_chunks
from arrowtok.models import WordLevel
from arrowtok.resources import in_threads


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("bytes_seen", [0, 1 << 30])
def test_chunks_hold_every_row_once_and_in_order(threads, bytes_seen):
    arrowtok.configure(num_threads=threads)
    draw = random.Random(threads)
    for _ in range(30):
        sizes = draw.choices([0, 0, 0, 1, 1 << 16, 1 << 20], k=draw.randrange(9))
        rows = [chr(ord("a") + row) * size for row, size in enumerate(sizes)]
        chunks = in_chunks(Pieces.of(text_array(rows)), 1 << 18, bytes_seen)
        assert [row for chunk in chunks for row in chunk.to_strings().to_pylist()] == rows


def test_the_earliest_failure_is_raised_whichever_thread_has_it():
    arrowtok.configure(num_threads=2)
    caller, both_began, last_began = threading.get_ident(), threading.Barrier(2), threading.Event()

    def fail(item):
        if item == 2:
            last_began.set()
            raise ValueError("later")
        both_began.wait(30)
        if threading.get_ident() != caller:
            last_began.wait(30)
            raise ValueError("earlier")

    with pytest.raises(ValueError, match="earlier"):
        in_threads(fail, range(3))


def test_an_error_names_the_first_bad_row_and_its_own_word():
    arrowtok.configure(num_threads=3)
    tok = arrowtok.Tokenizer(
        WordLevel({"a": 0}), pre_tokenizer=arrowtok.pre_tokenizers.WhitespaceSplit()
    )
    rows = ["a " * 500 + (f"w{row}" if row >= 170 else "") for row in range(900)]
    with pytest.raises(arrowtok.ArrowtokError, match="row 170: 'w170'"):
        tok.encode_batch(rows)
