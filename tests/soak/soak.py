#!/usr/bin/env python3
"""Runs one recrawl through kills, prunes, swaps and a full disk, and checks that it is none the worse.

It runs in namespaces of its own, where loopback is the only network and the crawl's disk is a small tmpfs. Rounds of
accidents alternate with calm stretches, in which one process runs on, so that its memory and open files can be watched.
"""

import argparse
import collections
import contextlib
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hosts import Host, OrdinarySite, hostile_hosts

PROJECT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("CRAWLHOST", str(PROJECT / "target/release/crawlhost"))
SWAPPED_PLUGINS = [PROJECT / "tests/release/pins/0.1.0" / name for name in ["newest-first.wasm", "reading-time.wasm"]]
DELAY = 0.5
ROUNDS = 4
CALM_SHARE = 1 / 3
# After a calm stretch, the export must have every page and every edit that is this old.
MAX_LAG_SECONDS = 150
PRUNE_AGE = "6m"
INSIDE = "SOAK_INSIDE"


class Soak:
    def __init__(self, scratch: Path, seed: int) -> None:
        self.rng = random.Random(seed)
        self.disk, self.log, self.plugin = scratch / "disk", scratch / "log", scratch / "swapped.wasm"
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", self.disk], check=True)
        shutil.copy(SWAPPED_PLUGINS[0], self.plugin)
        self.sites = [OrdinarySite(f"site {number}") for number in range(11)]
        self.sites.append(OrdinarySite("slow site", first_pages=5, crawl_delay=1))
        self.hosts = [site.host for site in self.sites] + hostile_hosts()
        self.accidents: collections.Counter[str] = collections.Counter()
        self.problems: list[str] = []
        self.exported: set[str] = set()

    def command(self, *words: str) -> list[str]:
        return [BINARY, *words, "--dir", str(self.disk / "crawl")]

    def start(self, *words: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(self.command(*words), stdout=log, stderr=log)

    def start_crawl(self) -> subprocess.Popen[bytes]:
        self.log.write_text("")
        pace = f"--delay {DELAY} --timeout 3 --max-size 1MB --recrawl-min 20s --recrawl-start 20s --recrawl-max 40s"
        seeds = [f"{host.origin}/" for host in self.hosts]
        return self.start("--recrawl", "--plugins", str(self.plugin), *pace.split(), *seeds)

    def complain(self, problem: str) -> None:
        print(f"PROBLEM: {problem}", flush=True)
        self.problems.append(problem)

    def kill(self, crawl: subprocess.Popen[bytes], *excuses: str) -> bool:
        """Returns whether it was still running. If not, its log must have one of the excuses."""
        crawl.kill()
        said = self.log.read_text() if crawl.wait() else "nothing wrong"
        was_running = crawl.returncode == -signal.SIGKILL
        if "panicked" in said or not (was_running or any(excuse in said for excuse in excuses)):
            self.complain(f"the crawl ended with status {crawl.returncode}, and said:\n{said[-2000:]}")
        return was_running

    def have_an_accident(self, mean_seconds: float) -> None:
        crawl, lifetime = self.start_crawl(), self.rng.uniform(0, 2 * mean_seconds)
        kind = self.rng.choices(["kill", "prune", "swap", "ctl", "full disk"], [84, 5, 4, 4, 3])[0]
        time.sleep(lifetime / 2)
        other = None
        if kind == "prune":
            other = self.start("prune", "--older-than", PRUNE_AGE)
        elif kind == "ctl":
            other = self.start("ctl", "load", "keywords", "--set", f"words=version{self.rng.randrange(9)}")
        elif kind == "swap":
            shutil.copy(self.rng.choice(SWAPPED_PLUGINS), self.plugin)
        elif kind == "full disk":
            with contextlib.suppress(OSError), (self.disk / "ballast").open("wb", buffering=0) as ballast:
                os.posix_fallocate(ballast.fileno(), 0, max(1, shutil.disk_usage(self.disk).free - (1 << 20)))
                ballast.seek(0, os.SEEK_END)
                while ballast.write(bytes(4096)):
                    pass
        time.sleep(lifetime / 2 + (2 if kind == "full disk" else 0))

        # A command that comes before the crawl has started takes the folder.
        excuses = {"full disk": ["disk is full"], "prune": ["in use"], "ctl": ["in use"]}.get(kind, [])
        self.accidents["kill"] += self.kill(crawl, *excuses)
        self.accidents[kind] += kind != "kill"
        if other:
            other.kill()
            other.wait()
        (self.disk / "ballast").unlink(missing_ok=True)

    def run_calmly(self, seconds: float) -> tuple[int, int]:
        """Returns the most megabytes and open files of the last fifth."""
        crawl, fifths = self.start_crawl(), []
        for fifth in range(5):
            if fifth == 2 and self.start("prune", "--older-than", PRUNE_AGE).wait():
                self.complain(f"a prune failed:\n{self.log.read_text()[-2000:]}")
            samples = []
            for _ in range(10):
                time.sleep(seconds / 50)
                samples.append(usage_of(crawl.pid))
            fifths.append((max(memory for memory, _ in samples), max(files for _, files in samples)))
        self.check_export()
        self.accidents["kill"] += self.kill(crawl)
        print(f"  MB and open files in each fifth of a calm stretch: {fifths}", flush=True)
        if fifths[-1][0] > 1.25 * fifths[1][0] or fifths[-1][1] > fifths[1][1] + 20:
            self.complain("memory or open files grew within one process")
        return fifths[-1]

    def check_export(self) -> None:
        due = time.monotonic() - MAX_LAG_SECONDS
        rows = [json.loads(line) for line in subprocess.check_output(self.command("export")).splitlines()]
        by_url = {row["url"]: row for row in rows}
        if len(by_url) < len(rows):
            self.complain("a URL was exported twice")
        expected = 0
        for site in self.sites:
            for number in range(site.pages_at(time.monotonic())):
                url = f"{site.host.origin}/{number or ''}"
                row = by_url.get(url)
                if not row and number >= site.pages_at(due) and url not in self.exported:
                    continue
                expected += 1
                versions = range(site.version_at(number, due), site.version_at(number, time.monotonic()) + 1)
                if not row or row["error"] or row["title"] not in [site.title(number, it) for it in versions]:
                    self.complain(f"{url} is lost or out of date: {str(row)[:300]}")
                self.exported.add(url)
        print(f"  {expected} ordinary pages checked, of {len(rows)} rows", flush=True)

    def check_delay(self, host: Host) -> float:
        """Returns the least gap between two requests, as a share of the delay that held."""
        # Crawl-delay holds once robots.txt has been read, which it has been when a page is asked for.
        first_page = next((at for at, path in host.asked if path != "/robots.txt"), 0.0)
        gaps = [
            (later - earlier) / max(DELAY, host.crawl_delay if earlier >= first_page else 0)
            for (earlier, _), (later, _) in itertools.pairwise(host.asked)
        ]
        if broken := sum(gap < 1 for gap in gaps):
            self.complain(f"{host.name}: {broken} requests came too soon, at {min(gaps):.0%} of the delay")
        return min(gaps)

    def run(self, minutes: float, kills: int) -> None:
        # The first run compiles the plugins, which no later one would live long enough to finish.
        for plugin in SWAPPED_PLUGINS:
            warm_up = [BINARY, "--demo", "--quiet", "--plugins", str(plugin), "keywords", "--set", "keywords.words=a"]
            subprocess.run([*warm_up, "--delay", "0", "--dir", self.log.with_name(plugin.stem)], check=True)
        began, seconds, usages = time.monotonic(), 60 * minutes, []
        for done in range(1, ROUNDS + 1):
            while self.accidents["kill"] < kills * done / ROUNDS:
                self.have_an_accident(seconds * (1 - CALM_SHARE) / kills)
            print(f"At {(time.monotonic() - began) / 60:.0f} minutes: {dict(self.accidents)}", flush=True)
            usages.append(self.run_calmly(seconds * CALM_SHARE / ROUNDS))
        if usages[-1][0] > 1.25 * usages[0][0] or usages[-1][1] > usages[0][1] + 20:
            self.complain(f"memory or open files grew from round to round: {usages}")

        subprocess.run(self.command("repair"), check=True, capture_output=True)
        self.check_export()
        least_gap = min(self.check_delay(host) for host in self.hosts)
        requests = sum(len(host.asked) for host in self.hosts)
        print(f"{(time.monotonic() - began) / 60:.0f} minutes, {dict(self.accidents)}, {requests} requests.")
        print(f"The least gap was {least_gap:.1%} of the delay. {len(self.problems)} problems.")


def usage_of(pid: int) -> tuple[int, int]:
    resident_pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return resident_pages * os.sysconf("SC_PAGE_SIZE") // 10**6, len(os.listdir(f"/proc/{pid}/fd"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if INSIDE not in os.environ:
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        unshare = ["unshare", "--map-root-user", "--net", "--mount", sys.executable, *sys.argv]
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(subprocess.run(unshare, env=environment | {INSIDE: scratch}, check=False).returncode)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    soak = Soak(Path(os.environ[INSIDE]), options.seed)
    soak.run(options.minutes, options.kills)
    sys.exit(bool(soak.problems))


if __name__ == "__main__":
    main()
