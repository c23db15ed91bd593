#!/usr/bin/env python3
"""Measures target/release/crawlhost against servers on loopback. docs/performance.md has the figures."""

import argparse
import contextlib
import functools
import http.client
import itertools
import math
import os
import random
import resource
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from cluster import cluster
from crawl import BINARY, PROJECT, Crawl, Options
from export import export
from flight import flight
from peers import CRAWLERS, peers
from render import auto, beside, render, tabs
from scale import scale
from web import Web, anchors, free_port, nginx, prose, rust_docs
from workloads import WORKLOADS


def docs(scratch: Path) -> None:
    """Rust's std docs from nginx, with and without TLS and compression."""
    with nginx(rust_docs(), scratch) as origins:
        for name, origin in origins.items():
            flags = "--scope", "prefix", "--per-host", "8", "--ca-file", scratch / "cert.pem"
            rates = []
            for _ in range(3):
                crawl = Crawl(scratch, *flags, f"{origin}/std/index.html")
                cpu = crawl.finish(count_pages=True).cpu
                rates.append(crawl.pages / cpu)
            print(f"  {name}: {crawl.pages} pages, {statistics.median(rates):.0f} a CPU-second")


def start(scratch: Path) -> None:
    """From starting the process to its first request, with the plugins in the cache."""
    waits = []
    for _ in range(11):
        web = Web(lambda _: [b"<p>Hello"])
        crawl = Crawl(scratch, web.urls[0])
        crawl.finish()
        waits.append(web.asked[0][0] - crawl.started)
    print(f"  {1000 * statistics.median(waits):.0f} ms")


def call(scratch: Path) -> None:
    """One call to the html plugin, on a page with next to nothing in it."""
    web = Web(lambda path: [anchors(f"/{n}" for n in range(100)) if path == "/" else path.encode()], hosts=100)
    crawl = Crawl(scratch, *web.urls)
    crawl.process.wait()
    html = next(plugin for plugin in crawl.ask("status")[0]["plugins"] if plugin["name"] == "html")
    print(f"  {1e6 * html['cpu_seconds'] / html['calls']:.0f} µs, over {html['calls']} calls")


def swap(scratch: Path) -> None:
    """From writing a prioritizer to the requests for its favourites: the 6,000th and last of a million queued URLs."""

    def route(path: str) -> list[bytes]:
        if path == "/":
            return [anchors(f"/list/{n}" for n in range(10))]
        count = 99_000 if path.startswith("/list/") else 0
        needle = b"<a href=/needle>link</a>" if path == "/list/9" else b""
        hay = [f"/hay/{path[6:]}/{n}" for n in range(count)]
        if path == "/list/0":
            # The old order would come to this one a minute after the swap.
            hay[6000] = "/early-needle"
        return [prose(path, 300), anchors(hay), needle]

    web, live, keywords = Web(route), scratch / "live.wasm", PROJECT / "plugins/keywords.wasm"
    subprocess.run([BINARY, "plugin", "inspect", keywords], check=True, capture_output=True)
    shutil.copy(PROJECT / "plugins/priority.wasm", live)
    flags = "--plugins", live, "--set", "keywords.words=needle", "--delay", "0.01"
    crawl = Crawl(scratch, *flags, web.urls[0])
    while sum("/hay/" in path for _, path in web.asked) < 500:
        time.sleep(0.1)
    shutil.copy(keywords, live)
    written = time.monotonic()
    while not (found := [at for at, path in web.asked if path == "/needle"]):
        time.sleep(0.1)
    crawl.process.terminate()
    crawl.finish()
    times = [at for at, _ in web.asked if at > written - 0.1]
    pause = max(later - earlier for earlier, later in itertools.pairwise(times))
    early = next(at for at, path in web.asked if path == "/early-needle")
    print(f"  {early - written:.2f} s to the first, and {found[0] - written:.2f} s to the last")
    print(f"  no more than {1000 * pause:.0f} ms between requests")


def seeds(scratch: Path) -> None:
    """Ten million seeds on 250 hosts, up to the first page."""
    web = Web(lambda _: [b"<p>Hello"], hosts=250)
    with (scratch / "seeds.txt").open("w") as file:
        file.writelines(f"{web.urls[n % 250]}page/{n}\n" for n in range(10_000_000))
    cost = Crawl(scratch, "--seeds", scratch / "seeds.txt", "--max-pages", "1").finish()
    print(f"  {cost.cpu:.0f} CPU-seconds, {cost.megabytes:.0f} MB")


def size(scratch: Path) -> None:
    """The cost of a page, as its text and its links grow tenfold."""

    def route(pages: int, kilobytes: int, path: str) -> list[bytes]:
        if path == "/":
            return [anchors(f"/{n}" for n in range(pages))]
        return [prose(path, 1000 * kilobytes), anchors(f"http://elsewhere.test{path}/{n}" for n in range(kilobytes))]

    for kilobytes in [50, 500, 5000]:
        pages = 100_000 // kilobytes
        web = Web(functools.partial(route, pages, kilobytes))
        cost = Crawl(scratch, "--per-host", "4", web.urls[0]).finish()
        print(f"  {kilobytes} kB: {1000 * cost.cpu / pages:.2f} ms, {cost.megabytes:.0f} MB")


