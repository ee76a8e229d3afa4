"""Prepared tables are built once, and nothing that befalls the cache changes a result."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from arrowtok.kernels.runtime import prepared as store

builds = []


class Squares(NamedTuple):
    values: np.ndarray
    odd: np.ndarray
    nothing: np.ndarray
    count: int


@store.prepared
def squares(count, _label=None):
    builds.append(count)
    values = np.arange(count) ** 2
    return Squares(values.reshape(2, -1), values[:3] % 2 == 1, np.empty(0, np.int32), count)


def assert_right(count, label=None):
    found, expected = squares(count, label), squares.__wrapped__(count)
    builds.pop()
    assert type(found) is Squares
    assert found.count == count
    for ours, theirs in zip(found[:3], expected[:3], strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
        assert ours.flags.carray  # Contiguous, aligned and writable, as kernels take them.


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ARROWTOK_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(store, "LEAST_BYTES", 0)
    builds.clear()
    return tmp_path / "tables"


@pytest.mark.parametrize("mappings", [1000, 0])
def test_a_table_is_built_once_and_a_write_to_it_stays_private(monkeypatch, mappings):
    monkeypatch.setattr(store, "MOST_MAPPINGS", mappings)
    assert_right(10)
    squares(10, None).values[:] = 7
    assert_right(10)
    assert builds == [10]
    assert gc.isenabled()


def test_other_arguments_and_other_source_have_other_entries(monkeypatch):
    zeros = np.zeros(4, np.int32)
    labels = [None, "None", b"None", 1, 1.0, True, (), ((),), (b"a", b"b"), (b"ab", b""), "\ud800"]
    labels += [zeros, zeros + 1, zeros.view(np.uint32), zeros.reshape(2, 2), zeros[::2], zeros[:0]]
    for label in labels * 2:
        squares(4, label)
    assert len(builds) == len(labels)
    monkeypatch.setattr(store, "_CODE", "edited")
    squares(4, None)
    assert len(builds) == len(labels) + 1
    for label in ({}, np.array([{}])):
        with pytest.raises(TypeError, match="cannot be keyed"):
            squares(4, label)


def test_a_damaged_or_misplaced_entry_is_built_again(folder):
    squares(6)
    (other,) = folder.iterdir()
    squares(4, None)
    (file,) = set(folder.iterdir()) - {other}
    whole = file.read_bytes()
    places = range(0, len(whole), 7)
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in (b"", whole[:9], whole[:-1], whole + b"\0", other.read_bytes(), *flipped):
        file.write_bytes(content)
        builds.clear()
        assert_right(4)
        assert builds == [4]
        assert file.read_bytes() == whole


@pytest.mark.parametrize("failing", ["mkdir", "open", "hardlink_to rename", "unlink", "iterdir"])
def test_a_cache_that_refuses_is_no_error(monkeypatch, failing):
    def refuse(*_, **__):
        raise PermissionError

    with monkeypatch.context() as patch:
        for method in failing.split():
            patch.setattr(Path, method, refuse)
        assert_right(4)
        assert_right(4)


def test_a_write_that_runs_out_of_room_leaves_nothing(folder):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    try:
        found = squares(10_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert found.values[-1, -1] == 9_999**2
    assert not list(folder.iterdir())


def test_a_file_system_without_links_keeps_tables_too(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    assert_right(4)
    assert_right(4)
    assert builds == [4]


def test_the_longest_unused_go_first_and_stay_readable(folder, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 30_000)
    for label in "abc":
        squares(1000, label)
    held = squares(1000, "b")
    for file in folder.iterdir():
        os.utime(file, (0, 0))
    squares(1000, "a"), squares(1000, "c"), squares(1000, "d")
    squares(1000, "a"), squares(1000, "c")
    assert len(builds) == 4
    assert len(list(folder.iterdir())) == 3
    assert held.values[-1, -1] == 999**2


def test_small_and_huge_tables_are_not_kept(folder, monkeypatch):
    monkeypatch.setattr(store, "LEAST_BYTES", 5_000)
    monkeypatch.setattr(store, "MOST_BYTES", 30_000)
    assert_right(10)
    assert_right(10_000)
    assert not folder.exists()


def test_writers_that_race_with_each_other_and_with_removal(folder, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 30_000)
    counts = [1000 + 2 * (turn // 3 % 6) for turn in range(120)]
    with ThreadPoolExecutor(4) as threads:
        lasts = list(threads.map(lambda count: squares(count).values[-1, -1], counts))
    assert lasts == [(count - 1) ** 2 for count in counts]
    assert sum(file.stat().st_size for file in folder.iterdir()) <= 30_000
