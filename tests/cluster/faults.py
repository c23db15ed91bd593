#!/usr/bin/env python3
"""Crawls through one fault after another, against three NATS servers and S3.

It needs nats-server 2.10 or later, which NATS_SERVER may name, and minio, iproute2 and util-linux. Each node and
each NATS server has a network namespace, and all of it runs in one more, with no way out.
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
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

BINARY = os.path.abspath(os.environ.get("CRAWLHOST", Path(__file__).parents[2] / "target/release/crawlhost"))
NATS_SERVER = os.environ.get("NATS_SERVER", "nats-server")
NATS_ADDRESSES = ["10.7.0.11", "10.7.0.12", "10.7.0.13"]
HOSTS, DELAY, TAKEOVER_SECONDS = 24, 0.5, 30
S3_ADDRESS, STORE = "10.9.0.1", "s3://crawls/faults"
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")},
    **dict.fromkeys(["MINIO_ROOT_USER", "AWS_ACCESS_KEY_ID"], "dummy-key"),
    **dict.fromkeys(["MINIO_ROOT_PASSWORD", "AWS_SECRET_ACCESS_KEY"], "dummy-secret"),
    **dict.fromkeys(["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"], "off"),
    "AWS_ENDPOINT_URL": f"http://{S3_ADDRESS}:9000",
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


def start_s3() -> subprocess.Popen[bytes]:
    return spawn("s3", "minio", "server", "--address", f"{S3_ADDRESS}:9000", "--certs-dir", "certs", "s3")


class Machine:
    """A network namespace on the bridge."""

    def __init__(self, address: str) -> None:
        self.address, holder = address, spawn("holder", "unshare", "-n", "sleep", "3600")
        namespace = f"/proc/{holder.pid}/ns/net"
        wait_for("a namespace", lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        self.inside = ["nsenter", f"--net={namespace}"]
        run(f"ip link add name out{holder.pid} master bridge0 up type veth peer name eth0 netns {holder.pid}")
        for step in [f"addr add {address}/24 dev eth0", "link set eth0 up", "route add default via 10.7.0.1"]:
            run(f"ip {step}", *self.inside)

    @contextlib.contextmanager
    def cut_off_from(self, addresses: list[str]) -> Iterator[None]:
        others = [address for address in addresses if address != self.address]
        for address in others:
            run(f"ip route add blackhole {address}", *self.inside)
        yield
        for address in others:
            run(f"ip route del blackhole {address}", *self.inside)


class NatsServer(Machine):
    def start(self) -> None:
        routes = ",".join(f"nats://{address}:6222" for address in NATS_ADDRESSES if address != self.address)
        cluster = f"--cluster_name crawl --cluster nats://{self.address}:6222 --routes {routes}"
        flags = f"-js -a {self.address} -m 8222 -n {self.address} -sd nats-{self.address} {cluster}"
        self.process = spawn(f"nats-{self.address}", *self.inside, NATS_SERVER, *flags.split())

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def leads(self, is_roster: bool) -> bool:
        """Whether it leads the stream with the roster, or else the one with the messages, and both peers follow."""
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://{self.address}:8222/jsz?streams=true", timeout=5
            ) as reply:
                accounts = json.load(reply).get("account_details", [])
        except OSError:
            return False
        streams = [stream for account in accounts for stream in account.get("stream_detail", [])]
        groups = [stream.get("cluster", {}) for stream in streams if stream["name"].startswith("KV_") == is_roster]
        followers = [peer for it in groups if it.get("leader") == self.address for peer in it.get("replicas", [])]
        return sum(peer["current"] for peer in followers) == 2


def leader(servers: list[NatsServer], is_roster: bool) -> NatsServer:
    found: list[NatsServer] = []

    def look() -> bool:
        found.extend(server for server in servers if server.leads(is_roster))
        return bool(found)

    wait_for("a leader with two followers", look)
    return found[0]


class Node(Machine):
    def __init__(self, number: int) -> None:
        super().__init__(f"10.7.0.{number + 1}")
        self.name, servers = f"node-{number}", ",".join(f"nats://{address}" for address in NATS_ADDRESSES)
        flags = f"--cluster {servers} --store {STORE} --dir {self.name} --delay {DELAY}".split()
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


def report_pause(fault: str) -> None:
    """Watches the crawl for long enough that a permit from before the fault has run out."""
    since = time.monotonic()
    time.sleep(9)
    await_all_hosts()
    starts = [[since] + [start for start, *_ in requests if start > since] for requests in list(hits.values())]
    pause = max(later - earlier for it in starts for earlier, later in itertools.pairwise(it))
    print(f"{fault}: no host waited for more than {pause:.1f} s", flush=True)


@contextlib.contextmanager
def outage(what: str) -> Iterator[None]:
    """Waits until no node may fetch, checks that none does, and then lets the caller end the outage."""
    time.sleep(9)
    quiet = time.monotonic()
    time.sleep(2)
    assert all(requests[-1][0] < quiet for requests in hits.values()), f"a node went on fetching: {what}"
    yield
    print(f"{what}: the crawl went on {await_all_hosts():.1f} s after the restart", flush=True)


def fail_nodes() -> list[Node]:
    """Returns the nodes that are left."""
    first, second, third = Node(1), Node(2), Node(3)
    await_all_hosts()
    first.process.kill()
    shutil.rmtree(first.name)
    first.await_takeover("a node was killed with its disk")
    second.process.send_signal(signal.SIGSTOP)
    second.await_takeover("a node was frozen")
    second.process.send_signal(signal.SIGCONT)
    second.await_work()
    fourth = Node(4)
    third.await_work()
    # It can still reach the sites.
    with third.cut_off_from([*NATS_ADDRESSES, S3_ADDRESS]):
        third.await_takeover("a node was cut off")
    third.await_work()
    return [second, third, fourth]


def fail_nats(servers: list[NatsServer]) -> None:
    for is_roster, stream in (True, "roster"), (False, "queue"):
        server = leader(servers, is_roster)
        server.kill()
        report_pause(f"the leader of the {stream} was killed")
        server.start()
    # Its clients can still reach it, and get no answers.
    with leader(servers, is_roster=True).cut_off_from(NATS_ADDRESSES):
        report_pause("the leader was cut off from the other servers")
    leader(servers, is_roster=True)

    for loses_folders in False, True:
        for server in servers:
            server.kill()
            if loses_folders:
                shutil.rmtree(f"nats-{server.address}")
        with outage("all servers were killed" + " with their disks" * loses_folders):
            for server in servers:
                server.start()


def crawl() -> None:
    global last_page
    Path("s3/crawls").mkdir(parents=True)
    servers, s3 = [NatsServer(address) for address in NATS_ADDRESSES], start_s3()
    for server in servers:
        server.start()
    wait_for("S3", lambda: "API:" in Path("s3.log").read_text())
    nodes = fail_nodes()
    fail_nats(servers)
    s3.kill()
    with outage("S3 was killed"):
        start_s3()

    last_page = 5 + max(int(path[1:]) for it in list(hits.values()) for _, _, path, _ in it if path[1:].isdigit())
    for node in nodes:
        assert node.process.wait(timeout=300) == 0, f"{node.name} failed"


def least_gap(host: str, requests: list[tuple[float, float, str, str]]) -> float:
    """The shortest time from a reply to the next request, which must be the delay at least."""
    gap, index = min((later[0] - earlier[1], i) for i, (earlier, later) in enumerate(itertools.pairwise(requests)))
    around = "\n".join(map(str, requests[max(index - 4, 0) : index + 4]))
    assert gap >= DELAY, f"{host} got a request {gap:.3f} s after a reply:\n{around}"
    return gap


def check() -> None:
    rows = subprocess.check_output([BINARY, "export", "--store", STORE], env=ENVIRONMENT).splitlines()
    wanted = [url(host, page) for host in range(HOSTS) for page in range(last_page + 1)]
    assert sorted(json.loads(row)["url"] for row in rows) == sorted(wanted), f"{len(rows)} rows for {len(wanted)} pages"
    gap = min(least_gap(host, sorted(requests)) for host, requests in hits.items())
    repeats = sum(path[1:].isdigit() for it in hits.values() for _, _, path, _ in it) - len(wanted)
    print(f"{len(wanted)} pages, each exported once; {repeats} fetched again; least gap {gap:.3f} s")


def main() -> None:
    if sys.argv[1:] != ["--isolated"]:
        os.execvp("unshare", ["unshare", "-n" if os.geteuid() == 0 else "-rn", sys.executable, __file__, "--isolated"])
    # Without an address of its own, a bridge may take that of a new port, which cuts off the machines that it has.
    bridge = "link add name bridge0 address 02:00:00:00:00:01 up type bridge"
    for step in ["link set lo up", bridge, "addr add 10.7.0.1/24 dev bridge0"]:
        run(f"ip {step}")
    for addresses in [f"{S3_ADDRESS}/32", "10.8.0.0/24"]:
        run(f"ip addr add {addresses} dev lo")
    server = http.server.ThreadingHTTPServer(("", 8080), Site)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        try:
            crawl()
            check()
        except BaseException:
            for log in sorted(Path().glob("n*-*.log")):
                print(f"{log}:\n{log.read_text()[-5000:]}", file=sys.stderr)
            raise
        finally:
            for process in processes:
                process.kill()
                process.wait()


if __name__ == "__main__":
    main()
