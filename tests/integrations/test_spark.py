"""Spark listens on ports, so it runs only in a network namespace that has just loopback."""

import os
import shutil
import subprocess
import sys

import pyarrow as pa
import pytest

import arrowtok
from arrowtok.kernels.runtime.disk_cache import cache_folder
from tests.jobs.executors.test_ray import ISOLATED
from tests.support import ROOT


@pytest.mark.slow
@pytest.mark.heavy("pyspark")
def test_on_spark(tmp_path):
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("network namespaces are not available")
    environment = os.environ | {
        "ARROWTOK_CACHE_DIR": str(cache_folder()),
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT, *sys.path])),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_LOCAL_DIRS": str(tmp_path),
    }
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    command = [*ISOLATED, sys.executable, "-m", "tests.integrations.spark_scenarios"]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr[-5000:]
    assert "all scenarios hold" in done.stdout


def test_what_is_no_dataframe():
    with pytest.raises(arrowtok.ArrowtokError, match=r"arrowtok\[spark\].*Table"):
        arrowtok.map_dataframe(pa.table({"text": ["a"]}), [])
