"""Reads the labelled sets, and splits them by site."""

import gzip
import hashlib
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from w3lib.encoding import html_to_unicode

FOLDS = 5
TEST_SHARE = 0.2
STRIPPED_SHARE = 0.35
PAGES_PER_MANUAL = 40
LARGEST_MANUAL_PAGE = 150_000
OWN_URL = re.compile(r"""(?:canonical|og:url)[^>]*?(https?://[^"' >]+)|(https?://[^"' >]+)[^>]*?(?:canonical|og:url)""")


@dataclass
class Page:
    source: str
    """`kinds`, `snippets`, `articles` or `manuals`."""
    name: str
    site: str
    path: Path
    """A copy in UTF-8."""
    kind: str = ""
    text: str = ""
    """All of its content, where the set has that."""
    wanted: list[str] = field(default_factory=list)
    unwanted: list[str] = field(default_factory=list)
    is_stripped: bool = False

    @property
    def is_test(self) -> bool:
        return self.source != "manuals" and _fraction("test", self.site) < TEST_SHARE

    @property
    def fold(self) -> int:
        return int(_fraction("fold", self.site) * FOLDS)


def _fraction(purpose: str, site: str) -> float:
    return int.from_bytes(hashlib.sha256(f"{purpose} {site}".encode()).digest()[:4]) / 2**32


def _site(url: str) -> str:
    """Names a site by its domain, so that the blogs of one host, and a page's Wayback copy, stay together."""
    host = urlsplit(re.sub(r"^https?://web\.archive\.org/web/\w+/", "", url)).hostname or url
    labels = host.split(".")
    has_long_suffix = len(labels) > 2 and labels[-2] in ("co", "com", "org", "ac", "gov", "net")
    return ".".join(labels[-3 if has_long_suffix else -2 :])


def _copy(body: bytes, path: Path, content_type: str | None = None) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(html_to_unicode(content_type, body)[1], encoding="utf-8")
    return path


def labelled(folder: Path, source: str, work: Path) -> Iterator[Page]:
    """Reads `kinds` or `snippets`: a `truth.json.gz`, and a `NAME.html.gz` for each of its entries."""
    for name, label in json.loads(gzip.decompress((folder / "truth.json.gz").read_bytes())).items():
        body = gzip.decompress((folder / f"{name}.html.gz").read_bytes())
        path = _copy(body, work / source / f"{name}.html", "text/html; charset=utf-8" if "text" in label else None)
        page = Page(source, name, _site(label["url"]), path, label.get("type", ""), label.get("text", ""))
        page.wanted, page.unwanted = label.get("with", []), label.get("without", [])
        yield page


def articles(folder: Path, work: Path) -> Iterator[Page]:
    for name, label in json.loads((folder / "ground-truth.json").read_text()).items():
        body = gzip.decompress((folder / f"{name}.html.gz").read_bytes())
        path = _copy(body, work / "articles" / f"{name}.html", "text/html; charset=utf-8")
        found = OWN_URL.search(path.read_text(encoding="utf-8"))
        yield Page("articles", name, _site(found[1] or found[2]) if found else name, path, text=label["articleBody"])


def manual(folder: Path, name: str, work: Path, seed: int) -> Iterator[Page]:
    paths = [path for path in sorted(folder.rglob("*.html")) if path.stat().st_size < LARGEST_MANUAL_PAGE]
    for number, path in enumerate(random.Random(seed).sample(paths, PAGES_PER_MANUAL)):
        yield Page("manuals", path.name, name, _copy(path.read_bytes(), work / name / f"{number}.html"))


def stripped(pages: list[Page]) -> Iterator[Page]:
    """Copies some pages without their classes and ids, so that the model also learns to do without them."""
    for page in pages:
        if _fraction("strip", page.name) < STRIPPED_SHARE:
            html = re.sub(r"""\s(?:class|id|role)=(?:"[^"]*"|'[^']*')""", "", page.path.read_text(encoding="utf-8"))
            path = page.path.with_suffix(".stripped.html")
            path.write_text(html, encoding="utf-8")
            yield replace(page, path=path, is_stripped=True)
