"""Asks the plugin's own code, by way of `src/main.rs`, what it sees in pages."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpus import Page

Floats = NDArray[np.float32]


@dataclass
class Tokens:
    texts: list[str]
    text_tokens: list[list[int]]
    paths: list[list[int]]
    """For each line, the indexes of the elements around it."""
    element_tokens: list[list[int]]
    parents: list[int | None]


@dataclass
class Plugin:
    program: Path

    def _run(self, pages: list[Page], *arguments: str | Path) -> bytes:
        paths = "".join(f"{page.path}\n" for page in pages).encode()
        return subprocess.run([self.program, *arguments], input=paths, stdout=subprocess.PIPE, check=True).stdout

    def tokens(self, pages: list[Page]) -> list[Tokens]:
        return [_tokens(*json.loads(line)) for line in self._run(pages, "tokens").splitlines()]

    def rows(self, pages: list[Page], model: Path, lines: int) -> Floats:
        return np.frombuffer(self._run(pages, "rows", model), dtype="<f4").reshape(lines, -1)

    def texts(self, pages: list[Page], model: Path) -> list[str]:
        return [json.loads(line) for line in self._run(pages, "text", model).splitlines()]


def _tokens(lines: list[tuple[str, list[int], int]], elements: list[tuple[int, int, list[int]]]) -> Tokens:
    paths: dict[int, list[int]] = {0: []}
    for index, (element, parent, _) in enumerate(elements):
        paths[element] = [*paths[parent], index]
    return Tokens(
        texts=[text for text, _, _ in lines],
        text_tokens=[tokens for _, tokens, _ in lines],
        paths=[paths[element] for _, _, element in lines],
        element_tokens=[tokens for _, _, tokens in elements],
        parents=[paths[parent][-1] if parent else None for _, parent, _ in elements],
    )
