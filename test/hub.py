"""As much of the Hugging Face Hub as an upload and a download need, on loopback."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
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
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                hub.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
        self.answer({"commitUrl": f"{hub.url}/a/b/commit/{COMMIT}", "commitOid": COMMIT})

    def do_GET(self):
        path, files = unquote(self.path.partition("?")[0]), self.server.files
        if file := re.search("/resolve/[^/]+/(.+)", path):
            return self.answer(files[file[1]]) if file[1] in files else self.answer({}, 404)
        if "/tree/" in path:
            listed = [
                {
                    "type": "file",
                    "path": name,
                    "size": len(body),
                    "oid": hashlib.sha1(body).hexdigest(),
                }
                for name, body in files.items()
            ]
            return self.answer(listed)
        self.answer({"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]})

    do_HEAD = do_GET


@contextmanager
def serve(token):
    """Yield a server with one repository: its `url`, how it was `created`, and its `files`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.url, hub.token, hub.files = f"http://127.0.0.1:{hub.server_port}", token, {}
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()
