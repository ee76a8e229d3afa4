"""The limits of this process's Linux control groups, as containers and schedulers set them.

The files are those of the kernel's cgroup-v2.rst, sched-bwc.rst and cgroup-v1/memory.rst.
"""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# A line of mountinfo: the group that is mounted, where, and the options that name its controllers.
_MOUNT = re.compile(r"^(?:\S+ ){3}(\S+) (\S+) .* - cgroup(2?) \S* (\S+)$", re.MULTILINE)
# A line of /proc/self/cgroup: the controllers, of which version 2 names none, and the group.
_MEMBERSHIP = re.compile(r"^\d+:([^:]*):(.*)$", re.MULTILINE)


class Limits(NamedTuple):
    """Each is infinite where no group sets it."""

    cores: float
    memory_bytes: float


def limits(process: Path = Path("/proc/self")) -> Limits:
    """The tightest limits of the process's groups and of those around them."""
    cores, memory = [math.inf], [math.inf]
    for group in _groups(process):
        bandwidth = _words(group / "cpu.max")
        bandwidth += _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        with suppress(ValueError):  # No limit is "max" in version 2, and -1 in version 1.
            quota, period = map(int, bandwidth)
            cores += [quota / period] if min(quota, period) > 0 else []
        sizes = _words(group / "memory.max") + _words(group / "memory.high")
        sizes += _words(group / "memory.limit_in_bytes")
        # This one also knows of the outer groups that a container cannot see.
        sizes += re.findall(r"hierarchical_memory_limit (\d+)", _text(group / "memory.stat"))
        memory += [int(size) for size in sizes if size.isdecimal()]
    return Limits(min(cores), min(memory))


def _groups(process: Path) -> Iterator[Path]:
    """The folders of the process's groups and of their ancestors, as far up as they are mounted."""
    memberships = _MEMBERSHIP.findall(_text(process / "cgroup"))
    for top, mounted_at, version_2, options in _MOUNT.findall(_text(process / "mountinfo")):
        wanted = {""} if version_2 else {"cpu", "memory"}.intersection(options.split(","))
        for controllers, group in memberships:
            if wanted.intersection(controllers.split(",")):
                with suppress(ValueError):  # This mount shows another part of the hierarchy.
                    below = PurePosixPath(group).relative_to(_unescaped(top))
                    if ".." not in below.parts:
                        folder = Path(_unescaped(mounted_at))
                        yield from (folder / each for each in (below, *below.parents))


def _unescaped(path: str) -> str:
    """A path of mountinfo, which writes a space as `\\040`."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _words(file: Path) -> list[str]:
    return _text(file).split()


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
