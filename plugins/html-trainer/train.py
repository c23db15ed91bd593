#!/usr/bin/env -S python3 -B
"""Trains the html plugin's model of main content. README.md says how to run it."""

import argparse
import struct
from pathlib import Path

import numpy as np

import corpus
import forests
import labels
import lexicons
import scores
from corpus import FOLDS, Page
from plugin import Plugin

SEED = 1
TREES = [250, 300]
MANUALS = [
    "apache2-doc/usr/share/doc/apache2-doc/manual/en",
    "debian-handbook/usr/share/doc/debian-handbook/html/en-US",
    "postgresql-doc-15/usr/share/doc/postgresql-doc-15/html",
    "python3.11-doc/usr/share/doc/python3.11/html/library",
]


def train(pages: list[Page], plugin: Plugin, work: Path) -> list[Path]:
    """Returns a model without each fold, and last the model of all pages.

    A pass learns from the scores that the one before gives to pages it never saw, as it will meet them in use. So
    the features of a page always come from the model without its fold.
    """
    copies = corpus.stripped([page for page in pages if page.source != "manuals"])
    pages = sorted([*pages, *copies], key=lambda page: page.fold)
    tokens = plugin.tokens(pages)
    labelled = labels.label(pages, tokens)
    values, weights = (
        np.concatenate([each.values for each in labelled]),
        np.concatenate([each.weights for each in labelled]),
    )
    page_folds = np.array([page.fold for page in pages])
    line_folds = np.repeat(page_folds, [len(seen.texts) for seen in tokens])
    problems = lexicons.problems(pages, tokens, labelled)
    heads = [b"".join(problem.fit(page_folds != fold) for problem in problems) for fold in range(FOLDS + 1)]
    passes: list[list[bytes]] = [[] for _ in heads]
    paths = [work / f"model-{fold}.bin" for fold in range(FOLDS + 1)]

    def write(features: int) -> None:
        for path, head, fitted in zip(paths, heads, passes, strict=True):
            path.write_bytes(head + struct.pack("<II", features, len(fitted)) + b"".join(fitted))

    write(0)
    for trees in TREES:
        by_fold = (
            plugin.rows(in_fold(pages, fold), paths[fold], int((line_folds == fold).sum())) for fold in range(FOLDS)
        )
        rows = np.concatenate(list(by_fold))
        for fold, fitted in enumerate(passes):
            fitted.append(forests.fit(rows, values, weights * (line_folds != fold), trees, SEED + len(fitted)))
        write(rows.shape[1])
    return paths


def in_fold(pages: list[Page], fold: int) -> list[Page]:
    return [page for page in pages if page.fold == fold]


def read_pages(args: argparse.Namespace) -> list[Page]:
    pages = [
        *corpus.labelled(args.kinds, "kinds", args.work),
        *corpus.labelled(args.snippets, "snippets", args.work),
        *corpus.articles(args.articles, args.work),
    ]
    for folder in MANUALS:
        pages += corpus.manual(args.manuals / folder, folder.split("/")[0], args.work, SEED)
    return pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goal", choices=["validate", "test", "ship"], help="see README.md")
    for name in "kinds", "snippets", "articles", "manuals":
        parser.add_argument(f"--{name}", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--work", type=Path, default=Path("target/training"), metavar="FOLDER")
    parser.add_argument("--program", type=Path, default=Path("target/release/crawlhost-html-trainer"))
    args = parser.parse_args()

    plugin, everything = Plugin(args.program), read_pages(args)
    pages = sorted((page for page in everything if args.goal == "ship" or not page.is_test), key=lambda page: page.fold)
    *without_fold, whole = train(pages, plugin, args.work)
    if args.goal == "ship":
        (Path(__file__).parent.parent / "html/src/content/model/weights.bin").write_bytes(whole.read_bytes())
    elif args.goal == "test":
        test = [page for page in everything if page.is_test]
        scores.report(test, plugin.texts(test, whole))
    else:
        scores.report(
            pages,
            [text for fold, model in enumerate(without_fold) for text in plugin.texts(in_fold(pages, fold), model)],
        )


if __name__ == "__main__":
    main()
