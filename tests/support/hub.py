"""The part of the Hugging Face Hub's protocol that a download uses, on loopback."""

import hashlib
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

_ROUTE = re.compile(
    r"(?:/api/models|/api/datasets|/datasets)?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?"
)


def _hash(data):
    return hashlib.sha1(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        self.server.asked.append(path := unquote(urlsplit(self.path).path))
        repo, action, revision, file = route.groups() if (route := _ROUTE.fullmatch(path)) else [None] * 4
        if repo not in self.server.repositories:
            return self.answer(404, headers={"X-Error-Code": "RepoNotFound"})
        if (revision or "main") not in self.server.repositories[repo]:
            return self.answer(404, headers={"X-Error-Code": "RevisionNotFound"})
        commit, files = self.server.repositories[repo][revision or "main"]
        if action == "resolve" and repo in self.server.gated and file != "README.md":
            return self.answer(401, headers={"X-Error-Code": "GatedRepo"})
        if action == "tree" and (failure := next(self.server.listings, None)):
            return self.answer(*failure)
        if action == "tree":
            listed = [{"type": "file", "path": n, "size": len(data), "oid": _hash(data)} for n, data in files.items()]
            return self.answer(200, [one for one in listed if one["path"].startswith(file)])
        if action != "resolve":
            return self.answer(200, {"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in files]})
        if file not in files:
            return self.answer(404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        self.answer(200, files[file], {"X-Repo-Commit": commit, "ETag": f'"{_hash(files[file])}"'})

    do_HEAD = do_GET


class Hub(ThreadingHTTPServer):
    """`asked` has the path of each request. `listings` gives, for each listing, any answer to send in its place."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.repositories, self.asked = f"http://127.0.0.1:{self.server_port}", {}, []
        self.gated, self.listings = set(), iter(())

    def push(self, repo, folder, branch="main"):
        """Gives the commit."""
        files = {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
        commit = _hash(b"".join(files.values()))
        self.repositories.setdefault(repo, {}).update(dict.fromkeys((branch, commit), (commit, files)))
        return commit


@contextmanager
def running_hub():
    with Hub() as hub:
        Thread(target=hub.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
