"""The machine as the manual's commands see it: loopback is the only network, and has the hosts that they name."""

import os
import socket
import subprocess
import time
from pathlib import Path

import example_site

# With process IDs of its own, nothing that the test starts outlives it.
UNSHARE = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
# Root would run the browser as `nobody`, who does not exist in this namespace.
AS_A_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
# The value of each of the keys that the manual leaves out as `…`.
S3_KEY = "dummy-key"
NATS_SERVERS = {"127.0.0.2": "n1.internal n2.internal n3.internal", "127.0.0.3": "new.internal"}


def environment(scratch: Path) -> dict[str, str]:
    """It has none of the user's proxies, keys or files, but for the cache of compiled plugins."""
    return {
        "PATH": f"{scratch / 'bin'}:{os.environ['PATH']}",
        "HOME": str(scratch / "home"),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "LANG": "C.UTF-8",
        "SSL_CERT_FILE": str(scratch / "certificate.pem"),
        "AWS_ENDPOINT_URL": "http://127.0.0.1:9000",
        "AWS_ALLOW_HTTP": "true",
        **dict.fromkeys(["MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"], S3_KEY),
        **dict.fromkeys(["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"], "off"),
        # What the manual takes to be set.
        "SESSION": example_site.SESSION,
    }


def start(address: str, port: int, *command: str | Path) -> None:
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((address, port)) == 0:
                return
        time.sleep(0.05)
    raise SystemExit(f"{command[0]} did not start")


def set_up(scratch: Path) -> None:
    """Run this only under `UNSHARE`."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    hosts = {"127.0.0.1": " ".join(["localhost", "proxy.internal", *example_site.HOSTS]), **NATS_SERVERS}
    files = {
        "hosts": "".join(f"{address} {names}\n" for address, names in hosts.items()),
        "resolv.conf": "nameserver 127.0.0.1\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }
    for name, text in files.items():
        (scratch / name).write_text(text)
        subprocess.run(["mount", "--bind", scratch / name, f"/etc/{name}"], check=True)
    for folder in "home", "s3/crawls":
        (scratch / folder).mkdir(parents=True)
    example_site.start(scratch / "certificate.pem", scratch / "key.pem")
    start("127.0.0.1", 9000, "minio", "server", "--address", "127.0.0.1:9000", scratch / "s3")
    for address in NATS_SERVERS:
        start(address, 4222, "nats-server", "-js", "-a", address, "-sd", scratch / address)
