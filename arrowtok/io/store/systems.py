"""The fsspec file system of an address, and its failures as errors that are fit to show."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.addresses import is_web, public, redacted
from arrowtok.io.store.retries import is_missing, is_transient, retried, status_of


def file_system(address: str) -> tuple[Any, str]:
    """The file system that holds `address`, and the path within it."""
    if "://" not in address:
        local = LocalFileSystem()
        return local, local._strip_protocol(address)
    if is_web(address):
        from arrowtok.io.store.web import WebFileSystem  # aiohttp is slow to import.

        return WebFileSystem(), address
    system, path = url_to_fs(address)
    return system, path


def protocols_of(system: Any) -> set[str]:
    return {system.protocol} if isinstance(system.protocol, str) else set(system.protocol)


def exists(system: Any, path: str) -> bool:
    """Whether there is such a file. Several stores' own `exists` take a 503 for a no."""
    if isinstance(system, LocalFileSystem):
        return bool(system.exists(path))
    try:
        retried(lambda: system.info(path))
    except Exception as error:
        if is_transient(error):
            raise
        return not is_missing(error) and bool(system.exists(path))
    return True


@contextmanager
def reading(name: str, address: str = "") -> Iterator[None]:
    """Turn any failure inside into an `ArrowtokError` that names the file at `address`."""
    try:
        yield
    except (ArrowtokError, MemoryError):
        raise
    except Exception as error:  # Each fsspec backend raises its own kinds.
        message = f"Cannot read {name}: {cause_of(error, address)}"
        raise ArrowtokError(message) from if_harmless(error, address)


def cause_of(error: BaseException, address: str) -> str:
    """What went wrong at an address, in one line that holds no credential."""
    if isinstance(error, FileNotFoundError) and status_of(error) and not is_missing(error):
        error = error.__cause__ or error
    cause = printable(redacted(str(error), address))
    return cause or type(error).__name__


def if_harmless(error: Exception, address: str) -> Exception | None:
    """`error` as the cause of another, unless its traceback could show a credential."""
    shown = "".join(traceback.format_exception(error))
    return error if public(address) == address and redacted(shown) == shown else None


def printable(message: str) -> str:
    """A library's message, which may quote the file, as one short line without control codes."""
    return "".join(each if each.isprintable() else "?" for each in " ".join(message[:500].split()))


def _forget_event_loop() -> None:
    """Reset after a fork. Older versions of fsspec would wait for ever on the parent's thread."""
    loops = sys.modules.get("fsspec.asyn")
    if loops is not None and not hasattr(loops, "reset_after_fork"):
        loops.reset_lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_event_loop)
