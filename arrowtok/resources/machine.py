"""This process's share of the machine, from which the default threads and workers follow."""

import math
import os
import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from arrowtok.resources import cgroups

# Where launchers say how many ranks they started on this machine: torchrun and accelerate,
# Open MPI, MPICH, MVAPICH, and Slurm's srun. The first that is set counts.
_RANKS = (
    "LOCAL_WORLD_SIZE",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
)
# The memory to allow for each. A worker's includes a part of what its parent takes.
_THREAD_BYTES = 128 << 20
_WORKER_BYTES = 768 << 20


class Share(NamedTuple):
    """How many threads, or else how many worker processes, this process has room for."""

    threads: int
    workers: int


def share() -> Share:
    if hasattr(os, "sched_getaffinity"):
        return _share_of(len(os.sched_getaffinity(0)))
    return _share_of(os.cpu_count() or 1)


@cache  # Every call of a tokenizer asks.
def _share_of(own_cores: int) -> Share:
    limits, ranks = cgroups.limits(), next(filter(None, map(_count_in, _RANKS)), 1)
    # A launcher may have pinned each rank to its part of the cores already.
    common_cores = math.ceil(min(max(own_cores, _launchers_cores()), limits.cores))
    cores = min(own_cores, common_cores // ranks, _count_in("OMP_NUM_THREADS") or own_cores)
    fitting = (limits.memory_bytes / ranks / size for size in (_THREAD_BYTES, _WORKER_BYTES))
    return Share(*(max(1, int(min(cores, count))) for count in fitting))


def _launchers_cores() -> int:
    with suppress(AttributeError, OSError):
        return len(os.sched_getaffinity(os.getppid()))
    return 0


def _count_in(variable: str) -> int:
    """The number that a variable starts with, or 0. Some hold lists: `4,2` or `8(x3),4`."""
    found = re.match(r"\s*(\d+)", os.environ.get(variable, ""))
    return int(found[1]) if found else 0
