#!/usr/bin/env python3
"""Compares the CPU time of an export with rs-trafilatura's, on a folder of NAME.html.gz pages.

Both read compressed pages, and write JSON Lines with each page's text and Markdown, on one core.
"""

import argparse
import gzip
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from crawl import BINARY, PROJECT, Crawl, Process
from web import Web

DRIVER = Path(__file__).parent / "drivers/trafilatura_driver.py"
PYTHON = PROJECT / "target/peers/trafilatura"


def archive(pages: list[Path], scratch: Path) -> Path:
    """Crawls the pages, and returns the crawl's folder."""
    by_path = {f"/{number}": page for number, page in enumerate(pages)}
    web = Web(lambda path: [gzip.decompress(by_path[path].read_bytes())] if path in by_path else None)
    seeds = scratch / "seeds.txt"
    seeds.write_text("\n".join(web.urls[0].rstrip("/") + path for path in by_path))
    crawl = Crawl(scratch, "--max-depth", "0", "--seeds", seeds)
    crawl.wait()
    return crawl.folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="the median counts (default: 3)")
    args = parser.parse_args()
    pages = sorted(args.folder.glob("*.html.gz"))
    if not pages:
        parser.error(f"{args.folder} has no page named like NAME.html.gz")
    if not Path(BINARY).exists():
        parser.error(f"there is no {BINARY}; run cargo build --release")
    subprocess.run([sys.executable, "-m", "venv", PYTHON], check=True)
    subprocess.run([PYTHON / "bin/pip", "install", "--quiet", "rs-trafilatura==0.1.1"], check=True)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        out = scratch / "rows.jsonl"
        commands: dict[str, list[str | Path]] = {
            "crawlhost": [BINARY, "export", "--dir", archive(pages, scratch), "--markdown", "--quiet", "--out", out],
            "rs-trafilatura": [PYTHON / "bin/python", DRIVER, args.folder, out],
        }
        # The first export compiles its plugins, and later ones find them in the cache.
        Process(commands["crawlhost"]).wait()
        seconds: dict[str, list[float]] = {tool: [] for tool in commands}
        for _ in range(args.rounds):
            for tool, command in commands.items():
                seconds[tool].append(Process(command).wait().cpu)
                if (rows := out.read_bytes().count(b"\n")) < len(pages):
                    raise SystemExit(f"{tool} wrote only {rows} rows for {len(pages)} pages")
    for tool, runs in seconds.items():
        median = statistics.median(runs)
        spread = f"{min(runs):.1f} to {max(runs):.1f}"
        print(f"{tool}: {median:.1f} CPU-seconds ({spread}), {len(pages) / median:.0f} pages a CPU-second")


if __name__ == "__main__":
    main()
