#!/usr/bin/env python3
"""Crawls through one fault after another, with each node in a network namespace, against real NATS and S3.

It needs nats-server, minio, iproute2 and util-linux. All of it runs in a namespace of its own, with no way out.
"""

import collections
import contextlib
import http.server
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

BINARY = os.path.abspath(os.environ.get("CRAWLHOST", Path(__file__).parents[2] / "target/release/crawlhost"))
HOSTS, DELAY, TAKEOVER_SECONDS = 24, 0.5, 30
SERVICES, STORE = "10.9.0.1", "s3://crawls/faults"
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")},
    **dict.fromkeys(["MINIO_ROOT_USER", "AWS_ACCESS_KEY_ID"], "dummy-key"),
    **dict.fromkeys(["MINIO_ROOT_PASSWORD", "AWS_SECRET_ACCESS_KEY"], "dummy-secret"),
    **dict.fromkeys(["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"], "off"),
    "AWS_ENDPOINT_URL": f"http://{SERVICES}:9000",
    "AWS_ALLOW_HTTP": "true",
}

# For each host: the start and end of each request, its path and the node that made it.
hits: dict[str, list[tuple[float, float, str, str]]] = collections.defaultdict(list)
# The last page of every host. There is none until the faults are over, so that the crawl cannot end before.
last_page = sys.maxsize
processes: list[subprocess.Popen[bytes]] = []


def url(host: int, page: int) -> str:
    return f"http://10.8.0.{host % HOSTS + 1}:8080/{page}"


class Site(http.server.BaseHTTPRequestHandler):
    """Each page leads to its host's next, and to the same page of the next host."""

    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        start, address = time.monotonic(), self.connection.getsockname()[0]
        status, body = 404, ""
        if self.path[1:].isdigit():
            host, page, rng = int(address.split(".")[3]) - 1, int(self.path[1:]), random.Random(address + self.path)
            words = " ".join("".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(40))
            links = [url(host, min(page + 1, last_page)), url(host + 1, page)]
            status, body = 200, f"<p>{words}</p>" + "".join(f"<a href={link}>link</a>" for link in links)
        time.sleep(0.02)
        hits[address].append((start, time.monotonic(), self.path, self.headers["User-Agent"].split("/")[1]))
        head = f"HTTP/1.1 {status} -\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            super().handle()


def run(command: str, *before: str) -> None:
    subprocess.run([*before, *command.split()], check=True)


def spawn(name: str, *command: str) -> subprocess.Popen[bytes]:
    with open(f"{name}.log", "ab") as log:
        processes.append(subprocess.Popen(command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=log, stderr=log))
    return processes[-1]


def wait_for(what: str, condition: Callable[[], object], seconds: float = 120) -> float:
    start = time.monotonic()
    while not condition():
        assert time.monotonic() - start < seconds, f"waited {seconds} s in vain for {what}"
        time.sleep(0.1)
    return time.monotonic() - start


def start_nats() -> subprocess.Popen[bytes]:
    return spawn("nats", "nats-server", "-js", "-a", SERVICES, "-sd", "nats")


def start_s3() -> subprocess.Popen[bytes]:
    return spawn("s3", "minio", "server", "--address", f"{SERVICES}:9000", "--certs-dir", "certs", "s3")


