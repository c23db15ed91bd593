"""Very many requests at once, whose bodies must wait in their sockets."""

import os
import threading
from pathlib import Path

from crawl import Crawl, Options
from web import Web, anchors, prose

PER_HOST = 40
# Real servers have kernels of their own. Left to itself, this one would put each whole page into the crawler's.
SERVER_SEND_BUFFER = 8192


def queued_bytes(web: Web) -> tuple[int, int]:
    """What the kernel holds for the crawler to read, and for the server to send."""
    ports = {f"{int(url.rstrip('/').rpartition(':')[2]):04X}" for url in web.urls}
    unread = unsent = 0
    for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
        _, local, remote, _, queues, _ = line.split(maxsplit=5)
        # 127.4.x.x, in the order of the bytes in memory.
        if remote[4:8] == "047F" and remote[9:] in ports:
            unread += int(queues[9:], 16)
        elif local[4:8] == "047F" and local[9:] in ports:
            unsent += int(queues[:8], 16)
    return unread, unsent


def flight(scratch: Path, options: Options) -> None:
    """10,000 requests at once, whose pages of 500 kB all arrive together."""
    bulk, hosts = prose("", 500_000), options.scaled(250)

    def route(path: str) -> list[bytes] | None:
        if path == "/":
            return [anchors(f"/{n}" for n in range(PER_HOST))]
        # The crawler also asks for a page that should not exist, which must not be counted.
        return [os.urandom(32).hex().encode(), bulk] if path[1:].isdigit() else None

    web = Web(route, hosts=hosts, latency=8, send_buffer=SERVER_SEND_BUFFER)
    done, samples = threading.Event(), [(0, 0)]

    def watch() -> None:
        while not done.wait(1):
            samples.append(queued_bytes(web))

    threading.Thread(target=watch, daemon=True).start()
    crawl = Crawl(scratch, "--per-host", str(PER_HOST), "--connections", str(hosts * PER_HOST), *web.urls)
    cost = crawl.finish(count_pages=True)
    done.set()
    requests = sum(path[1:].isdigit() for _, path in web.asked)
    unread, unsent = (max(side) / 1e6 for side in zip(*samples, strict=True))
    print(f"  {web.most_waiting} at once, {crawl.pages - hosts} pages for {requests} requests, {cost.megabytes:.0f} MB")
    print(f"  in the kernel, at most {unread:.0f} MB for the crawler and {unsent:.0f} MB for the server")
