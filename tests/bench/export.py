"""What an export costs, and whether its memory grows with the crawl."""

import functools
import random
import shutil
import time
from pathlib import Path

from crawl import BINARY, CORES, Crawl, Options, Process
from pages import stock
from web import Web, anchors
from workloads import generated_web

PAGES_EACH = 200


def small_page(path: str) -> list[bytes]:
    links = anchors(f"/{number}" for number in range(1, PAGES_EACH)) if path == "/" else b""
    return [f"<title>{path}</title><p>{' '.join(random.choices(stock().sentences, k=4))}</p>".encode() + links]


def measure(scratch: Path, kind: str, web: Web) -> None:
    crawl, out = Crawl(scratch, *web.urls), scratch / "rows.jsonl"
    crawl.wait()
    web.routes.clear()
    export = Process([BINARY, "export", "--dir", crawl.folder, "--quiet", "--out", out], all_cores=True)
    cost = export.wait()
    busy = cost.cpu / (time.monotonic() - export.started)
    with out.open("rb") as file:
        rows = sum(1 for _ in file)
    if rows < PAGES_EACH * len(web.urls):
        raise SystemExit(f"the export has only {rows} rows for {PAGES_EACH * len(web.urls)} pages")
    shutil.rmtree(crawl.folder)
    print(
        f"  {rows} {kind} pages: {rows / cost.cpu:.0f} a CPU-second, {busy:.2f} of {len(CORES)} cores busy, "
        f"peak {cost.megabytes:.0f} MB",
        flush=True,
    )


def export(scratch: Path, options: Options) -> None:
    """JSON Lines with main content, on all cores, from crawls of two sizes. Small pages show any memory for each."""
    small_web = functools.partial(Web, small_page)
    for hosts in [5, 40]:
        measure(scratch, "full-size", generated_web(options.scaled(hosts), PAGES_EACH))
    for hosts in [100, 800]:
        measure(scratch, "small", small_web(options.scaled(hosts)))
