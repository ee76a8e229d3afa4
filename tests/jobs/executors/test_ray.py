"""Ray listens and calls out, so it runs only in a network namespace that has just loopback."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from arrowtok import ArrowtokError, run
from arrowtok.kernels.runtime.disk_cache import cache_folder
from tests.support import ROOT

# With its own process ids too, so that nothing Ray starts can outlast the test.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]

# Ray gives a node 30 s to start, whatever its settings say, and a busy machine may need more.
SLOW_START = re.compile("node timed out during startup|while waiting for node to startup")
STARTS = 4


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["two_nodes", "local_instance", "deduplicating", "command"])
@pytest.mark.heavy
def test_on_ray(scenario):
    if find_spec("ray") is None:
        pytest.skip("Ray is not installed")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("network namespaces are not available")
    for _ in range(STARTS):
        done = run_isolated(scenario)
        if not done.returncode or not SLOW_START.search(done.stderr):
            break
    assert done.returncode == 0, done.stderr[-5000:]
    assert f"{scenario} holds" in done.stdout


def run_isolated(scenario):
    # Not tmp_path, which is too long for the names of Ray's sockets.
    with tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks cloud metadata services where it is, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")} | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "ARROWTOK_CACHE_DIR": str(cache_folder()),
            "PYTHONPATH": os.pathsep.join(map(str, [ROOT, *sys.path])),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # The node's address is then loopback's.
            "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": str(200 << 20),
            # Patience for a busy machine.
            "RAY_raylet_start_wait_time_s": "240",
            "RAY_gcs_server_port_wait_time_s": "240",
            "RAY_gcs_rpc_server_connect_timeout_s": "240",
            "RAY_agent_register_timeout_ms": "240000",
            "RAY_worker_register_timeout_seconds": "240",
        }
        command = [*ISOLATED, sys.executable, "-m", "tests.jobs.executors.ray_scenarios", scenario]
        return subprocess.run(
            command, cwd=home, env=environment, capture_output=True, text=True, timeout=600
        )


def test_without_ray_the_extra_is_named(data, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "arrowtok.jobs.executors.ray", raising=False)
    with pytest.raises(ArrowtokError, match=r"arrowtok\[ray\]"):
        run(data, tmp_path / "out", [], engine="ray")
    assert not (tmp_path / "out").exists()
