"""Stores on loopback. A test module imports the fixtures that it uses."""

import hashlib
import json
import os
import re
import socket
import struct
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import fsspec
import pytest
from fsspec.asyn import sync_wrapper
from huggingface_hub import HfFileSystem, constants

from arrowtok.io.store import fetchers


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3_bucket(s3_endpoint, monkeypatch):
    """The address of an empty bucket, which child processes can reach too."""
    environment = {
        "AWS_ENDPOINT_URL": s3_endpoint,
        "AWS_ENDPOINT_URL_S3": s3_endpoint,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_SESSION_TOKEN": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    s3 = fsspec.get_filesystem_class("s3")
    s3.clear_instance_cache()
    bucket = f"test-{uuid.uuid4().hex}"
    s3().mkdir(bucket)
    yield f"s3://{bucket}"
    s3.clear_instance_cache()


@pytest.fixture
def s3_traffic(s3_bucket, monkeypatch):
    """What this process asks of S3: each call's name, arguments and bytes of content fetched."""
    s3, calls = fsspec.get_filesystem_class("s3"), []
    call = s3._call_s3

    async def counted(self, method, *more, **arguments):
        calls.append(entry := [method, arguments, 0])
        response = await call(self, method, *more, **arguments)
        entry[2] = response["ContentLength"] if method == "get_object" else 0
        return response

    monkeypatch.setattr(s3, "_call_s3", counted)
    monkeypatch.setattr(s3, "call_s3", sync_wrapper(counted))
    return calls


@pytest.fixture
def no_waits(monkeypatch):
    monkeypatch.setattr("arrowtok.io.store.retries.FIRST_WAIT_SECONDS", 0)


@pytest.fixture
def web(tmp_path):
    """A server of the files in its `folder`, at its `url`. See `_Web`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Web)
    server.folder, server.url = tmp_path / "web", f"http://127.0.0.1:{server.server_port}"
    server.folder.mkdir()
    server.sent, server.fault, server.stamp, server.has_ranges = [], lambda _: None, "ETag", True
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def hub_dataset(tmp_path, monkeypatch):
    """A folder that `hf://datasets/someone/data` serves."""
    folder = tmp_path / "hub"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), _DatasetHub)
    server.folder = folder
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setitem(fsspec.config.conf, "hf", {"endpoint": endpoint, "token": False})
    monkeypatch.setattr(fetchers, "HUB_LISTINGS", fetchers.Allowance(10_000, 1))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)  # This Hub is on loopback.
    HfFileSystem.clear_instance_cache()
    yield folder
    HfFileSystem.clear_instance_cache()
    server.shutdown()
    server.server_close()


class _Web(BaseHTTPRequestHandler):
    """Refuses HEAD, as a presigned URL does. The parameter `id`, if given, names the file.

    The server's `sent` lists the size of each body. Its `fault` is asked about each request, and
    may answer with a status, "reset" or "cut".
    """

    def do_HEAD(self):
        self.send_error(403)

    def do_GET(self):
        address, fault = urlsplit(self.path), self.server.fault(self)
        file = self.server.folder / parse_qs(address.query).get("id", [address.path[1:]])[0]
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return self.connection.close()
        if isinstance(fault, int) or not file.is_file():
            self.server.sent.append(0)
            return self.send_error(fault if isinstance(fault, int) else 404)
        size = file.stat().st_size
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, stop = 0, size
        if asked and self.server.has_ranges:
            start, stop = int(asked[1]), min(int(asked[2]) + 1, size)
            self.send_response(206 if size else 416)
            self.send_header(
                "Content-Range", f"bytes {f'{start}-{stop - 1}' if size else '*'}/{size}"
            )
        else:
            self.send_response(200)
        self.send_header(self.server.stamp, f'"{file.stat().st_mtime_ns}"')
        self.send_header("Content-Length", str(stop - start))
        self.end_headers()
        with file.open("rb") as stored, suppress(ConnectionError):
            stored.seek(start)
            body = stored.read((stop - start) // (2 if fault == "cut" else 1))
            self.server.sent.append(len(body))
            self.wfile.write(body)
        return None

    def log_message(self, *args):
        pass


class _DatasetHub(BaseHTTPRequestHandler):
    """As much of the Hub's API as it takes to list and read one dataset."""

    def do_GET(self):
        address = urlsplit(self.path)
        path = unquote(address.path)
        if re.fullmatch(r"/api/datasets/someone/data(/revision/main)?", path):
            self._send(200, json.dumps({"id": "someone/data", "sha": "0" * 40}).encode())
        elif found := re.fullmatch(r"/api/datasets/someone/data/tree/main/?(.*)", path):
            recursive = parse_qs(address.query).get("recursive", [""])[0].lower() == "true"
            self._list(self.server.folder / found[1], recursive)
        elif found := re.fullmatch(r"/datasets/someone/data/resolve/main/(.*)", path):
            self._download(self.server.folder / found[1])
        else:
            self._send(404, b"", {"X-Error-Code": "RepoNotFound"})

    def log_message(self, *args):
        pass

    def _list(self, folder, recursive):
        if not folder.is_dir():
            return self._send(404, b"", {"X-Error-Code": "EntryNotFound"})
        entries = [
            {
                "type": "file" if path.is_file() else "directory",
                "path": path.relative_to(self.server.folder).as_posix(),
                "size": path.stat().st_size,
                "oid": hashlib.sha1(path.read_bytes() if path.is_file() else b"").hexdigest(),
            }
            for path in folder.glob("**/*" if recursive else "*")
        ]
        return self._send(200, json.dumps(entries).encode())

    def _download(self, file):
        data = file.read_bytes()
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return self._send(200, data)
        start, stop = int(asked[1]), min(int(asked[2] or len(data)) + 1, len(data))
        given = f"bytes {start}-{stop - 1}/{len(data)}"
        return self._send(206, data[start:stop], {"Content-Range": given})

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
