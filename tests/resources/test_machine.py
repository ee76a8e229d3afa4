"""Default threads and workers, on made-up machines."""

import math
import os
from functools import partial

import pytest

from arrowtok import configure, resources
from arrowtok.resources import cgroups, machine

GIB = 1 << 30
V2 = "30 22 0:26 {top} {at}/cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = (
    "31 22 0:27 {top} {at}/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "32 22 0:28 {top} {at}/memory rw - cgroup cgroup rw,memory\n"
    "33 22 0:29 {top} {at}/cpuset rw - cgroup cgroup rw,cpuset\n"
)
NO_V1_LIMIT = 9223372036854771712


def tree(tmp_path, mounts, membership, files, top="/"):
    """A stand-in for /proc/self, whose groups have these files."""
    (folder := tmp_path / "sys fs").mkdir()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{content}\n")
    mounted = mounts.format(top=top, at=str(folder).replace(" ", r"\040"))
    (tmp_path / "mountinfo").write_text("22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + mounted)
    (tmp_path / "cgroup").write_text(membership + "\n")
    return tmp_path


def test_version_2_takes_the_tightest_of_the_nested_groups(tmp_path):
    files = {
        "cg/pod/cpu.max": "125000 50000",
        "cg/pod/memory.max": 8 * GIB,
        "cg/pod/box/cpu.max": "400000 100000",
        "cg/pod/box/memory.high": 3 * GIB,
        "cg/pod/box/own/cpu.max": "max 100000",
        "cg/pod/box/own/memory.max": "max",
        "cg/pod/neighbour/cpu.max": "1000 100000",
    }
    assert cgroups.limits(tree(tmp_path, V2, "0::/pod/box/own", files)) == (2.5, 3 * GIB)


def test_version_1_has_a_hierarchy_for_each_controller(tmp_path):
    files = {
        "cpu,cpuacct/a/cpu.cfs_quota_us": 300000,
        "cpu,cpuacct/a/cpu.cfs_period_us": 100000,
        "cpu,cpuacct/a/b/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/a/b/cpu.cfs_period_us": 100000,
        "cpu,cpuacct/set/cpu.cfs_quota_us": 1000,
        "cpu,cpuacct/set/cpu.cfs_period_us": 100000,
        "memory/a/memory.limit_in_bytes": 1,
        "memory/m/memory.limit_in_bytes": 2 * GIB,
        "memory/m/n/memory.limit_in_bytes": NO_V1_LIMIT,
    }
    membership = "5:cpuset:/set\n4:memory:/m/n\n3:cpu,cpuacct:/a/b\n1:name=systemd:/\n0::/"
    assert cgroups.limits(tree(tmp_path, V1 + V2, membership, files)) == (3, 2 * GIB)


def test_a_container_sees_only_its_own_group(tmp_path):
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": 50000,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": NO_V1_LIMIT,
        "memory/memory.stat": f"cache 7\nhierarchical_memory_limit {GIB}\ntotal_rss 9",
    }
    membership = "4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f"
    assert cgroups.limits(tree(tmp_path, V1, membership, files, "/docker/1f")) == (0.5, GIB)


@pytest.mark.parametrize(
    ("group", "top", "cpu"),
    [("/../other", "/", "1 1"), ("/other", "/box", "1 1"), ("/", "/", "1"), ("/", "/", "1 0")],
)
def test_the_limits_of_others_and_odd_files_do_not_count(tmp_path, group, top, cpu):
    process = tree(tmp_path, V2, f"0::{group}", {"cg/cpu.max": cpu}, top)
    assert cgroups.limits(process) == cgroups.limits(tmp_path / "none") == (math.inf, math.inf)


@pytest.mark.parametrize(
    ("own_cores", "files", "variables", "threads", "workers"),
    [
        (64, {}, {}, 64, 64),
        (64, {"cpu.max": "250000 100000"}, {}, 3, 3),
        (64, {"memory.max": 2 * GIB}, {}, 16, 2),
        (64, {"memory.max": 1 << 20, "cpu.max": "1000 100000"}, {}, 1, 1),
        (64, {}, {"OMP_NUM_THREADS": "4,2"}, 4, 4),
        (2, {}, {"OMP_NUM_THREADS": "100"}, 2, 2),
        (64, {}, {"OMP_NUM_THREADS": "", "LOCAL_WORLD_SIZE": "0", "MPI_LOCALNRANKS": "x"}, 64, 64),
        (64, {}, {"LOCAL_WORLD_SIZE": "8", "SLURM_STEP_TASKS_PER_NODE": "1(x4)"}, 8, 8),
        (64, {}, {"SLURM_STEP_TASKS_PER_NODE": "4(x2),3"}, 16, 16),
        (64, {}, {"LOCAL_WORLD_SIZE": "100"}, 1, 1),
        (8, {}, {"OMPI_COMM_WORLD_LOCAL_SIZE": "8"}, 8, 8),  # Each is pinned to its own eight.
        (64, {"cpu.max": "1600000 100000", "memory.max": 6 * GIB}, {"LOCAL_WORLD_SIZE": "4"}, 4, 2),
    ],
)
def test_defaults(tmp_path, monkeypatch, own_cores, files, variables, threads, workers):
    process = tree(tmp_path, V2, "0::/", {f"cg/{name}": files[name] for name in files})
    monkeypatch.setattr(cgroups, "limits", partial(cgroups.limits, process))
    monkeypatch.setattr(machine, "_share_of", machine._share_of.__wrapped__)
    monkeypatch.setattr(os, "environ", variables)
    affinity = {0: range(own_cores), os.getppid(): range(64)}
    monkeypatch.setattr(os, "sched_getaffinity", affinity.get, raising=False)
    assert (resources.thread_count(), resources.core_count()) == (threads, workers)
    configure(num_threads=99)
    assert resources.thread_count() == 99
