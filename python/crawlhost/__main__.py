"""Runs the program that was installed with this package, even if its folder is not on PATH."""

from __future__ import annotations

import os
import signal
import sys
from importlib import metadata
from pathlib import Path


def find_program() -> Path | None:
    # `pip install --target` moves the program here after it has recorded another place.
    candidates = [Path(__file__).parent.parent / "bin" / "crawlhost"]
    for file in metadata.files("crawlhost") or []:
        if file.name == "crawlhost":
            candidates.append(Path(str(file.locate())))
    return next((path for path in candidates if path.is_file()), None)


def main() -> None:
    program = find_program()
    if program is None:
        sys.exit("error: the crawlhost package has lost its program; install it again")
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # The program takes this process's place, so signals and the exit status need no forwarding.
    os.execv(program, ["crawlhost", *sys.argv[1:]])


if __name__ == "__main__":
    main()
