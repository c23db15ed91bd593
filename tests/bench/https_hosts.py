"""Writes the files of the `web` workload: each host's compressed pages and certificate, and nginx's settings.

    https_hosts.py FOLDER HOSTS PAGES_EACH

It runs in Scrapy's environment, which has brotli and cryptography.
"""

import datetime
import gzip
import sys
from dataclasses import dataclass
from pathlib import Path

import brotli  # type: ignore[import-untyped]
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from names import address_of, name_of
from pages import Site

Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey


@dataclass
class Holder:
    name: str
    key: Key

    def subject(self) -> x509.Name:
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, self.name)])

    def certify(self, holder: "Holder", is_authority: bool) -> bytes:
        today, key = datetime.datetime.now(datetime.UTC), holder.key.public_key()
        builder = (
            x509.CertificateBuilder(self.subject(), holder.subject(), key, x509.random_serial_number())
            .not_valid_before(today - datetime.timedelta(days=1))
            .not_valid_after(today + datetime.timedelta(days=3650))
            .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        )
        if not is_authority:
            builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(holder.name)]), critical=False)
        is_p384 = self.key.key_size == 384
        return builder.sign(self.key, hashes.SHA384() if is_p384 else hashes.SHA256()).public_bytes(Encoding.PEM)


def rsa_key(bits: int) -> Key:
    return rsa.generate_private_key(65537, bits)


def write_certificates(folder: Path, hosts: int) -> None:
    """The hosts take turns at three usual kinds of chain, each with one intermediate certificate."""
    p256, p384 = ec.SECP256R1(), ec.SECP384R1()
    rsa_root, ec_root = Holder("RSA root", rsa_key(4096)), Holder("EC root", ec.generate_private_key(p384))
    chains = [
        (rsa_root, Holder("RSA issuer", rsa_key(2048)), rsa_key(2048)),
        (rsa_root, Holder("P-384 issuer", ec.generate_private_key(p384)), ec.generate_private_key(p256)),
        (ec_root, Holder("P-256 issuer", ec.generate_private_key(p256)), ec.generate_private_key(p256)),
    ]
    (folder / "roots.pem").write_bytes(b"".join(root.certify(root, True) for root in [rsa_root, ec_root]))
    for first, (root, issuer, key) in enumerate(chains):
        intermediate = root.certify(issuer, True)
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        for host in range(first, hosts, len(chains)):
            leaf = issuer.certify(Holder(name_of(host), key), False)
            (folder / f"{host}.pem").write_bytes(leaf + intermediate)
            (folder / f"{host}.key").write_bytes(private)


def compress(host: int, parts: list[bytes]) -> tuple[str, bytes]:
    """Half of the hosts use gzip. Of the others, half send a page's head early, as a server that streams does."""
    if host % 2:
        return "gzip", gzip.compress(b"".join(parts), 5)
    compressor = brotli.Compressor(quality=4)
    early = compressor.process(b"".join(parts[:2])) + (compressor.flush() if host % 4 else b"")
    return "br", early + compressor.process(b"".join(parts[2:])) + compressor.finish()


def write_host(folder: Path, host: int, pages: int) -> str:
    """Returns the host's settings for nginx, on one line."""
    root = folder / str(host)
    (root / "articles").mkdir(parents=True)
    for path, parts in Site(host, pages).pages().items():
        coding, body = compress(host, parts)
        (root / (path[1:] or "index.html")).write_bytes(body)
    protocol = "http2" if host % 5 < 3 else ""
    return (
        f'server {{ listen {address_of(host)}:443 ssl {protocol}; root "{root}"; default_type text/html; '
        f'ssl_certificate "{root}.pem"; ssl_certificate_key "{root}.key"; '
        f"location / {{ add_header Content-Encoding {coding}; add_header Vary Accept-Encoding; }} "
        'location = /robots.txt { default_type text/plain; return 200 "User-agent: *\\nDisallow: /admin/\\n"; } }\n'
    )


def main() -> None:
    folder, hosts, pages = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    write_certificates(folder, hosts)
    # This file comes last, so it shows that the folder is complete.
    (folder / "servers.conf").write_text("".join(write_host(folder, host, pages) for host in range(hosts)))


if __name__ == "__main__":
    main()
