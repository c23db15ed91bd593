"""Simulates a large cluster that is spread over the world: real nodes, behind a relay that delays them."""

import asyncio
import contextlib
import json
import random
import socket
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from crawl import BINARY
from web import Web, anchors, free_port, prose

SIZES = [4, 16, 64]
# To NATS and back. What one node sends another takes as long.
ROUND_TRIP = 0.08
HOSTS_PER_NODE, LINKS_TO_OTHER_HOSTS = 4, 10
# Two checkpoints of the largest cluster.
MEASURED_SECONDS = 64
CHECKPOINTS_IN_A_MONTH = 30 * 28_800


class Relay:
    """Delays each connection to NATS, and counts its bytes."""

    def __init__(self, nats_port: int) -> None:
        self.nats_port, self.bytes = nats_port, list[int]()
        listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = listener.getsockname()[1]
        threading.Thread(target=asyncio.run, args=[self.serve(listener)], daemon=True).start()

    async def serve(self, listener: socket.socket) -> None:
        server = await asyncio.start_server(self.connect, sock=listener)
        await server.serve_forever()

    async def connect(self, from_node: asyncio.StreamReader, to_node: asyncio.StreamWriter) -> None:
        from_nats, to_nats = await asyncio.open_connection("127.0.0.1", self.nats_port)
        self.bytes.append(0)
        connection = len(self.bytes) - 1
        await asyncio.gather(self.pump(connection, from_node, to_nats), self.pump(connection, from_nats, to_node))

    async def pump(self, connection: int, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with contextlib.suppress(ConnectionError), contextlib.closing(sink):
            while data := await source.read(1 << 20):
                self.bytes[connection] += len(data)
                asyncio.get_running_loop().call_later(ROUND_TRIP / 2, write_if_open, sink, data)


def write_if_open(sink: asyncio.StreamWriter, data: bytes) -> None:
    if not sink.is_closing():
        sink.write(data)


@contextlib.contextmanager
def running(command: list[str | Path], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def nats(scratch: Path) -> Iterator[int]:
    port = free_port()
    with running(["nats-server", "-js", "-a", "127.0.0.1", "-p", str(port), "-sd", scratch / "nats"], scratch / "log"):
        time.sleep(1)
        yield port


def endless_web(hosts: int) -> Web:
    def route(_: str) -> list[bytes]:
        links = (f"{random.choice(web.urls)}{random.randrange(10**6)}" for _ in range(LINKS_TO_OTHER_HOSTS))
        return [prose(str(random.random()), 2000), anchors(links)]

    web = Web(route, hosts=hosts)
    return web


def shares(port: int) -> list[int]:
    command = [str(BINARY), "status", "--json", "--cluster", f"nats://127.0.0.1:{port}"]
    answer = subprocess.run(command, capture_output=True, check=False).stdout
    return [node["partitions"] for node in json.loads(answer)["nodes"]] if answer else []


def measure(scratch: Path, count: int) -> None:
    web = endless_web(count * HOSTS_PER_NODE)
    logs = [scratch / f"{number}.log" for number in range(count)]
    with nats(scratch) as port, contextlib.ExitStack() as nodes:
        relay, started = Relay(port), time.monotonic()
        flags = ["--cluster", f"nats://127.0.0.1:{relay.port}", "--store", f"file://{scratch}/store"]
        for number, log in enumerate(logs):
            seeds = web.urls if number == 0 else []
            nodes.enter_context(running([BINARY, "--dir", scratch / str(number), *flags, *seeds], log))
            while number == 0 and "Joined" not in log.read_text():
                time.sleep(0.1)
            # All nodes share the processors of one machine.
            time.sleep(0.25)
        while shares(port) != [1024 // count] * count:
            time.sleep(2)
        settled = time.monotonic() - started
        time.sleep(MEASURED_SECONDS / 2)
        bytes_before, pages_before = list(relay.bytes), len(web.asked)
        time.sleep(MEASURED_SECONDS)
        traffic = [(now - then) / MEASURED_SECONDS / 1000 for now, then in zip(relay.bytes, bytes_before, strict=False)]
        pages = (len(web.asked) - pages_before) / MEASURED_SECONDS / count
    warnings = [line for log in logs for line in log.read_text().splitlines() if line.startswith("warning")]
    lapses = sum("has not renewed its lease" in line for line in warnings)
    print(
        f"  {count} nodes: even shares after {settled:.0f} s; {pages:.1f} pages and "
        f"{statistics.mean(traffic):.1f} kB (at most {max(traffic):.1f}) a second for each; "
        f"{len(relay.bytes) - count} reconnections, {lapses} leases lapsed, {len(warnings)} warnings",
        *warnings[:3],
        sep="\n    ",
        flush=True,
    )


def seconds_to_join(scratch: Path, port: int, *seeds: str) -> float:
    flags = ["--cluster", f"nats://127.0.0.1:{port}", "--store", f"file://{scratch}/store", "--delay", "0"]
    started = time.monotonic()
    with running([BINARY, "--dir", scratch / "node", *flags, *seeds], scratch / "node.log") as node:
        while "Joined" not in (scratch / "node.log").read_text() and node.poll() is None:
            time.sleep(0.002)
        seconds = time.monotonic() - started
        if node.wait():
            raise SystemExit((scratch / "node.log").read_text())
    return seconds


def old_crawl(scratch: Path) -> None:
    with nats(scratch) as port:
        seconds_to_join(scratch, port, Web(lambda path: [prose(path, 100)]).urls[0])
        new = statistics.median(seconds_to_join(scratch, port) for _ in range(5))
        for number in range(CHECKPOINTS_IN_A_MONTH):
            (scratch / f"store/checkpoints/{number:012}-{10**6 + number}").touch()
        old = statistics.median(seconds_to_join(scratch, port) for _ in range(5))
    print(f"  a join takes {new:.2f} s, and {old:.2f} s with {CHECKPOINTS_IN_A_MONTH:,} checkpoints in the store")


def scale(scratch: Path) -> None:
    """4, 16 and 64 nodes that are 80 ms from NATS, with the same load on each, and a join to a month-old crawl."""
    for count in SIZES:
        (scratch / str(count)).mkdir()
        measure(scratch / str(count), count)
    old_crawl(scratch)
