"""Extracts each NAME.html.gz of a folder with rs-trafilatura, and writes JSON Lines.

trafilatura_driver.py FOLDER OUTPUT
"""

import gzip
import json
import sys
from pathlib import Path

import rs_trafilatura


def main(folder: str, output: str) -> None:
    with open(output, "w") as rows:
        for page in sorted(Path(folder).glob("*.html.gz")):
            found = rs_trafilatura.extract_bytes(gzip.decompress(page.read_bytes()), output_markdown=True)
            row = {"title": found.title, "text": found.main_content, "markdown": found.content_markdown}
            rows.write(json.dumps(row) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
