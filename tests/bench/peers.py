"""Compares crawlhost with spider and Scrapy, whose drivers are in `drivers/`."""

import contextlib
import functools
import random
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from crawl import BINARY, PROJECT, Cost, Process
from web import Web, anchors, nginx, prose, rust_docs

DRIVERS = Path(__file__).parent / "drivers"
BUILD = PROJECT / "target/peers"
ROUNDS = 3


@dataclass
class Workload:
    name: str
    seeds: list[str]
    per_host: int
    delay: int = 0
    # The generated site. Without one, nginx serves the pages and logs them.
    web: Web | None = None


def build_drivers() -> None:
    manifest = DRIVERS / "spider/Cargo.toml"
    subprocess.run(["cargo", "build", "--release", "--manifest-path", manifest, "--target-dir", BUILD], check=True)
    subprocess.run([sys.executable, "-m", "venv", BUILD / "python"], check=True)
    subprocess.run([BUILD / "python/bin/pip", "install", "--quiet", "scrapy==2.19.*"], check=True)


def command_of(crawler: str, workload: Workload, seeds: Path, out: Path) -> list[str | Path]:
    per_host, delay = str(workload.per_host), str(workload.delay)
    if crawler == "spider":
        return [BUILD / "release/spider-driver", seeds, out / "pages.zst", per_host, delay]
    if crawler == "Scrapy":
        return [BUILD / "python/bin/python", DRIVERS / "scrapy_driver.py", seeds, out / "pages", per_host, delay]
    return [BINARY, "--seeds", seeds, "--dir", out / "crawl", "--per-host", per_host, "--delay", delay, "--quiet"]


@functools.cache
def paragraphs() -> list[bytes]:
    return prose("peers", 6_000_000).splitlines(keepends=True)


def page(pages: int, path: str) -> list[bytes] | None:
    """About 100 kB, of paragraphs that are shuffled for each request, with 100 links to the host's other pages."""
    if path != "/" and not path.startswith("/page/"):
        return None
    number = 0 if path == "/" else int(path.removeprefix("/page/"))
    children = range(10 * number + 1, min(10 * number + 11, pages))
    others = random.Random(number).choices(range(1, pages), k=100 - len(children))
    links = anchors(f"/page/{n}" for n in [*children, *others])
    return [b"".join([b"<!doctype html><html><title>Page</title><body>", links, *random.sample(paragraphs(), 320)])]


@contextlib.contextmanager
def workloads(scratch: Path) -> Iterator[list[Workload]]:
    broad = Web(functools.partial(page, 50), hosts=200)
    site = Web(functools.partial(page, 10_000))
    polite = Web(functools.partial(page, 10), hosts=500, latency=0.2)
    # The peers have no scope of a folder, so robots.txt keeps all three to the same pages.
    root = scratch / "docs"
    root.mkdir()
    (root / "std").symlink_to(rust_docs() / "std")
    (root / "robots.txt").write_text("User-agent: *\nAllow: /std/\nDisallow: /\n")
    with nginx(root, scratch, access_log=True) as origins:
        yield [
            Workload("broad", broad.urls, per_host=1, web=broad),
            Workload("site", site.urls, per_host=8, web=site),
            Workload("docs", [f"{origins['HTTP/1.1']}/std/index.html"], per_host=8),
            Workload("polite", polite.urls, per_host=1, delay=1, web=polite),
        ]


def measure(crawler: str, workload: Workload, scratch: Path) -> tuple[int, Cost]:
    """Returns the pages that the server gave, and what they cost. Scrapy is stopped after 20 s."""
    seeds, out, log = scratch / "seeds.txt", scratch / "out", scratch / "access.log"
    seeds.write_text("\n".join(workload.seeds))
    log.write_text("")
    if workload.web:
        workload.web.asked.clear()
    out.mkdir()
    cost = Process(command_of(crawler, workload, seeds, out)).wait(20 if crawler == "Scrapy" else None)
    shutil.rmtree(out)
    if workload.web:
        return sum(path == "/" or path.startswith("/page/") for _, path in workload.web.asked), cost
    return len({line for line in log.read_text().splitlines() if line.startswith("200 /std/")}), cost


def peers(scratch: Path) -> None:
    """Pages a CPU-second and peak memory, against spider and Scrapy. The first run builds them."""
    build_drivers()
    with workloads(scratch) as all_workloads:
        for workload in all_workloads:
            runs: dict[str, list[tuple[int, Cost]]] = {"crawlhost": [], "spider": [], "Scrapy": []}
            for crawler in [*ROUNDS * ["crawlhost", "spider"], "Scrapy"]:
                runs[crawler].append(measure(crawler, workload, scratch))
            for crawler, results in runs.items():
                rates = [pages / cost.cpu for pages, cost in results]
                megabytes = statistics.median(cost.megabytes for _, cost in results)
                print(
                    f"  {workload.name}, {crawler}: {results[-1][0]} pages, {statistics.median(rates):.0f} a "
                    f"CPU-second ({min(rates):.0f} to {max(rates):.0f}), {megabytes:.0f} MB",
                    flush=True,
                )
