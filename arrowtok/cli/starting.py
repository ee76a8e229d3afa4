"""Starting a command quickly."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Keep the garbage collector away from the modules that are imported inside, for good.

    It would go through them many times as they load, once more at exit, and in each forked worker,
    which copies every page that it touches.
    """
    if "numba" in sys.modules or not gc.isenabled():  # The command runs inside another program.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
