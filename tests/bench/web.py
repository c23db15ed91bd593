"""Servers on loopback for the benchmarks."""

import asyncio
import contextlib
import os
import random
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

# Gives a page's body in parts, so that many replies can share one large part. None is a 404.
Route = Callable[[str], list[bytes] | None]


def prose(seed: str, size: int) -> bytes:
    """Paragraphs of about `size` bytes, in words that no other seed gives."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("aeioutnsrhldcm", k=rng.randint(3, 9))) for _ in range(200)]
    paragraphs = (" ".join(rng.choices(words, k=40)) for _ in range(1 + size // 300))
    return "".join(f"<p class=text>{paragraph}</p>\n" for paragraph in paragraphs).encode()


def anchors(paths: Iterable[str]) -> bytes:
    return "".join(f"<a href={path}>link</a>\n" for path in paths).encode()


class Web:
    """A scripted site on each of `hosts` addresses, served by a thread of this process."""

    def __init__(self, route: Route, hosts: int = 1, latency: float = 0, send_buffer: int | None = None) -> None:
        # Each host's, in the order of `urls`. A caller may replace them.
        self.routes, self.latency = [route] * hosts, latency
        self.asked: list[tuple[float, str]] = []
        self.waiting = self.most_waiting = 0
        listeners = [socket.create_server((f"127.4.{n // 250}.{n % 250 + 1}", 0), backlog=4096) for n in range(hosts)]
        if send_buffer:
            for listener in listeners:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, send_buffer)
                # With loopback's segments of 64 kB, a single one would overfill the buffer.
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1460)
        self.urls = ["http://{}:{}/".format(*listener.getsockname()) for listener in listeners]
        self.tasks: set[asyncio.Task[None]] = set()
        threading.Thread(target=asyncio.run, args=[self.serve(listeners)], daemon=True).start()

    async def serve(self, listeners: list[socket.socket]) -> None:
        await asyncio.gather(*(self.accept(host, listener) for host, listener in enumerate(listeners)))

    async def accept(self, host: int, listener: socket.socket) -> None:
        listener.setblocking(False)
        while True:
            client, _ = await asyncio.get_running_loop().sock_accept(listener)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            task = asyncio.create_task(self.answer(host, client))
            self.tasks.add(task)
            task.add_done_callback(self.tasks.discard)

    async def answer(self, host: int, client: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        with client, contextlib.suppress(ConnectionError):
            while request := await loop.sock_recv(client, 65536):
                path = request.split(b" ")[1].decode()
                self.asked.append((time.monotonic(), path))
                body = None if path in ("/robots.txt", "/sitemap.xml") else self.routes[host](path)
                if body and path != "/":
                    self.waiting += 1
                    self.most_waiting = max(self.most_waiting, self.waiting)
                    await asyncio.sleep(self.latency)
                    self.waiting -= 1
                status, length = 200 if body else 404, sum(map(len, body or []))
                head = f"HTTP/1.1 {status} -\r\nContent-Type: text/html\r\nContent-Length: {length}\r\n\r\n"
                # A head in a packet of its own would wake the crawler once more than real servers do.
                first, *rest = body or [b""]
                for part in [head.encode() + first, *rest]:
                    await loop.sock_sendall(client, part)


def rust_docs() -> Path:
    return Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip(), "share/doc/rust/html")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def run_nginx(scratch: Path, settings: str, access_log: bool) -> Iterator[int]:
    """Runs nginx with these settings in its `http` block, and gives its process id.

    With `access_log`, each request's status, host and path go to `scratch/access.log`.
    """
    temporary = "".join(f"{kind}_temp_path .; " for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    log = "access.log short" if access_log else "off"
    # As root, nginx gives its folders to `nobody`, who does not exist in a user namespace.
    user = "user root;" if os.geteuid() == 0 else ""
    (scratch / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; {user} events {{ worker_connections 16384; }}
        http {{
            {temporary} types {{ text/html html; }} log_not_found off; ssl_protocols TLSv1.3;
            log_format short '$status $host $request_uri'; access_log {log};
            {settings}
        }}""")
    with subprocess.Popen(["nginx", "-p", scratch, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while not (scratch / "nginx.pid").exists():
                if server.poll() is not None:
                    raise SystemExit("nginx did not start")
                time.sleep(0.01)
            yield server.pid
        finally:
            server.terminate()


@contextlib.contextmanager
def nginx(root: Path, scratch: Path, access_log: bool = False) -> Iterator[dict[str, str]]:
    """Serves a folder in three ways, and gives each one's origin. `scratch/cert.pem` is its certificate."""
    names = "-subj /CN=bench -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem {names}"
    subprocess.run(make.split(), cwd=scratch, check=True, capture_output=True)
    plain, tls, gzip = free_port(), free_port(), free_port()
    # The robots.txt of Rust's docs names a sitemap on the real web, which a benchmark must not ask for.
    no_robots = "location = /robots.txt { return 404; }"
    settings = f"""
        root "{root}"; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        server {{ listen 127.0.0.1:{plain}; {no_robots} }}
        server {{ listen 127.0.0.1:{tls} ssl; {no_robots} }}
        server {{ listen 127.0.0.1:{gzip} ssl http2; gzip on; gzip_comp_level 5; {no_robots} }}"""
    with run_nginx(scratch, settings, access_log):
        yield {
            "HTTP/1.1": f"http://127.0.0.1:{plain}",
            "HTTP/1.1, TLS": f"https://127.0.0.1:{tls}",
            "HTTP/2, TLS, gzip": f"https://127.0.0.1:{gzip}",
        }
