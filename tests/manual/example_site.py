"""The sites that the manual names. They have few pages, since its commands wait a second for each."""

import http.server
import select
import socket
import ssl
import subprocess
import threading
from pathlib import Path
from urllib.parse import parse_qs

HOSTS = ["example.com", "app.example.com", "wiki.example.com"]
ADDRESS, PROXY_ADDRESS = ("127.0.0.1", 443), ("127.0.0.1", 3128)
PASSWORD, SESSION = "opensesame", "5f2b9c1e7a"


def page(title: str, content: str, language: str = "en") -> str:
    return f'<!doctype html><html lang="{language}"><title>{title}</title><main><h1>{title}</h1>{content}</main>'


PAGES = {
    "example.com/": page(
        "Harbour",
        """<article><p>The harbour has forty berths, and its office is open on every day of the year.</p>
        <p class="ad">Buy rope.</p></article>
        <a href="/docs/">Guide</a> <a href="/docs/page">Gezeiten</a> <a href="/gone">Ferries</a>""",
    ),
    "example.com/docs/": page(
        "Guide", '<p>Call the office before you enter, and keep to the green buoys.</p><a href="page">Gezeiten</a>'
    ),
    "example.com/docs/page": page(
        "Gezeiten", "<p>Das Wasser steigt zweimal am Tag, und bei Vollmond steigt es noch höher als sonst.</p>", "de"
    ),
    "example.com/shop": page(
        "Shop",
        """<ul><li class="tool"><h2>Awl</h2><a href="/shop">More</a>
        <span class="price">$1,299.50</span> <span class="tag">steel</span></li></ul>""",
    ),
    "app.example.com/": """<!doctype html><title>Berths</title><div id="root"></div>
        <script>root.innerHTML = "<h1>Berths</h1><p>Twelve of the forty berths are free tonight.</p>"</script>""",
    "wiki.example.com/": page("Wiki", '<p>Only members may read where the keys are.</p><a href="/logout">Log out</a>'),
}
LOGIN_PATH = "/index.php?title=Special:UserLogin"
LOGIN_FORM = page("Log in", '<form method="post"><input name="wpName"><input name="wpPassword" type="password"></form>')


class Site(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        host = self.headers["Host"]
        content = PAGES.get(host + self.path)
        if self.path == LOGIN_PATH:
            self.reply(200, LOGIN_FORM)
        elif content is None:
            self.reply(404, page("Not found", ""))
        elif host == "wiki.example.com" and f"session={SESSION}" not in self.headers.get("Cookie", ""):
            self.reply(401, LOGIN_FORM)
        else:
            self.reply(200, content)

    def do_POST(self) -> None:
        fields = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if fields == {"wpName": ["Ada"], "wpPassword": [PASSWORD]}:
            self.reply(303, "", ("Location", "/"), ("Set-Cookie", f"session={SESSION}; Path=/"))
        else:
            self.reply(403, LOGIN_FORM)

    def reply(self, status: int, content: str, *headers: tuple[str, str]) -> None:
        body = content.encode()
        self.send_response(status)
        for name, value in ("Content-Type", "text/html; charset=utf-8"), ("Content-Length", str(len(body))), *headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Proxy(http.server.BaseHTTPRequestHandler):
    """Leads every tunnel to the sites."""

    def do_CONNECT(self) -> None:
        with socket.create_connection(ADDRESS) as site:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other_end = {site: self.connection, self.connection: site}
            while data := (ready := select.select(list(other_end), [], [])[0][0]).recv(65536):
                other_end[ready].sendall(data)


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


def start(certificate: Path, key: Path) -> None:
    """Serves all the hosts over HTTPS, with a self-signed certificate that it writes, and a proxy."""
    names = ",".join(f"DNS:{host}" for host in HOSTS)
    request = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=manual
        -addext basicConstraints=critical,CA:FALSE -addext subjectAltName={names}"""
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = Server(ADDRESS, Site)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    for each in server, Server(PROXY_ADDRESS, Proxy):
        threading.Thread(target=each.serve_forever, daemon=True).start()
