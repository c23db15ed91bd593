"""Servers on loopback, and the programs that the test runs."""

import contextlib
import http.server
import mimetypes
import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

CHECKOUT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CRAWLHOST", CHECKOUT / "target/release/crawlhost")).resolve()
# What npm has fetched and built is kept here between runs.
CACHE = CHECKOUT / "target/replay"

# A type and a body.
Reply = tuple[str, bytes]
# Takes a request's target and body. `None` means 404.
Route = Callable[[str, bytes], Reply | None]


def call(*command: str | Path, folder: Path | None = None, statuses: tuple[int, ...] = (0,)) -> str:
    """Runs a program to its end, and returns its output."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in statuses:
        raise RuntimeError(f"{command} ended with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def file_in(root: Path, target: str) -> Reply | None:
    path = root / unquote(urlsplit(target).path).lstrip("/")
    if path.is_dir():
        path /= "index.html"
    if not path.is_file() or ".." in path.parts:
        return None
    return mimetypes.guess_type(path)[0] or "application/octet-stream", path.read_bytes()


@contextlib.contextmanager
def serve(route: Route) -> Iterator[str]:
    """Gives the origin of a server, which is gone when the block ends."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            reply = route(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            mime, body = reply or ("text/plain", b"Not found")
            # ReplayWeb.page reads a package in parts.
            span = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")) if reply else None
            self.send_response(206 if span else 200 if reply else 404)
            if span:
                start, end = int(span[1]), min(int(span[2] or len(body)) + 1, len(body))
                self.send_header("Content-Range", f"bytes {start}-{end - 1}/{len(body)}")
                body = body[start:end]
            self.send_header("Content-Type", mime)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Accept-Ranges", "bytes")
            self.end_headers()
            if self.command != "HEAD":
                with contextlib.suppress(ConnectionError):
                    self.wfile.write(body)

        do_HEAD = do_POST = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
