"""Compares crawlhost with spider and Scrapy, whose drivers are in `drivers/`.

The comparison runs in namespaces of its own. There, loopback is the only network, and every crawler finds the
benchmark's DNS server in /etc/resolv.conf.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from crawl import BINARY, CORE, CORES, Options, Process
from workloads import BUILD, PLAIN_WORKLOADS, PYTHON, WORKLOADS, Workload, serve

DRIVERS = Path(__file__).parent / "drivers"
CRAWLERS = ["crawlhost", "spider", "scrapy"]
# Scrapy is about ten times slower. It gets a fifth of the hosts, or this many CPU-seconds on a single one.
SCRAPY_SECONDS = 8


@dataclass
class Run:
    pages: int
    cpu: float
    megabytes: float
    stored_bytes: int
    server_cpu: float


def build_drivers(options: Options) -> None:
    if "spider" in options.crawlers:
        where = "--manifest-path", str(DRIVERS / "spider/Cargo.toml"), "--target-dir", str(BUILD)
        subprocess.run(["cargo", "build", "--quiet", "--release", *where], check=True)
    if "scrapy" in options.crawlers or "web" in options.workloads:
        if not PYTHON.exists():
            subprocess.run([sys.executable, "-m", "venv", BUILD / "python"], check=True)
        install = "-m pip install --quiet --disable-pip-version-check scrapy==2.19.* brotli"
        subprocess.run([PYTHON, *install.split()], check=True)


def commands_of(crawler: str, name: str, workload: Workload, seeds: Path, out: Path) -> list[list[str | Path]]:
    """The commands that leave the pages, or their Markdown, in `out/pages`. crawlhost's archive is in `out/crawl`."""
    per_host, delay, pages = str(workload.per_host), str(workload.delay), out / "pages"
    if crawler == "spider":
        return [[BUILD / "release/spider-driver", seeds, pages, per_host, delay]]
    if crawler == "scrapy":
        return [[PYTHON, DRIVERS / "scrapy_driver.py", seeds, pages, per_host, delay]]
    common: list[str | Path] = ["--dir", out / "crawl", "--quiet"]
    crawl = [BINARY, "--seeds", seeds, "--per-host", per_host, "--delay", delay, *common]
    export = [BINARY, "export", "--format", "markdown", "--out", pages, *common]
    return [crawl, export] if name == "markdown" else [crawl]


def stored_bytes(out: Path) -> int:
    pages = out / "pages"
    if pages.is_file():
        return pages.stat().st_size
    return sum(file.stat().st_size for file in (pages.rglob("*.md") if pages.exists() else out.rglob("*.warc.gz")))


def measure(crawler: str, name: str, workload: Workload, scratch: Path) -> Run:
    seeds, out = scratch / "seeds.txt", scratch / "out"
    seeds.write_text("\n".join(workload.seeds[:: 5 if crawler == "scrapy" else 1]))
    (out / "pages" if name == "markdown" else out).mkdir(parents=True)
    most_seconds = SCRAPY_SECONDS if crawler == "scrapy" and len(workload.seeds) == 1 else None
    server_before = workload.server_seconds()
    costs = [Process(command).wait(most_seconds) for command in commands_of(crawler, name, workload, seeds, out)]
    server_cpu = workload.server_seconds() - server_before
    cpu, megabytes = sum(cost.cpu for cost in costs), max(cost.megabytes for cost in costs)
    run = Run(workload.take_count(), cpu, megabytes, stored_bytes(out), server_cpu)
    shutil.rmtree(out)
    if not run.pages:
        raise SystemExit(f"{crawler} fetched no page of {name}")
    return run


