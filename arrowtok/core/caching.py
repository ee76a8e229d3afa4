"""A `cached_property` that a fork cannot leave locked."""

import functools
import os
from threading import RLock
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

_locks: dict[object, RLock] = {}

if TYPE_CHECKING:  # Type checkers know the original as a kind of property.
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """A value that one thread computes on first use, while any others wait.

        The original waits on Python 3.11 too, but on a lock that a forked child cannot renew. A
        value that was being computed at the fork is computed again in the child.
        """

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            with _locks.setdefault(self, RLock()):
                if self.attrname not in (known := vars(instance)):
                    known[self.attrname] = self.func(instance)
                return known[self.attrname]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)
