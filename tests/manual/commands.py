#!/usr/bin/env python3
"""Runs the `sh` blocks of the manual as they are written, and checks its links.

    CRAWLHOST=target/debug/crawlhost tests/manual/commands.py [PAGE.md…]

Each page has a scratch folder, in which its commands run in order and must exit with status 0. `givens.py` has what
a page takes for granted. It needs chromium, nats-server, minio, wb-manager, zstd, openssl, iproute2 and util-linux.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import isolation
from blocks import blocks_of, commands_of
from example_site import PASSWORD
from givens import A_CRAWL, FILES, SET_UP
from links import broken_links

CHECKOUT = Path(__file__).resolve().parents[2]
# tests/authoring runs the first two, tests/release writes the third, and the last has benchmarks.
RUN_ELSEWHERE = {"writing-plugins.md", "scrapy.md", "flags.md", "performance.md"}
# These build, install, write outside the folder, or are tests of their own.
CANNOT_RUN = re.compile(r"(\w+=\S+ )*(cargo|docker|pip|uvx|nats-server|wayback|\.ci/\S+|tests/\S+)(\s|$)")
SETS_VARIABLES = re.compile(r"(export|read) |\w+=\S+$")
# These pass if they are still running after a while, and then stop when they are told to.
ENDLESS = re.compile(r"crawlhost (serve|dashboard)\b|--recrawl(\s|$)")
ENDLESS_SECONDS, TIMEOUT_SECONDS = 3, 180

# "passed", "failed" or "not run", and what it is about.
Result = tuple[str, str]


def failure_of(script: str, folder: Path, *, is_endless: bool = False) -> str | None:
    """Runs a script, and says what went wrong, if anything did."""
    # With the trap, a shell that is told to stop waits for its command.
    shell = [*isolation.AS_A_USER, "bash", "-euo", "pipefail", "-c", f"trap : TERM\n{script}"]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen(
            shell, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors, start_new_session=True
        )
        try:
            process.communicate(f"{PASSWORD}\n".encode(), ENDLESS_SECONDS if is_endless else TIMEOUT_SECONDS)
            has_passed = process.returncode == 0 and not is_endless
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            has_passed = process.wait(TIMEOUT_SECONDS) in (0, 130, 128 + signal.SIGTERM) and is_endless
        errors.seek(0)
        return None if has_passed else f"exit status {process.returncode}\n{errors.read()[-2000:]}"


def run_page(page: Path, folder: Path) -> Iterator[Result]:
    text = page.read_text()
    folder.mkdir()
    for name, language in FILES.get(page.name, {}).items():
        (folder / name).write_text(blocks_of(text, language)[0])
    if failure := failure_of(SET_UP.get(page.name, ""), folder):
        yield "failed", f"{page.name}: its set-up: {failure}"
        return
    variables = ""
    for command in commands_of(text):
        if CANNOT_RUN.match(command):
            yield "not run", f"{page.name}: {command}"
            # What a container is given can still run without one.
            if not (inner := re.search(r" (crawlhost --.*)", command)):
                continue
            command = inner[1]
        script = command.replace("=…", f"={isolation.S3_KEY}")
        if SETS_VARIABLES.match(command):
            variables += f"{script}\n"
        elif failure := failure_of(variables + script, folder, is_endless=bool(ENDLESS.search(command))):
            yield "failed", f"{page.name}: {command}\n{failure}"
        else:
            yield "passed", f"{page.name}: {command}"


def check_links(page: Path) -> Result:
    broken = broken_links(page)
    return "failed" if broken else "passed", " ".join([f"{page.name}: its links", *broken])


def run_isolated() -> None:
    scratch, *names = sys.argv[1:]
    pages = [CHECKOUT / "docs" / name for name in names] or sorted(CHECKOUT.glob("docs/*.md"))
    isolation.set_up(Path(scratch))
    results = [check_links(page) for page in pages]
    if not names:
        results += [check_links(page) for page in sorted(CHECKOUT.glob("*.md"))]
    pages = [page for page in pages if page.name not in RUN_ELSEWHERE]
    # With an empty cache, each page would compile the plugins for itself.
    failure_of(f"{A_CRAWL}; crawlhost export", Path(scratch, "home"))
    # Crawls mostly wait out their delay, so all pages run at once.
    with ThreadPoolExecutor(len(pages) or 1) as pool:
        for of_page in pool.map(lambda page: list(run_page(page, Path(scratch, page.stem))), pages):
            results += of_page
    for outcome in "passed", "not run", "failed":
        print(*(f"{outcome:8}{about}\n" for its_outcome, about in results if its_outcome == outcome), sep="", end="")
    counts = Counter(outcome for outcome, _ in results)
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    sys.exit(1 if counts["failed"] else 0)


def main() -> None:
    if not (binary := shutil.which(os.environ.get("CRAWLHOST", ""))):
        sys.exit("set CRAWLHOST to the program, such as target/debug/crawlhost")
    with tempfile.TemporaryDirectory(prefix="manual-") as scratch:
        Path(scratch, "bin").mkdir()
        Path(scratch, "bin/crawlhost").symlink_to(Path(binary).resolve())
        python = [sys.executable, "-B", "-c", "import commands; commands.run_isolated()", scratch, *sys.argv[1:]]
        environment = isolation.environment(Path(scratch))
        inside = subprocess.run([*isolation.UNSHARE, *python], cwd=Path(__file__).parent, env=environment, check=False)
    sys.exit(inside.returncode)


if __name__ == "__main__":
    main()
