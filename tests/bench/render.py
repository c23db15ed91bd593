"""What the browser costs."""

import contextlib
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from crawl import BINARY, CORE, Crawl
from web import Web, anchors, nginx, prose, rust_docs


@contextlib.contextmanager
def off_the_core() -> Iterator[None]:
    """Keeps the servers that are started within it from the crawler's core, so that all of that is the crawl's."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores - {CORE} or cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def busy_seconds() -> float:
    """The core's. Unlike the crawler's own figure, it has all of the browser's processes."""
    line = next(line for line in Path("/proc/stat").read_text().splitlines() if line.startswith(f"cpu{CORE} "))
    return sum(map(int, line.split()[1:4])) / os.sysconf("SC_CLK_TCK")


def browser_megabytes(crawl: Crawl) -> float:
    kilobytes = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            if bytes(crawl.folder / "browser") in (process / "cmdline").read_bytes():
                kilobytes += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return kilobytes * 1024 / 1e6


def count_rendered(crawl: Crawl) -> tuple[int, int]:
    """The pages, and those of them that went to the browser."""
    rows = [json.loads(row) for row in subprocess.check_output([BINARY, "export", "--dir", crawl.folder]).splitlines()]
    return len(rows), sum("rendered" in row["fields"] or "not rendered" in (row["error"] or "") for row in rows)


def render(scratch: Path) -> None:
    """A page that a script of 200 kB builds from 20 kB of data, in four tabs."""
    library = "".join(f"function f{n}(a) {{ return a.map(x => x * {n} + 1).join('-') }}\n" for n in range(3400))
    script = library + "fetch('/data' + location.pathname).then(r => r.text()).then(t => root.innerHTML = t)"

    def route(path: str) -> list[bytes]:
        if path.startswith("/data"):
            return [prose(path, 20_000), anchors(f"/{n}" for n in range(200 if path == "/data/" else 20))]
        return [script.encode() if path == "/app.js" else b"<div id=root></div><script src=/app.js></script>"]

    with off_the_core():
        web, before, peak = Web(route), busy_seconds(), 0.0
        crawl = Crawl(scratch, "--render", "auto", web.urls[0])
        while crawl.process.poll() is None:
            peak = max(peak, browser_megabytes(crawl))
            time.sleep(0.5)
    cpu, wall, (pages, rendered) = busy_seconds() - before, time.monotonic() - crawl.started, count_rendered(crawl)
    print(f"  {rendered} of {pages} rendered: {1000 * cpu / pages:.0f} ms of CPU each, {pages / wall:.1f} a second")
    print(f"  the browser took {peak:.0f} MB")


def auto(scratch: Path) -> None:
    """--render auto against off, on all of Rust's docs."""
    costs: dict[str, list[float]] = {"off": [], "auto": []}
    with off_the_core(), nginx(rust_docs(), scratch) as origins:
        for number, mode in enumerate(3 * list(costs)):
            before, seed = busy_seconds(), f"{origins['HTTP/1.1']}/index.html"
            crawl = Crawl(scratch / str(number), "--render", mode, "--per-host", "8", seed)
            crawl.process.wait()
            costs[mode].append(busy_seconds() - before)
    pages, rendered = count_rendered(crawl)
    off, on = map(statistics.median, costs.values())
    print(f"  {rendered} of {pages} rendered; {on:.1f} CPU-seconds against {off:.1f}")
