"""Making a fork wait until no other thread is compiling or importing for arrowtok.

A child has only the thread that forked, so a lock that another thread held stays locked for ever.
Our own locks are renewed in the child. Those of Numba, LLVM and Python's imports guard work that
cannot be picked up half done, so the parent lets that work end first.
"""

import _imp
import os
import sys
import threading
import time
from collections.abc import Iterator
from itertools import dropwhile
from traceback import walk_stack

# It and `logging`, which it imports, lock at a fork too, and a compiling thread needs their locks.
# The hook that is registered last runs first, so they must be imported before ours is registered.
import filelock  # noqa: F401
import pyarrow as pa
from llvmlite.binding import ffi
from numba.core.compiler_lock import global_compiler_lock

# An import may itself be waiting for the thread that forks.
_PATIENCE_SECONDS = 30
_POLL_SECONDS = 0.01

# LLVM's lock is also taken outside the compiler's, whenever one of its objects is collected.
_compiler_lock, _llvm_lock = global_compiler_lock._lock, ffi.lib._lock._lock
# Read and written only under the compiler's lock.
_holds_imports = False


def _before_fork() -> None:
    global _holds_imports
    try:
        if any(_other_threads()):
            pa.array([])  # The first conversion looks for pandas, under a lock of Arrow's own.
    finally:
        _compiler_lock.acquire()
    if is_shared := any(_other_threads()):
        _stop_imports()
    _holds_imports = is_shared
    _llvm_lock.acquire()


def _stop_imports() -> None:
    """Take the lock without which no import can start, at a moment when none is under way."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    _imp.acquire_lock()
    while any("importlib" in each for each in _other_threads()) and time.monotonic() < deadline:
        _imp.release_lock()
        _compiler_lock.release()  # A module may compile as it is imported.
        time.sleep(_POLL_SECONDS)
        _compiler_lock.acquire()
        _imp.acquire_lock()


def _other_threads() -> Iterator[list[str]]:
    """For each other thread, the packages on its stack from arrowtok inwards, if it is there."""
    for thread, frame in sys._current_frames().items():
        if thread != threading.get_ident():
            modules = [str(each.f_globals.get("__name__")) for each, _ in walk_stack(frame)]
            packages = (name.partition(".")[0] for name in reversed(modules))
            yield list(dropwhile("arrowtok".__ne__, packages))


def _after_in_parent() -> None:
    _llvm_lock.release()
    if _holds_imports:
        _imp.release_lock()
    _compiler_lock.release()


def _after_in_child() -> None:
    _llvm_lock._at_fork_reinit()
    if _holds_imports:
        _imp.release_lock()
    _compiler_lock._at_fork_reinit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_in_parent, after_in_child=_after_in_child
    )
