"""Reading ahead and writing behind."""

import threading

import pytest

from arrowtok import configure
from arrowtok.resources.overlap import LARGE_BYTES, Behind, ahead


def size(item):
    return LARGE_BYTES if item == "large" else 1


def is_caller():
    return threading.current_thread() is threading.main_thread()


@pytest.mark.parametrize(("threads", "expected"), [(1, "yyyy"), (2, "ynyn")])
def test_the_caller_reads_with_one_thread_or_after_a_large_item(threads, expected):
    configure(num_threads=threads)
    items = ["a", "large", "b", "c"]
    made = list(ahead(((each, is_caller()) for each in items), lambda pair: size(pair[0])))
    assert made == [(item, flag == "y") for item, flag in zip(items, expected, strict=True)]


def test_one_item_is_read_ahead_and_closing_waits_for_it():
    configure(num_threads=2)
    numbers, before = iter(range(9)), set(threading.enumerate())
    read = ahead(numbers, size)
    assert [next(read), next(read)] == [0, 1]
    read.close()
    assert next(numbers) == 3
    assert set(threading.enumerate()) <= before


def test_an_error_of_reading_comes_in_its_turn():
    configure(num_threads=2)
    read = ahead((6 // each for each in (3, 2, 0)), size)
    assert [next(read), next(read)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(read)


@pytest.mark.parametrize(("threads", "expected"), [(1, "yyy"), (2, "nyn")])
def test_the_caller_writes_with_one_thread_or_a_large_item(threads, expected):
    configure(num_threads=threads)
    items, written = ["a", "large", "b"], []
    with Behind(lambda item: written.append((item, is_caller())), size) as behind:
        for item in items:
            behind.put(item)
    assert written == [(item, flag == "y") for item, flag in zip(items, expected, strict=True)]


def test_finishing_ends_the_thread():
    configure(num_threads=2)
    written, before = [], set(threading.enumerate())
    with Behind(written.append, size) as behind:
        behind.put("a")
        behind.finish()
        assert written == ["a"] and set(threading.enumerate()) <= before


def test_nothing_is_written_after_an_error():
    configure(num_threads=2)
    written = []
    with Behind(lambda item: written.append(6 // item), size) as behind:
        behind.put(0)
        with pytest.raises(ZeroDivisionError):
            behind.put(2)
        with pytest.raises(ZeroDivisionError):
            behind.finish()
    assert written == []


def test_the_garbage_collector_may_close_a_reader_while_a_thread_starts():
    configure(num_threads=2)
    read = ahead(iter(range(9)), size)
    next(read)
    closer = threading.Thread(target=read.close, daemon=True)
    with getattr(threading, "_shutdown_locks_lock", threading.Lock()):  # Gone in Python 3.13.
        closer.start()
        closer.join(5)
        assert not closer.is_alive()
