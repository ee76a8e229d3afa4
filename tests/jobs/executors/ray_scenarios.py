"""What test_ray.py runs in its namespace, from an empty folder."""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import ray
from ray.cluster_utils import Cluster

from arrowtok import ArrowtokError, Pack, Tokenize, run
from arrowtok.io import units
from tests.jobs.folders import column, contents, oracle_ids, reviews, save, tokenizer, wait_until
from tests.support import FIXTURES

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def two_nodes(data):
    cluster = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    os.environ["DOOMED"] = str(stalled := Path("stalled").resolve())
    doomed = cluster.add_node(num_cpus=1)
    del os.environ["DOOMED"]

    def kill_midway():
        wait_until(lambda: stalled.exists() and any(Path("out").rglob("write-*.json")), 500)
        cluster.remove_node(doomed, allow_graceful=False)

    def fragile(batch):
        if os.environ.get("DOOMED"):
            stalled.touch()
            time.sleep(3600)
        # The head waits for that, so the other node surely has a task when it is killed.
        while os.getpid() != driver and not stalled.exists():
            time.sleep(0.05)
        return batch

    driver = os.getpid()
    steps = [fragile, Tokenize(tokenizer(), append_eos=True), Pack(128)]
    options = {"shuffle": True, "validation_share": 0.2}
    report = run(data, "local", steps, **options)
    threading.Thread(target=kill_midway, daemon=True).start()
    assert run(data, "out", steps, **options, engine="ray", address=cluster.address) == report
    assert contents("out") == contents("local")
    assert not ray.is_initialized()

    ray.init(cluster.address)
    wait_until(lambda: sorted(node["Alive"] for node in ray.nodes()) == [False, True])
    broken = save({"text": ["a", None]}, Path("broken.parquet"))
    with pytest.raises(ArrowtokError, match=r"^\S*broken\.parquet.*row 1"):
        run(broken, "broken", Tokenize(tokenizer()), engine="ray")
    assert ray.is_initialized()  # The caller's own connection is left open.

    rows = ray.data.from_arrow(reviews()).map_batches(Tokenize(tokenizer()), batch_format="pyarrow")
    by_id = sorted(rows.take_all(), key=lambda row: row["id"])
    assert [list(row["input_ids"]) for row in by_id] == oracle_ids()
    # Ray Data's default format is a dict of NumPy arrays.
    padded = Tokenize(tokenizer(), padding="max_length", max_length=3, truncation=True)
    rows = ray.data.from_arrow(reviews()).map_batches(padded)
    by_id = sorted(rows.take_all(), key=lambda row: row["id"])
    assert [list(row["input_ids"]) for row in by_id] == [ids[:3] for ids in oracle_ids()]
    ray.shutdown()  # A driver whose own node goes first exits with an error.
    cluster.shutdown()


def local_instance(data):
    step, seen = Tokenize(tokenizer(), padding="longest"), []
    run(data, "local", step, format="arrow")
    run(data, "out", step, format="arrow", engine="ray", num_proc=1, progress=seen.append)
    assert contents("out") == contents("local")
    last = [each for each in seen if each.phase == "write"][-1]
    assert last.done == last.total > 0
    assert not ray.is_initialized()


def deduplicating(data):
    again = save(reviews()[100:400], Path("again.parquet"))
    steps = [Tokenize(tokenizer(), append_eos=True), Pack(128, document_columns=["id"])]
    options = {"deduplicate": "id", "shuffle": "documents", "append": True}
    options |= {"validation_share": 0.2, "validation_key": "id"}
    ray.init(num_cpus=2, include_dashboard=False)
    for inputs in ([again], [data, again]):
        report = run(inputs, "local", steps, **options)
        assert run(inputs, "out", steps, **options, engine="ray") == report
    assert contents("out") == contents("local") and report.duplicate_rows == 300
    ray.shutdown()


def command(data):
    job = [sys.executable, "-m", "arrowtok", "tokenize", data, "--tokenizer", FIXTURES / "bpe"]
    subprocess.run([*job, "--output", "local"], check=True)
    subprocess.run([*job, "--output", "out", "--engine", "ray", "--num-proc", "1"], check=True)
    assert contents("out") == contents("local") and column("out") == oracle_ids()


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    units.SMALLEST_UNIT_BYTES = 14_000
    globals()[sys.argv[1]](save(reviews(), Path("reviews.parquet"), 100))
    print(sys.argv[1], "holds", flush=True)
