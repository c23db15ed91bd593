"""Measures a process together with all that it starts, whatever else the machine is doing."""

import contextlib
import os
from pathlib import Path


def stat_of(pid: int) -> list[str] | None:
    """The fields of /proc/PID/stat from the state on, or None if the process has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return fields if fields and fields[0] != "Z" else None


def cpu_seconds_of(pid: int) -> float:
    """A running process's own CPU time."""
    return sum(map(int, (stat_of(pid) or [])[11:13])) / os.sysconf("SC_CLK_TCK")


class Family:
    """A process and its descendants. Call `sample` often: what one uses after its last sample is not counted."""

    def __init__(self, root: int) -> None:
        self.root = root
        self.ticks = {root: 0}

    def sample(self) -> None:
        for pid in sorted(int(entry.name) for entry in Path("/proc").glob("[0-9]*")):
            stat = stat_of(pid)
            if stat and (pid in self.ticks or int(stat[1]) in self.ticks):
                self.ticks[pid] = int(stat[11]) + int(stat[12])

    def cpu_seconds(self) -> float:
        return sum(self.ticks.values()) / os.sysconf("SC_CLK_TCK")

    def own_cpu_seconds(self) -> float:
        return self.ticks[self.root] / os.sysconf("SC_CLK_TCK")

    def living(self) -> list[int]:
        return [pid for pid in self.ticks if stat_of(pid)]

    def megabytes(self) -> float:
        """Their memory, with each shared page counted once."""
        kilobytes = 0
        for pid in self.living():
            with contextlib.suppress(OSError, IndexError):
                kilobytes += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        return kilobytes * 1024 / 1e6
