"""A web server on loopback, as a mirror or as a publisher."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


def sha256(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def write_checksums(root):
    """As `find . -type f | xargs sha256sum` writes them."""
    files = sorted(file for file in root.rglob("*") if file.is_file() and file.name != "SHA256SUMS")
    (root / "SHA256SUMS").write_text("".join(f"{sha256(file)}  ./{file.relative_to(root)}\n" for file in files))
    return root


@contextmanager
def served(root):
    """Gives the server, with its `url`, and the paths that it has been `asked` for."""

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=root)

        def log_request(self, *_):
            server.asked.append(self.path)

        def log_error(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
