"""What the browser costs."""

import contextlib
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from crawl import BINARY, CORE, Crawl, Process
from family import Family
from peers import DRIVERS
from web import Web, anchors, nginx, prose, rust_docs
from workloads import BUILD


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


def count_rendered(crawl: Crawl) -> tuple[int, int]:
    """The pages, and those of them that went to the browser."""
    rows = [json.loads(row) for row in subprocess.check_output([BINARY, "export", "--dir", crawl.folder]).splitlines()]
    return len(rows), sum("rendered" in row["fields"] or "not rendered" in (row["error"] or "") for row in rows)


def watch(process: Process, until: Callable[[], bool] = lambda: False) -> tuple[Family, list[float]]:
    """Follows a crawler and its browser to the end, and gives their memory in MB every few seconds."""
    family, memory = Family(process.process.pid), []
    for turn in itertools.count():
        family.sample()
        if process.process.poll() is not None or until():
            break
        if turn % 20 == 19:
            memory.append(family.megabytes())
        time.sleep(0.2)
    return family, memory


def app(pages: int, script_lines: int, text_size: int) -> Web:
    """An app whose script builds each page from data that it fetches."""
    library = "".join(f"function f{n}(a) {{ return a.map(x => x * {n} + 1).join('-') }}\n" for n in range(script_lines))
    script = library + "fetch('/data' + location.pathname).then(r => r.text()).then(t => root.innerHTML = t)"

    def route(path: str) -> list[bytes] | None:
        if path.startswith("/data"):
            return [prose(path, text_size), anchors(f"/{n}" for n in range(1, pages if path == "/data/" else 20))]
        if path == "/app.js":
            return [script.encode()]
        return None if "." in path else [b"<div id=root></div><script src=/app.js></script>"]

    return Web(route)


def render(scratch: Path) -> None:
    """Against Playwright: 100 pages that a script of 200 kB builds from 20 kB of data, in four tabs."""
    subprocess.run([sys.executable, "-m", "venv", BUILD / "python"], check=True)
    subprocess.run([BUILD / "python/bin/pip", "install", "--quiet", "playwright==1.66.*"], check=True)
    playwright = [BUILD / "python/bin/python", DRIVERS / "playwright_driver.py"]
    with off_the_core():
        web = app(100, 3400, 20_000)
        seed = web.urls[0]
        for name, crawler in itertools.product(["chromium", "chromium-headless-shell"], ["crawlhost", "Playwright"]):
            if not (browser := shutil.which(name)):
                continue
            web.asked.clear()
            if crawler == "Playwright":
                process = Process([*playwright, browser, seed, scratch / "pages"])
            else:
                process = Crawl(scratch / name, "--render", "always", "--browser", browser, seed)
            family, memory = watch(process)
            pages = sum(path.startswith("/data") for _, path in web.asked)
            cpu = 1000 * family.cpu_seconds() / pages
            print(f"  {crawler} with {name}: {pages} pages, {cpu:.0f} ms of CPU each, {max(memory):.0f} MB", flush=True)


def beside(scratch: Path) -> None:
    """4,900 plain pages of 100 kB, alone and then in one crawl with an app that keeps the browser busy."""
    bulk = prose("", 100_000)

    def route(path: str) -> list[bytes]:
        return [anchors(f"/{n}" for n in range(100))] if path == "/" else [prose(path + str(time.time()), 300), bulk]

    def rate(has_app: bool) -> float:
        plain, busy = Web(route, hosts=50), app(10_000, 3400, 20_000)
        host = urlsplit(busy.urls[0]).hostname
        # The app has the first address, which the plain pages leave to it.
        seeds = plain.urls[1:] + busy.urls * has_app
        (scratch / "crawl.toml").write_text(f"[hosts.'{host}']\nrender = 'always'")
        crawl = Crawl(scratch / str(has_app), "--config", scratch / "crawl.toml", *seeds)

        def fetched() -> int:
            return sum(path[1:].isdigit() for _, path in plain.asked)

        family, _ = watch(crawl, until=lambda: fetched() >= 4900)
        share = family.own_cpu_seconds() / family.cpu_seconds()
        crawl.process.terminate()
        crawl.process.wait()
        pages_a_second = fetched() / family.own_cpu_seconds()
        rendered = sum(path.startswith("/data") for _, path in busy.asked)
        print(f"  {pages_a_second:.0f} for each second of its own CPU, which was {share:.0%}; {rendered} rendered")
        return pages_a_second

    with off_the_core():
        alone = rate(has_app=False)
        print(f"  {rate(has_app=True) / alone:.0%} of its rate is kept")


def tabs(scratch: Path) -> None:
    """The memory over 2,000 small rendered pages in eight tabs, and the processes that are left."""
    with off_the_core():
        crawl = Crawl(scratch, "--render", "always", "--tabs", "8", app(2000, 10, 600).urls[0])
        family, memory = watch(crawl)
    fifth = len(memory) // 5
    fifths = [f"{statistics.median(memory[n * fifth : (n + 1) * fifth]):.0f}" for n in range(5)]
    print(f"  {count_rendered(crawl)[1]} rendered; MB in each fifth of the run: {', '.join(fifths)}")
    print(f"  {len(family.living())} of {len(family.ticks)} processes are left")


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
