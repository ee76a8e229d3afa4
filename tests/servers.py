"""Stores on loopback. A test module imports the fixtures that it uses."""

import hashlib
import json
import os
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import fsspec
import pytest
from huggingface_hub import HfFileSystem, constants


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
def hub_dataset(tmp_path, monkeypatch):
    """A folder that `hf://datasets/someone/data` serves."""
    folder = tmp_path / "hub"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), _DatasetHub)
    server.folder = folder
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setitem(fsspec.config.conf, "hf", {"endpoint": endpoint, "token": False})
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)  # This Hub is on loopback.
    HfFileSystem.clear_instance_cache()
    yield folder
    HfFileSystem.clear_instance_cache()
    server.shutdown()
    server.server_close()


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
