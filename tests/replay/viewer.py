"""Looks at a page in Chromium, live or in ReplayWeb.page."""

import contextlib
import html
import re
import shutil
import tarfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import Browser, Error, Frame, Page, Request, Response, sync_playwright

from serving import CACHE, Reply, call, file_in, serve
from sites import Visit

VERSION = "2.4.6"
# A page that has not become whole is taken as it is once nothing has happened for this long.
QUIET_SECONDS = 3
TIMEOUT_SECONDS = 90
# What ReplayWeb.page puts before an archived URL, such as /replay/w/id-1a2b/:3c4d/20300131120000js_/.
REPLAY_PREFIX = re.compile(r"http://[^/]+/replay/w/[^/]+/(:\w+/)?\d*[a-z]+_/")

EMBED = """<!doctype html><script src="/ui.js"></script><body style="margin: 0">
<replay-web-page source="{source}" url="{url}" embed="replayonly" style="display: block; height: 100vh">
</replay-web-page>"""


@dataclass
class Sight:
    """What a page showed. A request is named by its URL, and by its body if it has one."""

    text: str
    screenshot: bytes
    answered: set[str]
    unanswered: set[str]


class Traffic:
    """Follows a tab's requests. In a replay, those of the viewer itself do not count."""

    def __init__(self, tab: Page, is_replay: bool) -> None:
        self.is_replay = is_replay
        self.answered: set[str] = set()
        self.unanswered: set[str] = set()
        self.pending: set[Request] = set()
        tab.on("request", lambda request: self.pending.add(request))
        tab.on("response", lambda response: self.on_response(response))
        tab.on("requestfailed", lambda request: self.note(request, self.unanswered))

    def on_response(self, response: Response) -> None:
        self.note(response.request, self.answered if response.status < 400 else self.unanswered)

    def note(self, request: Request, outcome: set[str]) -> None:
        self.pending.discard(request)
        prefix = REPLAY_PREFIX.match(request.url)
        url = request.url[prefix.end() if prefix else 0 :].split("#")[0]
        if url.startswith("http") and (prefix or not self.is_replay):
            outcome.add(f"{url} {request.post_data or ''}".strip())


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program, args=flags)


@contextlib.contextmanager
def new_tab(browser: Browser) -> Iterator[Page]:
    """A tab that has nothing stored."""
    with browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce") as context:
        context.set_default_timeout(1000 * TIMEOUT_SECONDS)
        yield context.new_page()


@contextlib.contextmanager
def replayweb(archives: Path) -> Iterator[str]:
    """Serves ReplayWeb.page, and the archives in a folder. Gives its origin."""
    app = CACHE / f"replaywebpage-{VERSION}"
    if not app.exists():
        # The package has the built app, so its dependencies are not needed.
        CACHE.mkdir(parents=True, exist_ok=True)
        name = call("npm", "pack", "--silent", f"replaywebpage@{VERSION}", folder=CACHE).strip()
        with tarfile.open(CACHE / name) as package:
            package.extractall(app, filter="data")

    def route(target: str, _: bytes) -> Reply | None:
        parts = urlsplit(target)
        if parts.path == "/embed":
            values = {name: html.escape(value) for name, value in parse_qsl(parts.query)}
            return "text/html", EMBED.format(**values).encode()
        return file_in(app / "package", parts.path.removeprefix("/replay")) or file_in(archives, target)

    with serve(route) as origin:
        yield origin


def replayed_frame(tab: Page) -> Frame:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        for frame in tab.frames:
            if REPLAY_PREFIX.match(frame.url):
                frame.wait_for_load_state()
                return frame
        tab.wait_for_timeout(50)
    raise TimeoutError(f"ReplayWeb.page opened nothing at {tab.url}")


def text_of(frame: Frame) -> str:
    try:
        return " ".join(frame.evaluate("document.body?.innerText ?? ''").split())
    except Error:
        # The frame is following a redirect.
        return ""


def settle(frame: Frame, traffic: Traffic, is_whole: Callable[[str], bool], patience: float) -> str:
    """Waits until the page is whole and still, or has been still for `patience` seconds. Returns its text."""
    start = changed_at = time.monotonic()
    state = None
    while True:
        text, now = text_of(frame), time.monotonic()
        new_state = (text, len(traffic.answered), len(traffic.unanswered), len(traffic.pending))
        if new_state != state:
            state, changed_at = new_state, now
        if now - changed_at > (0.4 if is_whole(text) else patience) or now - start > TIMEOUT_SECONDS:
            return text
        frame.wait_for_timeout(100)


def look(tab: Page, address: str, visit: Visit, live: Sight | None = None, patience: float = QUIET_SECONDS) -> Sight:
    """Opens a page. With `live`, the address is the viewer's, and the page is whole once it is like that."""
    tab.goto("about:blank")
    traffic = Traffic(tab, is_replay=live is not None)
    tab.goto(address)
    frame = replayed_frame(tab) if live else tab.main_frame
    if visit.search and (box := frame.query_selector("input[name=query]")):
        box.click()
        box.type(visit.search)

    def is_whole(text: str) -> bool:
        if visit.search and visit.shows not in text:
            # The search may not have been ready for the first keys.
            tab.keyboard.press("End")
        return text == live.text and live.answered <= traffic.answered if live else visit.shows in text

    text = settle(frame, traffic, is_whole, patience if live else TIMEOUT_SECONDS)
    if not live and visit.shows not in text:
        raise RuntimeError(f"the live page {address} does not show '{visit.shows}', but: {text}")
    # A browser asks for the icon of a tab, and a replayed page is in a frame.
    icons = set(frame.evaluate("[...document.querySelectorAll('link[rel~=icon]')].map(link => link.href)"))
    return Sight(text, tab.screenshot(), traffic.answered - icons, traffic.unanswered - traffic.answered - icons)
