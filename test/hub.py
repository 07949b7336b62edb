"""As much of the Hugging Face Hub as an upload and a download need, on loopback."""

import base64
import functools
import hashlib
import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import unquote

COMMIT = "1" * 40


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, content, status=200):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    def do_POST(self):
        body, hub = self.rfile.read(int(self.headers["Content-Length"])), self.server
        if self.path == "/api/validate-yaml":
            return self.answer({})
        if self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.answer({"error": "Invalid token"}, 401)
        if self.path == "/api/repos/create":
            hub.created = json.loads(body)
            return self.answer(
                {"url": f"{hub.url}/{hub.created['organization']}/{hub.created['name']}"}
            )
        if "/preupload/" in self.path:
            modes = {"uploadMode": "regular", "shouldIgnore": False}
            return self.answer({"files": [file | modes for file in json.loads(body)["files"]]})
        header, *changes = map(json.loads, body.splitlines())
        for change in changes:
            name = change["value"]["path"]
            if change["key"] == "deletedFile":
                del hub.files[name]
            else:
                hub.files[name] = base64.b64decode(change["value"]["content"])
                hub.titles[name] = header["value"]["summary"]
        self.answer({"commitUrl": f"{hub.url}/a/b/commit/{COMMIT}", "commitOid": COMMIT})

    def describe(self, name):
        body, title = self.server.files[name], self.server.titles.get(name, f"Upload {name}")
        entry = {"type": "file", "path": name, "size": len(body)}
        entry["oid"] = hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
        if name.endswith((".pth", ".safetensors")):
            digest = hashlib.sha256(body).hexdigest()
            entry["lfs"] = {"oid": digest, "size": len(body), "pointerSize": 130}
        if "expand=true" in self.path.lower():
            entry["lastCommit"] = {"id": COMMIT, "title": title, "date": "2026-01-01T00:00:00.000Z"}
        return entry

    def do_GET(self):
        path, files = unquote(self.path.partition("?")[0]), self.server.files
        if file := re.search("/resolve/[^/]+/(.+)", path):
            return self.answer(files[file[1]]) if file[1] in files else self.answer({}, 404)
        if "/tree/" in path:
            return self.answer([self.describe(name) for name in files])
        self.answer({"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]})

    do_HEAD = do_GET


@contextmanager
def serve(token):
    """Yield a server with one repository: its `url`, how it was `created`, and its `files`.

    `titles` has the title of each file's last commit.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.url, hub.token, hub.files = f"http://127.0.0.1:{hub.server_port}", token, {}
        hub.titles = {}
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()


@contextmanager
def holding(files, cache):
    """Send this process's downloads of single files to a repository of `files`, by any name."""
    import huggingface_hub

    with serve(None) as hub:
        hub.files = files
        download = functools.partial(huggingface_hub.hf_hub_download, endpoint=hub.url, token=False)
        with (
            mock.patch.dict(os.environ, NO_PROXY="127.0.0.1"),
            mock.patch.object(huggingface_hub.constants, "HF_HUB_CACHE", str(cache)),
            mock.patch.object(huggingface_hub, "hf_hub_download", download),
        ):
            yield hub
