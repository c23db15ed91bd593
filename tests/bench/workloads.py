"""The sites on which crawlers are compared. They expect the namespaces that `peers.py` sets up."""

import contextlib
import functools
import hashlib
import os
import shutil
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from crawl import PROJECT, Options
from family import cpu_seconds_of
from names import name_of, serve_names
from pages import Site
from web import Web, run_nginx, rust_docs

BUILD = PROJECT / "target/peers"
PYTHON = BUILD / "python/bin/python"
# The geometric mean is of these.
PLAIN_WORKLOADS = ["broad", "site", "docs", "polite"]
WORKLOADS = [*PLAIN_WORKLOADS, "web", "markdown"]
WEB_HOSTS, WEB_PAGES_EACH = 2000, 4


@dataclass
class Workload:
    seeds: list[str]
    # How many pages the server has given since the last call.
    take_count: Callable[[], int]
    # The CPU time that the servers have used.
    server_seconds: Callable[[], float] = time.process_time
    per_host: int = 1
    delay: int = 0


def joined(pages: dict[str, list[bytes]], path: str) -> list[bytes] | None:
    return [b"".join(pages[path])] if path in pages else None


def generated_web(hosts: int, pages_each: int, latency: float = 0) -> Web:
    """Every page is made beforehand, so that the server stays well ahead of the crawler."""
    web = Web(lambda _: None, hosts, latency)
    web.routes = [functools.partial(joined, Site(host, pages_each).pages()) for host in range(hosts)]
    return web


@contextlib.contextmanager
def generated(hosts: int, pages_each: int, per_host: int = 1, is_polite: bool = False) -> Iterator[Workload]:
    web = generated_web(hosts, pages_each, latency=0.2 if is_polite else 0)

    def take_count() -> int:
        count = sum(path == "/" or path.startswith("/articles/") for _, path in web.asked)
        web.asked.clear()
        return count

    yield Workload(web.urls, take_count, per_host=per_host, delay=int(is_polite))
    web.routes.clear()


@contextlib.contextmanager
def from_nginx(scratch: Path, settings: str, seeds: list[str], per_host: int) -> Iterator[Workload]:
    def take_count() -> int:
        lines = set((scratch / "access.log").read_text().splitlines())
        (scratch / "access.log").write_text("")
        return sum(line.startswith("200 ") and not line.endswith(" /robots.txt") for line in lines)

    def server_seconds() -> float:
        return time.process_time() + cpu_seconds_of(pid)

    with run_nginx(scratch, settings, access_log=True) as pid:
        yield Workload(seeds, take_count, server_seconds, per_host)


def docs(scratch: Path) -> AbstractContextManager[Workload]:
    # The peers have no scope of a folder, so robots.txt keeps all three to the same pages.
    root = scratch / "docs"
    root.mkdir()
    (root / "std").symlink_to(rust_docs() / "std")
    (root / "robots.txt").write_text("User-agent: *\nAllow: /std/\nDisallow: /\n")
    settings = f'server {{ listen 127.0.0.1:8000; root "{root}"; }}'
    return from_nginx(scratch, settings, ["http://127.0.0.1:8000/std/index.html"], per_host=8)


def https_files(hosts: int) -> Path:
    """Returns the folder that `https_hosts.py` has filled. It is kept until the code that fills it changes."""
    sources = [Path(__file__).with_name(name) for name in ["https_hosts.py", "names.py", "pages.py"]]
    inputs = f"{BUILD} {hosts} {WEB_PAGES_EACH} {[source.read_text() for source in sources]}"
    folder = BUILD / "web" / hashlib.sha256(inputs.encode()).hexdigest()[:16]
    if not (folder / "servers.conf").exists():
        shutil.rmtree(folder.parent, ignore_errors=True)
        folder.mkdir(parents=True)
        subprocess.run([PYTHON, sources[0], folder, str(hosts), str(WEB_PAGES_EACH)], check=True)
    return folder


def as_the_web_is(scratch: Path, hosts: int) -> AbstractContextManager[Workload]:
    folder = https_files(max(hosts, WEB_HOSTS))
    # Every crawler reads this variable, and so loads the same authorities: the system's, and the workload's.
    system = ssl.get_default_verify_paths().cafile
    trusted = [folder / "roots.pem", *([Path(system)] if system else [])]
    (scratch / "trusted.pem").write_bytes(b"".join(file.read_bytes() for file in trusted))
    (scratch / "no-certificates").mkdir()
    os.environ.update(SSL_CERT_FILE=str(scratch / "trusted.pem"), SSL_CERT_DIR=str(scratch / "no-certificates"))
    serve_names()
    servers = (folder / "servers.conf").read_text().splitlines()[:hosts]
    seeds = [f"https://{name_of(host)}/" for host in range(hosts)]
    # Otherwise the key exchange would depend on the system's OpenSSL settings, and could differ between crawlers.
    return from_nginx(scratch, "\n".join(["ssl_ecdh_curve X25519;", *servers]), seeds, per_host=1)


def serve(name: str, scratch: Path, options: Options) -> AbstractContextManager[Workload]:
    match name:
        case "broad":
            return generated(options.scaled(200), 25)
        case "site":
            return generated(1, options.scaled(5000), per_host=8)
        case "polite":
            return generated(options.scaled(500), 10, is_polite=True)
        case "web":
            return as_the_web_is(scratch, options.scaled(WEB_HOSTS))
        case _:
            return docs(scratch)
