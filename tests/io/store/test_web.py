"""URLs: their queries and credentials, and servers that fail."""

import json
import traceback
import zipfile
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok import ArrowtokError, run
from arrowtok.io.store import retries
from arrowtok.io.store.addresses import public
from tests.io.reading import refusal_of, shrink, source_of, texts_of
from tests.jobs.folders import contents, reviews, save, use_small_units
from tests.servers import no_waits, web  # noqa: F401

# ruff: noqa: F811 (fixtures)
pytestmark = pytest.mark.usefixtures("no_waits")

TEXTS = [f"row {number}" for number in range(40)]
SECRET = "hunter2/is%2Bsecret"


@pytest.fixture
def files(web, monkeypatch):
    shrink(monkeypatch, unit=150)
    pq.write_table(pa.table({"text": TEXTS}), web.folder / "a.parquet", row_group_size=10)
    (web.folder / "a.txt").write_text("\n".join(TEXTS))
    with pa.CompressedOutputStream(web.folder / "a.txt.gz", "gzip") as stream:
        stream.write("\n".join(TEXTS).encode())
    with zipfile.ZipFile(web.folder / "a.zip", "w") as archive:
        archive.writestr("a.txt", "\n".join(TEXTS))
    return web


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://me:pw@host/a.txt?sig=a/b#c", "https://host/a.txt"),
        ("sftp://me:p@w@host:22/a?.txt", "sftp://host:22/a?.txt"),
        ("zip://*.txt::https://me:pw@host/a.zip?s=1", "zip://*.txt::https://host/a.zip"),
        ("az://container/out?sig=abc&se=1", "az://container/out"),
        ("abfs://container@account/a", "abfs://container@account/a"),
        ("hf://datasets/me/data@main/a", "hf://datasets/me/data@main/a"),
        ("/data/what?a=b.txt", "/data/what?a=b.txt"),
    ],
)
def test_what_is_shown_of_an_address(address, shown):
    assert public(address) == shown


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("name", ["a.parquet", "a.txt", "a.txt.gz"])
def test_a_query_is_no_part_of_the_name(files, name, has_ranges):
    files.has_ranges = has_ranges
    assert texts_of(address := f"{files.url}/{name}?download=true&to=a/b.csv") == TEXTS
    assert source_of(address).names == [name]
    assert refusal_of(f"{files.url}/b.txt?a=*") == f"There is no file or folder {files.url}/b.txt."


def test_a_query_is_sent_as_it_is_spelled(files):
    files.fault = lambda request: None if request.path.endswith("?s=a%2Fb%3B%7E") else 403
    assert texts_of(f"{files.url}/a.txt?s=a%2Fb%3B%7E") == TEXTS


def test_queries_tell_files_apart_but_signatures_do_not(web, tmp_path):
    for name in "123":
        (web.folder / name).write_text(f"file {name}")
    one, two, three = (f"{web.url}/get.txt?id={name}" for name in "123")
    assert texts_of([one, two]) == ["file 1", "file 2"]
    assert "twice" in refusal_of([f"{one}&X-Amz-Signature=a", f"{one}&X-Amz-Signature=b"])
    run([one, two], out := tmp_path / "out", [])
    with pytest.raises(ArrowtokError, match=r"the input get\.txt \(2\) changed"):
        run([one, three], out, [])


def test_a_fresh_signature_resumes_and_none_is_stored(web, tmp_path, monkeypatch):
    use_small_units(monkeypatch)
    save(reviews(), web.folder / "a.parquet", 100)
    url = web.url.replace("://", "://me:hunter2@") + "/a.parquet?sig="
    run(url + SECRET, out := tmp_path / "out", [], shard=(0, 2))
    next(iter(stream := arrowtok.stream(url + SECRET, [], batch_size=7)))
    assert "hunter2" not in str(contents(out)) + str(stream.state_dict())
    web.fault = lambda request: None if request.path.endswith("=fresh") else 403
    assert run(url + "fresh", out, []).rows == 500
    resumed = arrowtok.stream(url + "fresh", [], batch_size=7)
    resumed.load_state_dict(stream.state_dict())
    assert sum(map(len, resumed)) == 493


@pytest.mark.parametrize(
    ("query", "name", "now"),
    [("s=hunter2", "a.txt?s=hunter2", "s=fresh"), ("s=a/hunter2", "hunter2", "s=a/hunter2")],
)
def test_the_first_release_named_a_file_with_its_query(files, tmp_path, query, name, now):
    run(f"{files.url}/a.txt?{query}", out := tmp_path / "out", [], shard=(0, 2))
    manifest = json.loads((path := out / ".arrowtok/manifest.json").read_text())
    manifest["inputs"][0]["name"] = name
    del manifest["units"]["fragments"]
    path.write_text(json.dumps(manifest))
    assert run(f"{files.url}/a.txt?{now}", out, []).rows == len(TEXTS)
    assert "hunter2" not in str(contents(out))


@pytest.mark.parametrize("fault", [403, 404, 503, "reset", "cut"])
@pytest.mark.parametrize("form", ["{}/a.parquet?s={}", "zip://a.txt::{}/a.zip?s={}"])
def test_no_failure_shows_a_credential(files, tmp_path, form, fault):
    address = form.format(files.url.replace("://", "://me:hunter2@"), SECRET)
    for good in range(4):
        requests = count()
        files.fault = lambda _: fault if next(requests) >= good else None  # noqa: B023
        try:
            texts_of(address)
        except ArrowtokError as error:
            assert "hunter2" not in "".join(traceback.format_exception(error))
            assert "127.0.0.1" in str(error) or "a.txt" in str(error)
        else:
            assert good  # An archive may have been fetched whole by then.


def test_an_output_address_shows_no_credential(files):
    for output in (files.url.replace("://", "://me:hunter2@"), f"{files.url}/out?s={SECRET}"):
        with pytest.raises(ArrowtokError, match=r"folder http://127\.0\.0\.1") as caught:
            run(files.folder / "a.txt", output, [])
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("fault", [503, 429, 500, "reset", "cut"])
@pytest.mark.parametrize("name", ["a.parquet", "a.txt", "a.txt.gz"])
@pytest.mark.filterwarnings("error:code property:DeprecationWarning")
def test_every_request_may_fail_twice(files, name, fault):
    requests = count(1)
    files.fault = lambda _: fault if next(requests) % 3 else None
    assert texts_of(f"{files.url}/{name}") == TEXTS


@pytest.mark.parametrize(("status", "requests"), [(403, 1), (404, 1), (503, retries.ATTEMPTS)])
def test_only_what_may_pass_is_tried_again(files, status, requests):
    source = source_of(address := f"{files.url}/a.txt.gz")
    files.fault, files.sent = lambda _: status, []
    message = refusal_of(address)
    assert len(files.sent) == requests
    assert ("There is no file" if status == 404 else f": {status}, message") in message
    with pytest.raises(ArrowtokError, match=r"Cannot read http.*a\.txt\.gz"):
        list(source.read(source.units[0]))
    assert len(files.sent) == 2 * requests


def test_a_busy_server_does_not_hide_that_a_job_is_unfinished(files):
    (files.folder / "UNFINISHED.parquet").write_text("not yet")
    requests = count(1)
    files.fault = lambda _: 503 if next(requests) % 2 else None
    assert "has not finished" in refusal_of(f"{files.url}/a.parquet")
