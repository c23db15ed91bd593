#!/usr/bin/env python3
"""Archives sites, stops them, and compares each page in ReplayWeb.page with the live one.

It needs Chromium, npm, wget and the Python packages in .ci/requirements.txt. CRAWLHOST may name the binary.
"""

import argparse
import io
import json
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from PIL import Image, ImageChops
from playwright.sync_api import Browser

import large
import sites
from serving import BINARY, call
from sites import Site
from viewer import QUIET_SECONDS, Sight, chromium, look, new_tab, replayweb
from wordpress import wordpress

SITES = {"shop": sites.shop, "modules": sites.modules, "mkdocs": sites.mkdocs, "wordpress": wordpress}
# The flags of each way to archive a site. `plain` lacks much, and is there to try `crawlhost check` on.
CRAWLS = {"render": ["--assets", "--render", "always"], "assets": ["--assets"], "plain": []}
WAYS = [*CRAWLS, "wget"]
MAX_PIXELS_CHANGED = 0.001


@dataclass
class Score:
    """How one archive of one site replays."""

    missed: set[str] = field(default_factory=set)
    same_texts: int = 0
    # The share of pixels that differ, on the worst page.
    pixels_changed: float = 0
    # The missed requests that `crawlhost check` names, and the pages on which it disagrees with the replay.
    named: set[str] = field(default_factory=set)
    misjudged: list[str] = field(default_factory=list)


def make_archive(site: Site, way: str, folder: Path) -> Path:
    seeds = [site.origin + seed for seed in site.seeds]
    if way == "wget":
        flags = ["--no-config", "--no-proxy", "--quiet", "-r", "-l", "inf", "-p", "-P", "wget", "--warc-file=wget"]
        # Status 8 only says that some URL gave an error.
        call("wget", *flags, *seeds, folder=folder, statuses=(0, 8))
        return folder / "wget.warc.gz"
    other_hosts = "^https?://[^1]"
    call(BINARY, "--dir", way, "--delay", "0", "--exclude", other_hosts, *CRAWLS[way], *seeds, folder=folder)
    call(BINARY, "export", "--dir", way, "--out", f"{way}.wacz", folder=folder)
    return folder / f"{way}.wacz"


def pixels_changed(one: bytes, other: bytes) -> float:
    first, second = (Image.open(io.BytesIO(png)).convert("RGB") for png in (one, other))
    histogram = ImageChops.difference(first, second).convert("L").histogram()
    # The edges of letters differ by a little from one drawing to the next.
    return sum(histogram[16:]) / sum(histogram)


def lacks_by_page(archive: Path) -> dict[str, set[str]]:
    report = json.loads(call(BINARY, "check", "--json", archive, statuses=(0, 3)))
    return {page["url"]: {lack["url"] for lack in page["lacks"]} for page in report["incomplete"]}


def replay(browser: Browser, viewer: str, source: str, site: Site, live: list[Sight], archive: Path) -> Score:
    score, lacks = Score(), lacks_by_page(archive)
    way = archive.name.split(".")[0]
    # A page that should be whole gets longer, so that a busy machine does not fail the test.
    patience = 10 * QUIET_SECONDS if way == "render" else QUIET_SECONDS
    with new_tab(browser) as tab:
        for number, (visit, before) in enumerate(zip(site.visits, live, strict=True)):
            url = site.origin + visit.path
            after = look(tab, f"{viewer}/embed?" + urlencode({"source": source, "url": url}), visit, before, patience)
            # A script that is missed never asks for what it would have loaded, which counts as missed too.
            missed = (before.answered - after.answered) | (after.unanswered - before.unanswered)
            score.missed |= missed
            score.same_texts += after.text == before.text
            score.pixels_changed = max(score.pixels_changed, pixels_changed(before.screenshot, after.screenshot))
            named = lacks.get(url) or lacks.get(url.split("#")[0], set())
            score.named |= missed & named
            if bool(missed) != bool(named) and url.split("#")[0] not in missed:
                score.misjudged.append(visit.path)
            archive.with_name(f"{number}-{way}.png").write_bytes(after.screenshot)
            archive.with_name(f"{number}-{way}.txt").write_text("\n".join([after.text, *sorted(missed), ""]))
    return score


def measure(browser: Browser, viewer: str, name: str, ways: list[str], folder: Path) -> list[str]:
    """Prints how a site replays, and returns its faults. The scores are added to `TOTALS`."""
    folder.mkdir()
    with SITES[name](folder) as site:
        with new_tab(browser) as tab:
            live = [look(tab, site.origin + visit.path, visit) for visit in site.visits]
        archives = {way: make_archive(site, way, folder) for way in ways}
    for number, sight in enumerate(live):
        (folder / f"{number}-live.png").write_bytes(sight.screenshot)
        (folder / f"{number}-live.txt").write_text("\n".join([sight.text, *sorted(sight.answered), ""]))

    requests = len(set().union(*(sight.answered for sight in live)))
    scores = {}
    for way, archive in archives.items():
        score = scores[way] = replay(browser, viewer, f"/{name}/{archive.name}", site, live, archive)
        TOTALS[way] += len(score.missed)
        print(
            f"{name:10}{way:7}{len(score.missed):3} of {requests:2} requests missed, {len(score.named):2} named by check;"
            f" same text on {score.same_texts} of {len(live)} pages; {score.pixels_changed:6.2%} of pixels differ"
            + "".join(f"; check is wrong about {path}" for path in score.misjudged),
            flush=True,
        )

    faults = []
    if whole := scores.get("render"):
        faults += [f"rendered, it misses {request}" for request in sorted(whole.missed)]
        faults += [f"rendered, check finds fault with {path}" for path in whole.misjudged]
        if whole.same_texts < len(live) or whole.pixels_changed > MAX_PIXELS_CHANGED:
            faults.append("rendered, it does not look as it did live")
    if "assets" in scores and "wget" in scores and len(scores["assets"].missed) > len(scores["wget"].missed):
        faults.append("--assets misses more than wget")
    return [f"{name}: {fault}" for fault in faults]


# The requests that each way has missed on all sites.
TOTALS = dict.fromkeys(WAYS, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(SITES)} and large [default: all]")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS, help="how to archive each site")
    parser.add_argument("--keep", type=Path, help="a new folder for the archives, screenshots and missed requests")
    args = parser.parse_args()
    parts = args.parts or [*SITES, "large"]
    if unknown := set(parts) - {*SITES, "large"}:
        parser.error(f"there is no part named {', '.join(unknown)}")

    faults = []
    with tempfile.TemporaryDirectory() as temporary, chromium() as browser:
        scratch = (args.keep or Path(temporary)).resolve()
        scratch.mkdir(exist_ok=True)
        with replayweb(scratch) as viewer:
            for name in filter(SITES.__contains__, parts):
                faults += measure(browser, viewer, name, args.ways, scratch / name)
            if "large" in parts:
                pages, missed = large.missed_pages(browser, viewer, scratch)
                print(f"large: {len(missed)} of {pages} pages missed")
                faults += [f"large: it misses {url}" for url in missed[:20]]
    if set(SITES) <= set(parts) and {"assets", "wget"} <= set(args.ways) and TOTALS["assets"] >= TOTALS["wget"]:
        faults.append("--assets misses no fewer requests than wget in all")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
