#!/usr/bin/env python3
"""Measures `crawlhost serve`: what a scrape adds, many clients, many jobs, and a scrape beside a large job."""

import http.client
import json
import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from crawl import BINARY
from web import Web, anchors, free_port, nginx, prose

KEY = "a-key-for-the-benchmark"
MENU = b"<nav>" + anchors(f"/section/{n}" for n in range(100)) + b"</nav>"
PAGE = b"<!doctype html><title>Page</title>" + MENU + b"<main>" + prose("page", 102_000) + b"</main>"


class Server:
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        flags = ["--dir", str(folder), "--listen", str(self.port), "--allow-private", "--delay", "0", "--quiet"]
        self.process = subprocess.Popen([BINARY, "serve", *flags], env=os.environ | {"CRAWLHOST_API_KEY": KEY})
        while True:
            try:
                self.call("GET", "/health")
                return
            except ConnectionError:
                time.sleep(0.05)

    def call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        answer: dict[str, Any] = json.loads(fetch(self.port, method, path, None if body is None else json.dumps(body)))
        return answer

    def scrape(self, url: str) -> float:
        """The milliseconds that it took."""
        started = time.perf_counter()
        answer = self.call("POST", "/v2/scrape", {"url": url})
        assert len(answer["data"]["markdown"]) > 80_000
        return 1000 * (time.perf_counter() - started)

    def run_job(self, url: str) -> None:
        path = "/v2/crawl/" + self.call("POST", "/v2/crawl", {"url": url})["id"]
        while (job := self.call("GET", path))["status"] == "scraping":
            time.sleep(0.05)
        assert (job["status"], job["completed"]) == ("completed", 3), job

    def megabytes(self, field: str = "VmRSS:") -> float:
        lines = [line.split() for line in Path(f"/proc/{self.process.pid}/status").read_text().splitlines()]
        return next(int(line[1]) * 1024 / 1e6 for line in lines if line[0] == field)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


def fetch(port: int, method: str, path: str, body: str | None = None) -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(method, path, body, {"Authorization": f"Bearer {KEY}"})
    response = connection.getresponse()
    answer = response.read()
    connection.close()
    if response.status != 200:
        raise RuntimeError(f"{path}: {response.status} {answer[:200]!r}")
    return answer


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):.1f} ms at the median, {statistics.quantiles(times, n=100)[94]:.1f} at 95%"


def latency(server: Server, origin: str) -> None:
    direct = []
    for _ in range(200):
        started = time.perf_counter()
        fetch(int(origin.rsplit(":", 1)[1]), "GET", "/page.html")
        direct.append(1000 * (time.perf_counter() - started))
    print(f"A plain GET of {len(PAGE) // 1000} KB: {spread(direct)}")
    print(f"A scrape of it: {spread([server.scrape(origin + '/page.html') for _ in range(200)])}")


def many_clients(server: Server) -> None:
    for hosts in 1, 200:
        web = Web(lambda _: [PAGE], hosts)
        started = time.monotonic()
        with ThreadPoolExecutor(200) as clients:
            times = list(clients.map(server.scrape, (f"{web.urls[n % hosts]}{n}" for n in range(1000))))
        rate = len(times) / (time.monotonic() - started)
        print(f"200 clients on {hosts} hosts: no error in 1,000 scrapes, {rate:.0f} a second, {spread(times)}")
    print(f"The peak so far: {server.megabytes('VmHWM:'):.0f} MB")


def many_jobs(server: Server) -> None:
    web = Web(lambda path: [prose(path, 2000), anchors(["a", "b"])], hosts=4)
    sizes = []
    for start in range(0, 1000, 200):
        with ThreadPoolExecutor(4) as clients:
            list(clients.map(server.run_job, (f"{web.urls[n % 4]}{n}/" for n in range(start, start + 200))))
        time.sleep(2)
        sizes.append(f"{server.megabytes():.0f}")
    print(f"After each 200 jobs of 3 pages: {', '.join(sizes)} MB")


def beside_a_large_job(server: Server, origin: str) -> None:
    job = server.call("POST", "/v2/crawl", {"url": f"{origin}/site/0.html", "limit": 100_000})["id"]
    times: list[float] = []
    while server.call("GET", f"/v2/crawl/{job}?limit=1")["status"] == "scraping":
        times.append(server.scrape(f"{origin}/page.html"))
    print(f"A scrape beside a job of 3,000 pages on the same host, and its export: {spread(times)}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        (scratch / "www/site").mkdir(parents=True)
        (scratch / "www/page.html").write_bytes(PAGE)
        for n in range(3000):
            links = anchors(f"{child}.html" for child in range(10 * n + 1, min(10 * n + 11, 3000)))
            (scratch / f"www/site/{n}.html").write_bytes(prose(str(n), 30_000) + links)
        # The first start compiles the plugins, unless an earlier run has.
        Server(scratch / "first").stop()
        with nginx(scratch / "www", scratch) as origins:
            for number, measure in enumerate([latency, beside_a_large_job]):
                server = Server(scratch / f"timed-{number}")
                print(f"Idle after its start: {server.megabytes():.0f} MB")
                measure(server, origins["HTTP/1.1"])
                server.stop()
        for number, load in enumerate([many_clients, many_jobs]):
            server = Server(scratch / f"loaded-{number}")
            load(server)
            time.sleep(5)
            print(f"Idle again: {server.megabytes():.0f} MB")
            server.stop()


if __name__ == "__main__":
    main()