class Node:
    def __init__(self, number: int) -> None:
        self.name, holder = f"node-{number}", spawn("holder", "unshare", "-n", "sleep", "3600")
        namespace = f"/proc/{holder.pid}/ns/net"
        wait_for("a namespace", lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        self.inside = ["nsenter", f"--net={namespace}"]
        run(f"ip link add name out{number} master bridge0 up type veth peer name eth0 netns {holder.pid}")
        for step in [f"addr add 10.7.0.{number + 1}/24 dev eth0", "link set eth0 up", "route add default via 10.7.0.1"]:
            run(f"ip {step}", *self.inside)
        flags = f"--cluster nats://{SERVICES} --store {STORE} --dir {self.name} --delay {DELAY}".split()
        seeds = [url(host, 0) for host in range(HOSTS)]
        self.process = spawn(self.name, *self.inside, BINARY, *flags, "--user-agent", f"crawlhost/{self.name}", *seeds)
        self.await_work()

    def hosts(self) -> list[str]:
        """Those that it was the last to ask."""
        return [host for host, requests in list(hits.items()) if requests[-1][3] == self.name]

    def await_work(self) -> None:
        since = time.monotonic()
        wait_for(f"{self.name} to fetch", lambda: any(hits[host][-1][0] > since for host in self.hosts()))

    def await_takeover(self, fault: str) -> None:
        hosts = len(self.hosts())
        seconds = wait_for(f"the hosts of {self.name}", lambda: not self.hosts(), TAKEOVER_SECONDS)
        print(f"{fault}: its {hosts} hosts went on after {seconds:.1f} s", flush=True)


def await_all_hosts() -> float:
    since = time.monotonic()
    return wait_for("every host", lambda: sum(it[-1][0] > since for it in list(hits.values())) == HOSTS)


def restart(name: str, server: subprocess.Popen[bytes], start: Callable[[], object]) -> None:
    server.kill()
    time.sleep(12)
    quiet = time.monotonic()
    time.sleep(3)
    assert all(requests[-1][0] < quiet for requests in hits.values()), f"a node went on fetching without {name}"
    start()
    print(f"{name} was away for 15 s: the crawl went on {await_all_hosts():.1f} s after", flush=True)


def crawl() -> None:
    global last_page
    Path("s3/crawls").mkdir(parents=True)
    nats, s3 = start_nats(), start_s3()
    wait_for("S3", lambda: "API:" in Path("s3.log").read_text())
    first, second, third = Node(1), Node(2), Node(3)
    await_all_hosts()

    first.process.kill()
    shutil.rmtree(first.name)
    first.await_takeover("killed with its disk")
    second.process.send_signal(signal.SIGSTOP)
    second.await_takeover("frozen")
    second.process.send_signal(signal.SIGCONT)
    second.await_work()
    fourth = Node(4)
    third.await_work()
    # It can still reach the sites.
    run(f"ip route add blackhole {SERVICES}", *third.inside)
    third.await_takeover("cut off")
    run(f"ip route del blackhole {SERVICES}", *third.inside)
    third.await_work()
    restart("NATS", nats, start_nats)
    restart("S3", s3, start_s3)

    last_page = 5 + max(int(path[1:]) for it in list(hits.values()) for _, _, path, _ in it if path[1:].isdigit())
    for node in [second, third, fourth]:
        assert node.process.wait(timeout=300) == 0, f"{node.name} failed"


def check() -> None:
    rows = subprocess.check_output([BINARY, "export", "--store", STORE], env=ENVIRONMENT).splitlines()
    wanted = [url(host, page) for host in range(HOSTS) for page in range(last_page + 1)]
    assert sorted(json.loads(row)["url"] for row in rows) == sorted(wanted), f"{len(rows)} rows for {len(wanted)} pages"
    gap = min(later[0] - earlier[1] for it in hits.values() for earlier, later in itertools.pairwise(sorted(it)))
    assert gap >= DELAY, f"a host got a request {gap:.3f} s after a reply"
    repeats = sum(path[1:].isdigit() for it in hits.values() for _, _, path, _ in it) - len(wanted)
    print(f"{len(wanted)} pages, each exported once; {repeats} fetched again; least gap {gap:.3f} s")


def main() -> None:
    if sys.argv[1:] != ["--isolated"]:
        os.execvp("unshare", ["unshare", "-n" if os.geteuid() == 0 else "-rn", sys.executable, __file__, "--isolated"])
    for step in ["link set lo up", "link add name bridge0 up type bridge", "addr add 10.7.0.1/24 dev bridge0"]:
        run(f"ip {step}")
    for addresses in [f"{SERVICES}/32", "10.8.0.0/24"]:
        run(f"ip addr add {addresses} dev lo")
    server = http.server.ThreadingHTTPServer(("", 8080), Site)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        try:
            crawl()
            check()
        except BaseException:
            for log in sorted(Path().glob("node-*.log")):
                print(f"{log}:\n{log.read_text()}", file=sys.stderr)
            raise
        finally:
            for process in processes:
                process.kill()
                process.wait()


if __name__ == "__main__":
    main()
