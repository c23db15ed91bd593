"""What a cluster costs, over one machine."""

import json
import random
import shutil
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

from crawl import Crawl
from web import Web, anchors, free_port, prose

HOSTS, PAGES_EACH, NODES = 200, 200, 3


def serve() -> Web:
    """Pages of 100 kB with 100 links, a tenth of which lead to other hosts."""
    rng = random.Random(1)
    passages = [prose(str(n), 3000) for n in range(1000)]
    own = [anchors(f"/{rng.randrange(PAGES_EACH)}" for _ in range(90)) for _ in range(1000)]

    def route(_: str) -> list[bytes]:
        away = anchors(f"{rng.choice(web.urls)}{rng.randrange(PAGES_EACH)}" for _ in range(10))
        return [b"".join([prose(str(rng.random()), 1), *rng.choices(passages, k=30), rng.choice(own), away])]

    web = Web(route, hosts=HOSTS)
    return web


def on_nodes(scratch: Path, web: Web) -> tuple[float, float, float]:
    """The nodes' CPU-seconds, and the messages and bytes that NATS took in."""
    port, monitor = free_port(), free_port()
    command = f"nats-server -js -a 127.0.0.1 -p {port} -m {monitor} -sd {scratch}/nats".split()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(1)
            flags = "--cluster", f"nats://127.0.0.1:{port}", "--store", f"file://{scratch}/store", *web.urls
            nodes = [Crawl(scratch / str(number), *flags) for number in range(NODES)]
            cpu = sum(node.finish().cpu for node in nodes)
            counts = json.load(urllib.request.urlopen(f"http://127.0.0.1:{monitor}/varz"))
        finally:
            server.terminate()
    return cpu, counts["in_msgs"], counts["in_bytes"]


def cluster(scratch: Path) -> None:
    """40,000 pages on one machine, and on three nodes that share its core, with a folder as their store."""
    web, pages, rounds = serve(), HOSTS * (PAGES_EACH + 1), []
    for _ in range(3):
        web.asked.clear()
        alone = Crawl(scratch, *web.urls).finish().cpu
        cpu, messages, size = on_nodes(scratch / "cluster", web)
        if (asked := sum("." not in path for _, path in web.asked)) != 2 * pages:
            raise SystemExit(f"the two crawls asked for {asked} pages, and not for {pages} each")
        rounds.append((cpu / alone, 1000 * alone / pages, messages / pages, size / pages))
        shutil.rmtree(scratch / "cluster")
    ratio, alone, messages, size = map(statistics.median, zip(*rounds, strict=True))
    print(f"  {ratio:.2f} times one machine's {alone:.2f} ms a page ({min(rounds)[0]:.2f} to {max(rounds)[0]:.2f})")
    print(f"  {messages:.3f} messages and {size:.0f} bytes into NATS a page")