def report(crawler: str, runs: list[Run]) -> float:
    """Prints the medians, and returns that of the pages a CPU-second."""
    rates = [run.pages / run.cpu for run in runs]
    median = statistics.median
    print(
        f"    {crawler:9} {min(run.pages for run in runs):5} pages, {median(rates):4.0f} a CPU-second "
        f"({min(rates):.0f} to {max(rates):.0f}), peak {median(run.megabytes for run in runs):.0f} MB, "
        f"stored {median(run.stored_bytes / run.pages for run in runs) / 1000:.1f} kB a page, "
        f"servers {median(run.server_cpu / run.cpu for run in runs):.0%} of its CPU"
    )
    return median(rates)


def compare_on(name: str, scratch: Path, options: Options) -> dict[str, float]:
    """Returns crawlhost's rate as a multiple of each peer's."""
    turns = options.rounds * [crawler for crawler in ["crawlhost", "spider"] if crawler in options.crawlers]
    if name == "markdown":
        # A round takes as long as all the rounds of another workload.
        turns = list(dict.fromkeys(turns))
    elif "scrapy" in options.crawlers:
        turns.append("scrapy")
    print(f"  {name}", flush=True)
    runs: dict[str, list[Run]] = {crawler: [] for crawler in turns}
    with serve(name, scratch, options) as workload:
        for crawler in turns:
            runs[crawler].append(measure(crawler, name, workload, scratch))
    rates = {crawler: report(crawler, results) for crawler, results in runs.items()}
    counts = [run.pages for crawler, results in runs.items() if crawler != "scrapy" for run in results]
    if counts and min(counts) < 0.99 * max(counts):
        print(f"    warning: the runs did not fetch the same pages, but {min(counts)} to {max(counts)}")
    ours = rates.pop("crawlhost", None)
    ratios = {peer: ours / rate for peer, rate in rates.items()} if ours else {}
    if ratios:
        print(f"    crawlhost: {describe(ratios)}")
    return ratios


def describe(ratios: dict[str, float]) -> str:
    return ", ".join(f"{ratio:.2f} times {peer}" for peer, ratio in ratios.items())


def set_up_namespaces(scratch: Path) -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    files = {
        "resolv.conf": "nameserver 127.0.0.1\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    }
    for name, text in files.items():
        (scratch / name).write_text(text)
        subprocess.run(["mount", "--bind", scratch / name, f"/etc/{name}"], check=True)
    for variable in [variable for variable in os.environ if variable.lower().endswith("_proxy")]:
        del os.environ[variable]


def compare(scratch: Path, options: Options) -> None:
    # The servers keep off the crawlers' core.
    os.sched_setaffinity(0, CORES - {CORE} or CORES)
    if "crawlhost" in options.crawlers:
        # The first run of a build compiles its plugins, and later ones find them in the cache.
        with serve("site", scratch, Options(1, 0, [], [])) as one_page:
            measure("crawlhost", "markdown", one_page, scratch)
    ratios = {}
    for name in sorted(set(options.workloads), key=WORKLOADS.index):
        (scratch / name).mkdir()
        ratios[name] = compare_on(name, scratch / name, options)
    if all(ratios.get(name) for name in PLAIN_WORKLOADS):
        plain = [ratios[name] for name in PLAIN_WORKLOADS]
        means = {peer: statistics.geometric_mean(each[peer] for each in plain) for peer in plain[0]}
        print(f"  geometric mean of {', '.join(PLAIN_WORKLOADS)}: {describe(means)}")


def peers(scratch: Path, options: Options) -> None:
    """Pages a CPU-second, peak memory and bytes stored, against spider and Scrapy. The first run builds them."""
    build_drivers(options)
    unshare = ["unshare", "--map-root-user", "--net", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        raise SystemExit("peers needs namespaces of its own; allow user namespaces, or run it as root")
    inside = [*unshare, sys.executable, "-u", __file__, str(scratch), json.dumps(asdict(options))]
    if status := subprocess.run(inside, check=False).returncode:
        raise SystemExit(status)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit("run tests/bench/run.py peers")
    set_up_namespaces(Path(sys.argv[1]))
    compare(Path(sys.argv[1]), Options(**json.loads(sys.argv[2])))
