"""The scanner and the span cache, beside naive twins."""

import ctypes
import gc
import mmap
import random
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import multiprocess
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.core.columns.text import text_array
from arrowtok.core.cuts import KINDS, Cuts, Kind, kind_table
from arrowtok.engine.cache import SpanCache
from arrowtok.engine.counting import WordCounter
from arrowtok.engine.engine import Detail
from arrowtok.engine.scanner import Scanner
from tests.parity import EVERY_OUTPUT, ids_of, ours_from, toy_oracle
from tests.support import FIXTURES

AT_SPACES = Scanner(Cuts.between(rights=[Kind.SPACE]))
REVIEWS = pq.read_table(FIXTURES / "reviews.parquet")["text"].to_pylist()


def pieces_of(texts):
    return Pieces.of(text_array(texts))


def as_python(lists):
    return [lists.values[start:end].tolist() for start, end in pairwise(lists.bounds)]


def spans_of(cuts, texts):
    text, marks, firsts, _ = Scanner(cuts).spans(pieces_of(texts))
    ends = np.flatnonzero(np.unpackbits(marks.view(np.uint8), bitorder="little")) + 1
    spans = [text[start:end].tobytes().decode() for start, end in pairwise([0, *ends])]
    assert firsts[-1] == len(spans)
    return [spans[first:stop] for first, stop in pairwise(firsts)]


def spell_out(spans):
    """Values of any size and sign that give a span away: its bytes, scaled."""
    data, bounds = spans.joined()
    return Lists((data.astype(np.int32) - 98) * 9_000_000, bounds)


@pytest.mark.parametrize("seed", range(20))
def test_the_scanner_cuts_where_the_rule_says(seed):
    draw, kinds = random.Random(seed), kind_table()
    safe = np.random.default_rng(seed).random((KINDS, KINDS)) < 0.5
    safe[Kind.OTHER] = safe[:, Kind.OTHER] = safe[Kind.SPACE, Kind.SPACE] = False
    alphabet = [*map(chr, range(128)), *"éж中\u0301—€▁😀" * (seed % 4)]
    texts = ["".join(draw.choices(alphabet, k=draw.choice([0, 1, 63, 64, 200]))) for _ in range(20)]

    for row, spans in zip(texts, spans_of(Cuts(safe), texts), strict=True):
        inner = [
            at for at in range(1, len(row)) if safe[kinds[ord(row[at - 1])], kinds[ord(row[at])]]
        ]
        assert spans == [row[start:end] for start, end in pairwise([0, *inner, len(row)]) if row]


@pytest.mark.parametrize(
    "cuts", [Cuts(Cuts.between([Kind.LETTER], [Kind.SPACE]).safe, True), Cuts.between(rights=[0])]
)
def test_a_run_of_blanks_leaves_its_last_space_to_the_word(cuts):
    spans = spans_of(cuts, ["a \n  b   ", "c", " ", "d  é"])
    assert spans == [["a", " \n ", " b", "   "], ["c"], [" "], ["d", "  é"]]


@pytest.mark.slow
@pytest.mark.parametrize("budget", [1, 200, 3000, 1 << 24, sys.maxsize])
def test_the_cache_gives_what_it_would_compute(budget):
    draw, cache = random.Random(budget), SpanCache(AT_SPACES)
    sizes = [0, 1, 2, 3, 4, 7, 8, 14, 15, 16, 17, 40, 600]
    words = ["".join(draw.choices("abc\0", k=draw.choice(sizes))) for _ in range(6000)]
    for _ in range(6):
        pieces = pieces_of([" ".join(draw.choices(words, k=draw.randrange(90))) for _ in range(60)])
        assert as_python(cache.apply(spell_out, pieces, budget)) == as_python(spell_out(pieces))
        storage = cache._table.storage(budget)
        assert storage.slots.nbytes + storage.arena.nbytes <= max(budget, 64)


@pytest.mark.parametrize("values_per_span", [4, 9])
def test_places_and_bounds_hold_across_groups_of_blocks(values_per_span):
    def compute(spans):
        marks = 1000 * spans.places[spans.owners].astype(np.int64) + spans.ends - spans.starts
        bounds = values_per_span * np.arange(len(spans) + 1)
        return Lists(marks.astype(np.int32).repeat(values_per_span), bounds)

    draw, cuts = random.Random(0), Cuts.between([Kind.LETTER], [Kind.LETTER])
    cache = SpanCache(Scanner(cuts, keeps_places=True))
    for _ in range(40):
        sizes = draw.choices([0, 0, 1, 20, 511, 512, 513, 1024], k=draw.randrange(7))
        texts = [draw.choice("aa1") * size for size in sizes]
        pieces = pieces_of(texts)
        pieces.places = np.array(draw.choices(list(PlaceInRow), k=len(texts)), np.uint8)
        expected = [
            [
                1000 * (PlaceInRow.CONTINUATION if index else place) + len(span)
                for index, span in enumerate(spans)
                for _ in range(values_per_span)
            ]
            for place, spans in zip(pieces.places.tolist(), spans_of(cuts, texts), strict=True)
        ]
        assert as_python(cache.apply(compute, pieces, 1 << 20)) == expected


def test_each_distinct_span_is_computed_once():
    computed = []

    def compute(spans):
        computed.extend(spans.to_strings().to_pylist())
        return spell_out(spans)

    cache, long = SpanCache(AT_SPACES), " " + "x" * 100
    cache.apply(compute, pieces_of([f"a b b{long}", f"a{long} c"]), 1 << 20)
    cache.apply(compute, pieces_of([f"a c d{long}"]), 1 << 20)
    assert computed == ["a", " b", long, " c", " d"]


