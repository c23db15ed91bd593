#!/usr/bin/env python3
"""Fails if two files of one crate under host/ import each other. Cargo rules that out only between crates.

A file's own `mod tests` is left out. An import through a `mod.rs` counts as one from the file that defines the name.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

HOST = Path(__file__).resolve().parents[1] / "host"
USE = re.compile(r"^\s*(?:pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def source_of(file: Path) -> str:
    code = re.split(
        r"^#\[cfg\(test\)\]\nmod \w+ \{", file.read_text(), flags=re.MULTILINE
    )[0]
    return re.sub(r"//.*", "", code)


def expand(tree: str) -> Iterator[str]:
    """Turns `a::{b, c::{d, e}}` into `a::b`, `a::c::d` and `a::c::e`."""
    group = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if group is None:
        yield from (
            path.split(" as ")[0].strip() for path in tree.split(",") if path.strip()
        )
        return
    members = ", ".join(
        group[1] + member.strip() for member in group[2].split(",") if member.strip()
    )
    yield from expand(tree[: group.start()] + members + tree[group.end() :])


def imports_of(file: Path) -> list[list[str]]:
    return [
        path.split("::")
        for tree in USE.findall(source_of(file))
        for path in expand(tree)
    ]


def folder_of(module: Path) -> Path:
    """The folder that holds a module's submodules."""
    return (
        module.parent
        if module.name in ("mod.rs", "lib.rs", "main.rs")
        else module.with_suffix("")
    )


def module_of(folder: Path) -> Path | None:
    candidates = [
        folder.with_suffix(".rs"),
        folder / "mod.rs",
        folder / "main.rs",
        folder / "lib.rs",
    ]
    return next((file for file in candidates if file.exists()), None)


def crate_of(file: Path) -> Path | None:
    return module_of(
        next(folder for folder in file.parents if (folder / "lib.rs").exists())
    )


def resolve(module: Path | None, path: list[str]) -> Path | None:
    """The file that defines what `path` names in `module`, or None if it is in another crate."""
    if module is None or not path:
        return module
    first, rest = path[0], path[1:]
    if first == "crate":
        return resolve(crate_of(module), rest)
    if first == "super":
        return resolve(module_of(folder_of(module).parent), rest)
    if first == "self":
        return resolve(module, rest)
    if re.search(rf"\bmod {re.escape(first)};", source_of(module)):
        return resolve(module_of(folder_of(module) / first), rest)
    for imported in imports_of(module):
        if imported[-1] == first and imported[0] != first:
            return resolve(module, imported + rest)
    return None if first.islower() and rest else module


def main() -> int:
    uses: dict[Path, set[Path | None]] = {}
    for file in HOST.rglob("*.rs"):
        inline = [
            path.split("::")
            for path in INLINE_PATH.findall(USE.sub("", source_of(file)))
        ]
        uses[file] = {resolve(file, path) for path in imports_of(file) + inline}
    pairs = [
        (a, b)
        for a in uses
        for b in uses[a]
        if b is not None and a < b and a in uses.get(b, set())
    ]
    for a, b in sorted(pairs):
        print(
            f"{a.relative_to(HOST.parent)} and {b.relative_to(HOST.parent)} import each other",
            file=sys.stderr,
        )
    return 1 if pairs else 0


if __name__ == "__main__":
    sys.exit(main())
