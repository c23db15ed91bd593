"""Runs the crawler, and takes its measure."""

import json
import os
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from family import cpu_seconds_of

PROJECT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("CRAWLHOST", PROJECT / "target/release/crawlhost")
CORES = os.sched_getaffinity(0)
CORE = max(CORES)


@dataclass
class Options:
    """What the command line asks of the benchmarks that can be made shorter."""

    rounds: int
    scale: float
    workloads: list[str]
    crawlers: list[str]

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))


@dataclass
class Cost:
    cpu: float
    megabytes: float


class Process:
    """A crawler, on one core unless it is given all."""

    def __init__(self, command: list[str | Path], all_cores: bool = False) -> None:
        self.started = time.monotonic()
        cores = ",".join(map(str, CORES)) if all_cores else str(CORE)
        self.process = subprocess.Popen(["taskset", "-c", cores, *command])

    def peak_megabytes(self) -> float:
        # A child's own figure would count this process's memory, which it shares until it runs the crawler.
        lines = [line.split() for line in Path(f"/proc/{self.process.pid}/status").read_text().splitlines()]
        return next((int(line[1]) * 1024 / 1e6 for line in lines if line[0] == "VmHWM:"), 0.0)

    def wait(self, most_cpu_seconds: float | None = None) -> Cost:
        peak, is_killed = 0.0, False
        while (ended := os.wait4(self.process.pid, os.WNOHANG))[0] == 0:
            peak = max(peak, self.peak_megabytes())
            if most_cpu_seconds and cpu_seconds_of(self.process.pid) > most_cpu_seconds:
                os.kill(self.process.pid, signal.SIGKILL)
                is_killed = True
            time.sleep(0.02)
        self.process.returncode = os.waitstatus_to_exitcode(ended[1])
        if self.process.returncode not in (0, 130) and not is_killed:
            raise SystemExit(f"the crawl failed with status {self.process.returncode}")
        return Cost(ended[2].ru_utime + ended[2].ru_stime, peak)


class Crawl(Process):
    """A new crawl by crawlhost, in a folder that is removed when it has been measured."""

    def __init__(self, scratch: Path, *flags: str | Path) -> None:
        self.folder = scratch / "crawl"
        super().__init__([BINARY, "--dir", self.folder, "--delay", "0", "--quiet", *flags])
        self.pages = 0

    def ask(self, *command: str) -> tuple[dict[str, Any], float]:
        """A command's answer, and the seconds that it took."""
        started = time.monotonic()
        answer = subprocess.check_output([BINARY, *command, "--dir", self.folder, "--json"])
        return json.loads(answer), time.monotonic() - started

    def finish(self, count_pages: bool = False) -> Cost:
        cost = self.wait()
        if count_pages:
            index = subprocess.check_output([BINARY, "export", "--dir", self.folder, "--format", "cdxj"])
            self.pages = index.count(b'"status":"200"')
        shutil.rmtree(self.folder)
        return cost