def test_long_spans_with_one_hash_are_told_apart():
    # The hash of 16 bytes mixes two products by XOR, so flipping both top bits leaves it the same.
    first = np.frombuffer(b"abcdefghijklmnop", np.uint8).copy()
    second = first.copy()
    second[[7, 15]] ^= 0x80
    data, bounds = np.concatenate([first, second]), bounds_from(np.array([16, 16]))
    pieces = Pieces.whole(data, bounds[:-1], bounds[1:], np.zeros(2, np.uint8))
    cache, keys = SpanCache(Scanner(Cuts.none())), []
    add = cache._table.add
    cache._table.add = lambda text, starts, new, values: (
        keys.extend(new.tolist()) or add(text, starts, new, values)
    )
    for _ in range(2):
        assert as_python(cache.apply(spell_out, pieces, 1 << 20)) == as_python(spell_out(pieces))
    assert keys[0] == keys[1]


@pytest.mark.slow
def test_threads_share_one_tokenizer_while_its_table_fills_and_restarts():
    tok = arrowtok.Tokenizer.from_pretrained(FIXTURES / "bpe")
    draw = random.Random(0)
    batches = [[f"{text} {draw.getrandbits(20):x}" for text in REVIEWS * 3] for _ in range(24)]
    arrowtok.configure(cache_bytes=0, num_threads=1)
    expected = [tok.encode_batch(batch) for batch in batches]
    arrowtok.configure(cache_bytes=1 << 18, num_threads=3)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(tok.encode_batch, batches)) == expected


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_child_forked_while_threads_encode_can_encode():
    tok = arrowtok.Tokenizer.from_pretrained(FIXTURES / "bpe")
    arrowtok.configure(cache_bytes=1 << 12, num_threads=2)
    texts = REVIEWS * 4
    expected = tok.encode_batch(texts)
    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(tok.encode_batch, texts) for _ in range(60)]
        for _ in range(5):
            child = multiprocess.get_context("fork").Process(
                target=lambda: sys.exit(tok.encode_batch(texts) != expected), daemon=True
            )
            child.start()
            child.join(120)
            assert child.exitcode == 0
    assert all(each.result() == expected for each in busy)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
@pytest.mark.parametrize("cache_bytes", [0, 1 << 20])
def test_nothing_is_read_outside_the_text_buffer(name, cache_bytes):
    arrowtok.configure(cache_bytes=cache_bytes)
    tok, page = arrowtok.Tokenizer.from_pretrained(FIXTURES / name), mmap.PAGESIZE
    memory = mmap.mmap(-1, 3 * page)
    whole = pa.py_buffer(memory)
    for guard in (0, 2 * page):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(whole.address + guard), page, 0) == 0
    for size in (1, 7, 15, 16, 63, 64, 65, 130):
        for ending in ("a", "中", " ", "<|", "[", "[SEP]", "<|pad|>"):
            text = ("ab, é " * 30)[:size] + ending
            encoded = text.encode()
            offsets = pa.py_buffer(np.array([0, len(encoded)]))
            for start in (page, 2 * page - len(encoded)):
                memory[start : start + len(encoded)] = encoded
                buffers = [None, offsets, whole.slice(start, len(encoded))]
                column = pa.Array.from_buffers(pa.large_string(), 1, buffers)
                for options in ({}, EVERY_OUTPUT, {"max_length": 3}):
                    assert tok.encode_batch(column, **options) == tok.encode_batch(
                        [text], **options
                    )


def test_a_tokenizer_that_is_let_go_frees_its_cache_at_once():
    tok = arrowtok.Tokenizer.from_pretrained(FIXTURES / "bpe")
    tok.encode_batch(REVIEWS)
    route = weakref.ref(tok._encoder._engine.route(Detail.IDS, False))
    gc.disable()
    try:
        del tok
        assert route() is None
    finally:
        gc.enable()


def test_truncating_a_huge_row_does_not_encode_all_of_it():
    tok = ours_from(toy_oracle())
    route, seen = tok._encoder._engine.route(Detail.IDS, False), []
    encode = route.encode_texts
    route.encode_texts = lambda texts: seen.append(texts.byte_count()) or encode(texts)
    for side, id in (("right", 0), ("left", 1)):
        assert ids_of(tok, ["a " * 10**6 + "b " * 10**6], max_length=512, truncation_side=side) == [
            [id] * 512
        ]
    assert sum(seen) < 10_000


@pytest.mark.parametrize("cache_bytes", [0, 2000, 1 << 20])
def test_words_are_counted_once_each(cache_bytes):
    arrowtok.configure(cache_bytes=cache_bytes)
    counter = WordCounter(ours_from(toy_oracle())._definition, max_bytes=1 << 20)
    counter.add(["b a  a", None, "é b"])
    counter.add(["a"])
    words, counts = counter.result()
    assert (words.to_pylist(), counts.tolist(), counter.forgotten) == (
        ["a", "b", "é"],
        [3, 2, 1],
        0,
    )


def test_past_its_cap_the_counter_forgets_the_rarest_words():
    counter = WordCounter(ours_from(toy_oracle())._definition, max_bytes=70)
    counter.add(["a a a b c c d e"])
    words, counts = counter.result()
    assert (words.to_pylist(), counts.tolist(), counter.forgotten) == (["a", "c"], [3, 2], 3)
