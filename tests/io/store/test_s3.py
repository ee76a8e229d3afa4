import re
import subprocess
import sys
from contextlib import suppress
from itertools import count

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.exceptions import ClientError
from fsspec.asyn import sync_wrapper
from s3fs.errors import translate_boto_error

from arrowtok import ArrowtokError, Pack, Tokenize, run
from arrowtok.jobs.inspection import Inspection
from tests.io.reading import texts_of
from tests.jobs.folders import contents, oracle_ids, reviews, tokenizer
from tests.servers import no_waits, s3_bucket, s3_endpoint
from tests.support import FIXTURES

__all__ = ["no_waits", "s3_bucket", "s3_endpoint"]

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


def stored(address):
    system, root = fsspec.url_to_fs(address)
    system.invalidate_cache()
    return {path.removeprefix(f"{root}/"): system.cat_file(path) for path in system.find(root)}


def without_locks(folder):
    return {name: data for name, data in contents(folder).items() if "/locks/" not in name}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"format": "parquet"}, {"format": "megatron", "shuffle": True}], ids=str
)
def test_a_bucket_gets_the_bytes_of_a_local_folder(data, tmp_path, s3_bucket, options):
    steps, out = [Tokenize(tokenizer()), Pack(64)], f"{s3_bucket}/some/out[1]"
    report = run(data, tmp_path / "local", steps, **options)
    run(data, out, steps, **options, shard=(1, 3))
    assert any(name.startswith("UNFINISHED") for name in stored(out))
    assert run(data, out, steps, **options, num_proc=2) == report
    assert stored(out) == without_locks(tmp_path / "local")
    assert Inspection(out).problems() == []


@pytest.mark.slow
def test_from_bucket_to_bucket_with_refusals_and_overwrite(data, s3_bucket):
    system, _ = fsspec.url_to_fs(s3_bucket)
    inputs, out = f"{s3_bucket}/out-source/reviews.parquet", f"{s3_bucket}/out"
    system.put_file(str(data), inputs)
    with pytest.raises(ArrowtokError, match="holds something else"):
        run(inputs, s3_bucket, Tokenize(tokenizer()))
    run(inputs, out, Tokenize(tokenizer()), limit=150)
    system.pipe_file(f"{out}/README.md", b"mine")
    with pytest.raises(ArrowtokError, match="format was 'parquet'"):
        run(inputs, out, Tokenize(tokenizer()), limit=150, format="arrow")
    report = run(inputs, out, Tokenize(tokenizer()), limit=150, format="arrow", overwrite=True)
    assert {name for name in stored(out) if name[0] != "."} == {"README.md", *report.files}
    assert Inspection(out).head(2)["input_ids"].to_pylist() == oracle_ids()[:2]


def test_a_mistyped_bucket_is_not_created(data, s3_bucket):
    with pytest.raises(ArrowtokError, match=r"Cannot use the folder .*bucket does not exist"):
        run(data, f"{s3_bucket}x/out", Tokenize(tokenizer()))
    assert not fsspec.filesystem("s3").exists(f"{s3_bucket}x")


@pytest.mark.slow
def test_a_job_that_ends_at_any_write_resumes_to_the_same_bytes(
    data, tmp_path, s3_bucket, monkeypatch
):
    options = {"steps": [Tokenize(tokenizer(), append_eos=True), Pack(64)], "format": "megatron"}
    run(data, tmp_path / "local", **options, limit=150)
    s3, room = fsspec.get_filesystem_class("s3"), count()
    call = s3._call_s3

    async def dying(self, method, *more, **arguments):
        # From then on nothing reaches the store, not even a cleaning up.
        if not method.startswith(("get", "head", "list")) and next(room) <= 0:
            raise RuntimeError("killed")
        return await call(self, method, *more, **arguments)

    monkeypatch.setattr(s3, "_call_s3", dying)
    monkeypatch.setattr(s3, "call_s3", sync_wrapper(dying))
    for attempt in count():
        room = count(1 + attempt // 3, -1)
        with suppress(ArrowtokError):
            run(data, f"{s3_bucket}/out", **options, limit=150)
            break
        assert attempt < 100
    assert attempt > 8 and stored(f"{s3_bucket}/out") == without_locks(tmp_path / "local")


def test_a_presigned_url(data, tmp_path, s3_bucket):
    system, _ = fsspec.url_to_fs(s3_bucket)
    system.put_file(str(data), address := f"{s3_bucket}/reviews.parquet")
    run(system.url(address, expires=100), out := tmp_path / "out", [], shard=(0, 2))
    assert run(system.url(address, expires=200), out, []).rows == 500
    assert not re.search("Signature|testing", str(contents(out)))


def test_a_busy_bucket_is_tried_again(data, s3_bucket, monkeypatch, no_waits):
    system, _ = fsspec.url_to_fs(s3_bucket)
    system.put_file(str(data), f"{s3_bucket}/in/reviews.parquet")
    call, seen = type(system)._call_s3, set()

    async def busy(self, method, *more, **arguments):
        if (request := f"{method} {arguments}") not in seen:
            seen.add(request)
            response = {"Error": {"Code": "503"}, "ResponseMetadata": {"HTTPStatusCode": 503}}
            raise translate_boto_error(ClientError(response, method))
        return await call(self, method, *more, **arguments)

    monkeypatch.setattr(type(system), "_call_s3", busy)
    assert texts_of(f"{s3_bucket}/in") == reviews()["text"].to_pylist()


@pytest.mark.slow
def test_the_command_reads_and_writes_a_bucket(data, s3_bucket):
    fsspec.filesystem("s3").put_file(str(data), f"{s3_bucket}/in/reviews.parquet")
    command = [sys.executable, "-m", "arrowtok"]
    job = ["tokenize", f"{s3_bucket}/in/*.parquet", "--output", out := f"{s3_bucket}/out"]
    subprocess.run([*command, *job, "--tokenizer", FIXTURES / "bpe", "--num-proc", "2"], check=True)
    subprocess.run([*command, "inspect", out, "--check"], check=True)
    rows = pq.read_table(pa.BufferReader(stored(out)["part-00000.parquet"]))
    assert rows["input_ids"].to_pylist() == oracle_ids()
