"""A Hugging Face Hub on loopback, with as much of its protocol as downloads use."""

import json
import threading
from contextlib import contextmanager
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants, file_download


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.commits = {}  # (repository, branch or commit) -> (commit, files)
        self.downloads = []
        self.requests = 0
        self.token = None  # When set, the only one that may see anything.
        self.failure = None  # When set, the status and error code of every answer.
        self.gated = False  # Whether files are refused, though they are listed.

    def publish(self, repository, files, revision="main"):
        """`files` maps names to bytes, or is a folder. Returns the commit."""
        if not isinstance(files, dict):
            files = files_in(files)
        commit = sha1(repr(sorted(files.items())).encode()).hexdigest()
        self.commits[repository, revision] = self.commits[repository, commit] = commit, files
        return commit

    def stop(self):
        self.shutdown()
        self.server_close()


def files_in(folder, prefix=""):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests += 1
        path = urlsplit(self.path).path
        if path.startswith("/api/"):
            repository, _, revision = path.removeprefix("/api/models/").partition("/revision/")
            name = None
        else:
            repository, _, rest = path[1:].partition("/resolve/")
            revision, _, name = rest.partition("/")
        key = repository, unquote(revision) or "main"
        if hub.failure:
            self.refuse(*hub.failure)
        elif hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            self.refuse(401, "RepoNotFound")
        elif key not in hub.commits:
            known = any(repository == each for each, _ in hub.commits)
            self.refuse(404, "RevisionNotFound" if known else "RepoNotFound")
        elif name is None:
            commit, files = hub.commits[key]
            listing = [{"rfilename": name, "size": len(data)} for name, data in files.items()]
            self.answer(json.dumps({"id": repository, "sha": commit, "siblings": listing}).encode())
        elif hub.gated:
            self.refuse(403, "GatedRepo")
        else:
            self.send_file(*hub.commits[key], unquote(name))

    do_HEAD = do_GET

    def send_file(self, commit, files, name):
        if name not in files:
            self.refuse(404, "EntryNotFound")
            return
        if self.command == "GET":
            self.server.downloads.append(name)
        # Proxies that compress do this: the same tag is weak in one answer and strong in the next.
        weak = "W/" * (self.server.requests % 3 == 0)
        etag = f'{weak}"{sha1(files[name]).hexdigest()}"'
        self.answer(files[name], headers={"ETag": etag, "X-Repo-Commit": commit})

    def refuse(self, status, code):
        self.answer(b"{}", status, {"X-Error-Code": code})

    def answer(self, body, status=200, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def serving(monkeypatch, cache):
    """A running Hub, with huggingface_hub pointed at it and at an empty cache."""
    hub = Hub()
    threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{hub.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    # Older versions keep a copy of it here.
    monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    try:
        assert file_download.hf_hub_url("org/model", "file").startswith(endpoint)
        yield hub
    finally:
        hub.stop()
