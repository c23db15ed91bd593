"""A handler in Python: reads CSV with the standard library.

Its clock and its `print` are WASI imports. What it prints goes to the crawl's log.
"""

import csv
import io
import json
import time

from componentize_py_types import Err
from wit_world.imports import types


class Lifecycle:
    def describe(self, manifest: types.Manifest) -> None:
        manifest.identify("csv-table", "0.1.0", "Reads CSV tables")
        manifest.add_type("text/csv", ["csv"])

    def init(self, settings: list[tuple[str, str]]) -> None:
        pass


class Handler:
    def sniff(self, head: bytes, found_as: str) -> str | None:
        return None

    def handle(self, page: types.Page, out: types.Output) -> None:
        started = time.monotonic()
        try:
            rows = list(csv.reader(io.StringIO(page.text(None)), strict=True))
        except csv.Error as error:
            # `Err` blames the page. Any other exception blames the plugin.
            raise Err(f"not valid CSV: {error}") from error
        out.set_words("\n".join(" ".join(row) for row in rows))
        out.set_field("columns", json.dumps(rows[0] if rows else []))
        out.set_field("rows", json.dumps(len(rows[1:])))
        print(f"read {page.url()} in {time.monotonic() - started:.3f} s", flush=True)
