"""An archive of 10,000 pages, whose URLs replay tools make different keys of."""

import hashlib
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser

from serving import BINARY, Reply, call, serve
from viewer import REPLAY_PREFIX, new_tab, replayed_frame, text_of

# Each shape fills more than a block of the index.
SHAPES = [
    "/plain/{}.html",
    "/Folder/{}/",
    "/twice//slash/{}",
    "/caf%C3%A9/{}",
    "/%7Ekeeper/a%2520b/{}",
    "/list?page={}&order=new&all",
    "/cart?PHPSESSID=0123456789abcdef0123456789abcdef&item={}",
    "/copy/{}",
]
PAGES_PER_SHAPE = 1250
# What an app's scripts ask for, all at one path. The last comes last in the index too.
API_CALLS = [f"/api/item?id={number:04}" for number in range(9000)]

FETCH_ALL = """async ([prefix, pages]) => {
    const missed = [];
    const work = async () => {
        for (let page; (page = pages.pop()); ) {
            const reply = await fetch(prefix + page[0]);
            if (!(await reply.text()).includes(page[1])) missed.push(page[0]);
        }
    };
    await Promise.all(Array.from({ length: 16 }, work));
    return missed;
}"""


def mark(path: str) -> str:
    """A word that only this page has. A copy has that of its original, and is stored as a revisit record."""
    if path.startswith("/copy/"):
        path = SHAPES[0].format(path.removeprefix("/copy/"))
    return hashlib.sha1(path.encode()).hexdigest()


def missed_pages(browser: Browser, viewer: str, scratch: Path) -> tuple[int, list[str]]:
    """Returns how many pages there are, and those that ReplayWeb.page does not find."""
    paths = [shape.format(number) for shape in SHAPES for number in range(PAGES_PER_SHAPE)]
    known = {*paths, *API_CALLS}

    def route(target: str, _: bytes) -> Reply | None:
        return ("text/html", f"<title>Page</title><p>{mark(target)}".encode()) if target in known else None

    with serve(route) as origin:
        (scratch / "seeds.txt").write_text("".join(f"{origin}{path}\n" for path in [*paths, *API_CALLS]))
        call(BINARY, "--dir", "large", "--delay", "0", "--per-host", "4", "--seeds", "seeds.txt", folder=scratch)
    call(BINARY, "export", "--dir", "large", "--out", "large.wacz", folder=scratch)

    missed = []
    for shape in SHAPES:
        # The viewer keeps each block of the index that it has read, which would hide a wrong key. So one page
        # of each shape is the first that a viewer looks for.
        with new_tab(browser) as tab:
            path = shape.format(PAGES_PER_SHAPE // 2)
            tab.goto(f"{viewer}/embed?" + urlencode({"source": "/large.wacz", "url": origin + path}))
            frame = replayed_frame(tab)
            if mark(path) not in text_of(frame):
                missed.append(origin + path)
            if shape == SHAPES[-1]:
                prefix = REPLAY_PREFIX.match(frame.url)
                assert prefix and frame.parent_frame
                for batch in [API_CALLS[-1:], paths]:
                    pages = [[origin + path, mark(path)] for path in batch]
                    missed += frame.parent_frame.evaluate(FETCH_ALL, [prefix[0].replace("mp_/", "id_/"), pages])
    return len(paths), missed
