"""The sites of the soak test, each on a loopback address of its own. They note when they are asked."""

import contextlib
import gzip
import itertools
import random
import socketserver
import threading
import time
from collections.abc import Callable, Iterable, Iterator

# Gives the parts of the reply to a path, which was asked for with this `If-None-Match`.
Script = Callable[[str, str], Iterable[bytes]]

FIRST_PAGES = 40
NEW_PAGE_SECONDS = 120
EDIT_SECONDS = 90
BOMB = gzip.compress(bytes(200_000_000), 9)


def reply(status: int, body: bytes = b"", headers: str = "") -> bytes:
    head = f"HTTP/1.1 {status} -\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n{headers}\r\n"
    return head.encode() + body


def prose(seed: str) -> str:
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("aeioutnsrhldcm", k=rng.randint(3, 9))) for _ in range(120))


def page(seed: str, links: Iterable[str]) -> bytes:
    anchors = "".join(f"<li><a href={link}>{link}</a>" for link in links)
    return f"<title>{seed}</title><main><p>{prose(seed)}</p><ul>{anchors}</ul></main>".encode()


class Host(socketserver.ThreadingTCPServer):
    daemon_threads = True
    numbers = itertools.count(1)

    def __init__(self, name: str, script: Script, crawl_delay: int = 0) -> None:
        super().__init__((f"127.5.0.{next(self.numbers)}", 80), Connection)
        self.name, self.script, self.crawl_delay = name, script, crawl_delay
        self.origin = f"http://{self.server_address[0]!s}"
        # The times of the requests, and their paths.
        self.asked: list[tuple[float, str]] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, path: str, validator: str) -> Iterable[bytes]:
        self.asked.append((time.monotonic(), path))
        if path == "/robots.txt":
            return [reply(200, f"User-agent: *\nCrawl-delay: {self.crawl_delay}\n".encode())]
        if path in ("/sitemap.xml", "/.well-known/tdmrep.json"):
            return [reply(404)]
        return self.script(path, validator)


class Connection(socketserver.StreamRequestHandler):
    server: Host

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            while lines := list(itertools.takewhile(bytes.strip, self.rfile)):
                headers = dict(line.decode().strip().lower().split(": ", 1) for line in lines[1:])
                for part in self.server.answer(lines[0].split()[1].decode(), headers.get("if-none-match", "")):
                    if not part:
                        return
                    self.wfile.write(part)


class OrdinarySite:
    """A tree of pages that grows. Every fourth page is edited now and then, and every other has a validator."""

    def __init__(self, name: str, first_pages: int = FIRST_PAGES, crawl_delay: int = 0) -> None:
        self.first_pages, self.began = first_pages, time.monotonic()
        self.host = Host(name, self.answer, crawl_delay)

    def pages_at(self, moment: float) -> int:
        return self.first_pages + int(max(0, moment - self.began) // NEW_PAGE_SECONDS)

    def version_at(self, number: int, moment: float) -> int:
        return int(max(0, moment - self.began) // EDIT_SECONDS) if number % 4 == 0 else 0

    def title(self, number: int, version: int) -> str:
        return f"{self.host.name} page {number} version {version}"

    def answer(self, path: str, validator: str) -> Iterator[bytes]:
        now, number = time.monotonic(), int(path[1:] or 0)
        children = range(5 * number + 1, min(5 * number + 6, self.pages_at(now)))
        version = self.version_at(number, now)
        tag = f'"{version}-{len(children)}"'
        if tag == validator:
            yield reply(304)
        else:
            body = page(self.title(number, version), (f"/{child}" for child in children))
            yield reply(200, body, f"ETag: {tag}\r\n" if number % 2 == 0 else "")


def with_home(name: str, script: Callable[[str], Iterable[bytes]]) -> Host:
    home = [reply(200, page(name, (f"/{number}" for number in range(1, 6))))]
    return Host(name, lambda path, _: home if path == "/" else script(path))


def drip(_path: str) -> Iterator[bytes]:
    yield b"HTTP/1.1 200 -\r\nContent-Length: 100000\r\n\r\n"
    while True:
        time.sleep(0.2)
        yield b"x"


def flood(_path: str) -> Iterator[bytes]:
    yield b"HTTP/1.1 200 -\r\nContent-Type: text/html\r\nConnection: close\r\n\r\n"
    while True:
        yield b"<div><a href=/1>" * 4096


def hostile_hosts() -> list[Host]:
    scripts: dict[str, Callable[[str], Iterable[bytes]]] = {
        "calendar": lambda path: [reply(200, page("no events", [f"/{int(path[1:]) + 5}"]) + path.encode())],
        "maze": lambda path: [reply(200, page("maze", [f"{path}/a", f"{path}/b"]))],
        "redirects": lambda path: [reply(302, headers=f"Location: /{int(path[1:]) + 5}\r\n")],
        "bomb": lambda _: [reply(200, BOMB, "Content-Encoding: gzip\r\n")],
        "flood": flood,
        "drip": drip,
        "hangs up": lambda _: [b""],
        "cut short": lambda path: [reply(200, page(path, []))[:300], b""],
        "noise": lambda _: [random.randbytes(2000), b""],
        "overloaded": lambda _: [reply(503, headers="Retry-After: 3\r\n")],
    }
    return [with_home(name, script) for name, script in scripts.items()]
