"""The sites that are archived. Each function serves one until its block ends."""

import contextlib
import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from PIL import Image

from serving import CACHE, CHECKOUT, Reply, call, file_in, serve


@dataclass
class Visit:
    """What a reader does with one page."""

    path: str
    # Words that the live page shows once it is whole.
    shows: str
    # What to type into the site's search.
    search: str | None = None


@dataclass
class Site:
    origin: str
    visits: list[Visit]
    seeds: list[str] = field(default_factory=lambda: ["/"])


def draw_picture(path: Path, width: int = 320) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    fractal = Image.effect_mandelbrot((width, width * 5 // 8), (-2, -1, 1, 1), 40)
    fractal.convert("RGB").save(path)


def as_json(value: object) -> Reply:
    return "application/json", json.dumps(value).encode()


@contextlib.contextmanager
def shop(scratch: Path) -> Iterator[Site]:
    """Vite, React and React Router: routes that load lazily, hash routes, and reads by POST."""
    project = CACHE / "shop"
    shutil.copytree(CHECKOUT / "tests/render/shop", project, dirs_exist_ok=True)
    if not (project / "node_modules/.package-lock.json").exists():
        call("npm", "install", "--no-audit", "--no-fund", folder=project)
    call("npm", "run", "build", folder=project)
    draw_picture(project / "dist/icon.png", 32)

    def route(target: str, body: bytes) -> Reply | None:
        match urlsplit(target).path.split("/")[1:]:
            case ["api", "shelves", shelf]:
                return as_json([f"{shelf}0"])
            case ["api", "items", item]:
                return as_json({"story": f"Item {item} was made by hand, and has crossed the bay twice."})
            case ["api", "search" | "graphql"]:
                # The reply repeats the request, so that the reply to another one would show in the text.
                return as_json({"found": f"Found for {body.decode()}"})
            case ["robots.txt" | "sitemap.xml" | ".well-known", *_]:
                return None
        return file_in(project / "dist", target) or file_in(project / "dist", "/")

    with serve(route) as origin:
        visits = [
            Visit("/items/20", "crossed the bay"),
            Visit("/search#/sails", "Found for"),
            Visit("/search#/ropes", "Found for"),
            Visit("/shelves/3", "30"),
        ]
        yield Site(origin, visits, seeds=["/", "/search"])


@contextlib.contextmanager
def modules(scratch: Path) -> Iterator[Site]:
    """ES modules with no build step: an import map, a worker, data, and style sheets that import others."""
    root = scratch / "site"
    shutil.copytree(Path(__file__).parent / "modules", root)
    for name in ["harbour", "harbour-2x", "chart", "paper"]:
        draw_picture(root / f"pictures/{name}.png")
    with serve(lambda target, _: file_in(root, target)) as origin:
        yield Site(origin, [Visit("/", "Mean height"), Visit("/log.html", "knots")])


@contextlib.contextmanager
def mkdocs(scratch: Path) -> Iterator[Site]:
    """MkDocs Material, whose search loads a worker and an index."""
    draw_picture(scratch / "docs/knots/bowline.png")
    pages = {
        "index.md": "# Seamanship\n\nStart with [the bowline](knots/bowline.md).\n",
        "anchors.md": "# Anchors\n\nLet out five times the depth.\n\n!!! note\n    Mud holds better than weed.\n",
        "knots/bowline.md": "# The bowline\n\nIt makes a loop that does not slip.\n\n![A loop](bowline.png)\n",
    }
    for name, text in pages.items():
        (scratch / "docs" / name).write_text(text)
    with serve(lambda target, _: file_in(scratch / "site", target)) as origin:
        settings = {
            "site_name": "Seamanship",
            "site_url": f"{origin}/",
            "theme": {"name": "material", "font": False},
            "markdown_extensions": ["admonition"],
        }
        (scratch / "mkdocs.yml").write_text(json.dumps(settings))
        call(sys.executable, "-m", "mkdocs", "build", folder=scratch)
        yield Site(origin, [Visit("/knots/bowline/", "does not slip"), Visit("/", "Mud holds", search="weed")])