def answers(scratch: Path) -> None:
    """status, and why for the last of a million URLs in a queue, with ten million known."""

    def route(path: str) -> list[bytes]:
        if path == "/":
            return [anchors(f"/list/{n}" for n in range(10))]
        return [prose(path, 300), anchors(f"/hay{path}/{n}" for n in range(99_000 * path.startswith("/list/")))]

    web = Web(route, hosts=11)
    crawl = Crawl(scratch, "--delay", "1", *web.urls)
    time.sleep(5)
    while (known := crawl.ask("status")[0]["known"]) < 11 * 990_000:
        time.sleep(2)
    for state in ["running", "stopped"]:
        commands = [["status"], ["why", f"{web.urls[0]}hay/list/9/98999"]]
        status, why = (1000 * statistics.median(crawl.ask(*command)[1] for _ in range(5)) for command in commands)
        print(f"  {state}, {known} URLs: status {status:.0f} ms, why {why:.0f} ms", flush=True)
        crawl.ask("ctl", "stop")
    crawl.process.wait()


def endless(scratch: Path) -> None:
    """A web without end, until ENDLESS_URLS (default ten million) are known; then a kill and a resume."""
    goal, rng = int(os.environ.get("ENDLESS_URLS", "10000000")), random.Random(1)
    words = [word for word in prose("", 3000).decode().split() if word.isalpha()]

    def route(path: str) -> list[bytes]:
        links = (f"<a href=/p/{rng.getrandbits(32)}>{' '.join(rng.choices(words, k=3))}</a>" for _ in range(100))
        return [prose(path, 300), "".join(links).encode()]

    web = Web(route, hosts=200)
    crawl, samples = Crawl(scratch, *web.urls), [(time.monotonic(), 0)]
    time.sleep(1)
    while samples[-1][1] < goal:
        time.sleep(0.5)
        samples.append((time.monotonic(), crawl.ask("status")[0]["known"]))
        web.asked.clear()
    tenths = [[it for it in samples if it[1] <= goal / 10], [it for it in samples if it[1] >= 0.9 * goal]]
    first, last = ((part[-1][1] - part[0][1]) / (part[-1][0] - part[0][0]) for part in tenths)
    peak = crawl.peak_megabytes()
    crawl.process.kill()
    crawl.process.wait()
    state = sum(file.stat().st_blocks * 512 for file in (crawl.folder / "state").rglob("*"))
    resumed = Crawl(scratch)
    while not (later := [at for at, _ in web.asked if at > resumed.started + 0.1]):
        time.sleep(0.1)
    resumed.process.terminate()
    resumed.finish()
    print(f"  {peak:.0f} MB, {state / samples[-1][1]:.0f} bytes of state a URL")
    print(f"  {first:.0f} URLs a second in the first tenth and {last:.0f} in the last")
    print(f"  resumed in {later[0] - resumed.started:.1f} s")


def listen(scratch: Path) -> None:
    """What --listen costs, with the metrics and the dashboard's data read every second."""
    page = prose("", 50_000)
    web = Web(lambda path: [anchors(f"/{n}" for n in range(50)) if path == "/" else path.encode(), page], hosts=100)
    port, done, readings = free_port(), threading.Event(), []

    def watch() -> None:
        while not done.wait(0.01):
            with contextlib.suppress(OSError, http.client.HTTPException):
                for route in ["metrics", "dashboard/status", "dashboard/hosts"]:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/{route}").read()
                readings.append(time.monotonic())

    threading.Thread(target=watch, daemon=True).start()
    # One reading a second costs less than the noise, so there are many, and their cost is divided among them.
    ratios = []
    for _ in range(9):
        readings.clear()
        off, on = (Crawl(scratch, *flags, *web.urls).finish().cpu for flags in [[], ["--listen", str(port)]])
        ratios.append(100 * (on - off) / len(readings))
    done.set()
    print(f"  {statistics.median(ratios):+.1f}% of a core, from {min(ratios):+.1f} to {max(ratios):+.1f}")


def positive(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not above zero")
    return number


def main() -> None:
    benchmarks = [docs, start, call, swap, seeds, size, answers, endless, listen]
    benchmarks += [render, beside, tabs, auto, cluster, scale]
    with_options = [flight, export, peers]
    known: dict[str, Callable[..., None]] = {it.__name__: it for it in benchmarks}
    known |= {it.__name__: it for it in with_options}
    listing = "\n".join(f"  {name:8}{benchmark.__doc__}" for name, benchmark in known.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all of those below")
    parser.add_argument("--scale", type=positive, default=1, help="resizes peers, export and flight (default: 1)")
    parser.add_argument("--rounds", type=int, default=3, help="of peers; the median counts (default: 3)")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS, help="of peers (default: all)")
    parser.add_argument("--crawlers", nargs="+", choices=CRAWLERS, default=CRAWLERS, help="of peers (default: all)")
    args = parser.parse_args()
    names, options = args.names or list(known), Options(args.rounds, args.scale, args.workloads, args.crawlers)
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if unknown := set(names) - set(known):
        parser.error(f"there is no benchmark {unknown.pop()}; choose from {', '.join(known)}")
    if not Path(BINARY).exists():
        parser.error(f"there is no {BINARY}; run cargo build --release")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for name in names:
        print(f"{name}: {known[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            known[name](Path(scratch), *([options] if known[name] in with_options else []))


if __name__ == "__main__":
    main()
