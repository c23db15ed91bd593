"""Turns what each set says about a page into a label and a weight for each of its lines.

A label is the share of the line that is content. A weight of 0 means that nothing is known.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from corpus import Page
from plugin import Floats, Tokens

SHINGLE = 4
STRIPPED_WEIGHT = 0.6
SOURCE_WEIGHTS = {"kinds": 1.0, "articles": 2.0, "snippets": 1.0, "manuals": 0.5}


@dataclass
class Labels:
    values: Floats
    weights: Floats


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def shingles(tokens: list[str], size: int = SHINGLE) -> list[tuple[str, ...]]:
    return list(zip(*(tokens[start:] for start in range(size)), strict=False))


def label(pages: list[Page], tokens: list[Tokens]) -> list[Labels]:
    in_manual = Counter(
        (page.site, text)
        for page, seen in zip(pages, tokens, strict=True)
        if page.source == "manuals"
        for text in set(seen.texts)
    )
    manual_pages = Counter(page.site for page in pages if page.source == "manuals")
    labelled = []
    for page, seen in zip(pages, tokens, strict=True):
        if page.source == "manuals":
            counts = [in_manual[page.site, text] for text in seen.texts]
            labels = _by_recurrence(seen.texts, counts, manual_pages[page.site])
        elif page.source == "snippets":
            labels = _by_snippets(seen, page)
        else:
            labels = _by_text(seen.texts, page.text)
        labels.weights *= SOURCE_WEIGHTS[page.source] * (STRIPPED_WEIGHT if page.is_stripped else 1)
        labelled.append(labels)
    return labelled


def _weighted(texts: list[str], values: Floats) -> Labels:
    """Weighs a line by what a mistake on it costs the page's F1, so that short pages count as much as long ones."""
    sizes = np.array([len(words(text)) for text in texts], dtype=np.float32)
    content = max(float(sizes @ values), 150)
    return Labels(values, np.minimum((sizes + 2) / content, 0.15).astype(np.float32))


def _by_text(texts: list[str], truth: str) -> Labels:
    """Finds the lines in the labelled text. Of a line's copies, those among other content count first."""
    lines, wanted = [words(text) for text in texts], words(truth)
    stream, known = [word for line in lines for word in line], set(shingles(wanted))
    is_covered = np.zeros(len(stream) + 1)
    for start, shingle in enumerate(shingles(stream)):
        if shingle in known:
            is_covered[start : start + SHINGLE] = 1
    ends = np.cumsum([len(line) for line in lines], dtype=int)
    whole_lines = {tuple(words(line)) for line in truth.splitlines()}
    values, nearby = np.zeros(len(lines), dtype=np.float32), np.zeros(len(lines))
    for index, (line, end) in enumerate(zip(lines, ends, strict=True)):
        start = end - len(line)
        nearby[index] = is_covered[max(start - 30, 0) : end + 30].mean()
        if line:
            is_whole = tuple(line) in whole_lines and (len(line) > 2 or nearby[index] > 0.1)
            values[index] = 1 if is_whole else is_covered[start:end].mean()

    unused = Counter(wanted)
    for position in np.argsort(-(nearby + values), kind="stable"):
        if values[position] > 0.3:
            bag = Counter(lines[position])
            values[position] = min(values[position], (bag & unused).total() / bag.total())
            if values[position] > 0.5:
                unused.subtract(bag)
    values = np.clip((values - 0.2) / 0.6, 0, 1)
    labels = _weighted(texts, values)
    labels.weights[[not line for line in lines]] *= 0.1
    # Where the text cannot be found, the page was labelled after scripts had run, and teaches nothing.
    if (+unused).total() > 0.6 * len(wanted):
        labels.weights[:] = 0
    return labels


def _by_snippets(seen: Tokens, page: Page) -> Labels:
    """Labels the lines that have a snippet, and those between two wanted ones in the same element."""
    values, weights = np.zeros((2, len(seen.texts)), dtype=np.float32)
    sure = []
    for snippets, value in (page.wanted, 1), (page.unwanted, 0):
        for snippet in snippets:
            found = [index for index, text in enumerate(seen.texts) if " ".join(snippet.split()) in text]
            if len(found) == 1 or (found and not value):
                values[found], weights[found] = value, 0.15 / len(found)
                sure += found if value else []
    for first, last in zip(sorted(sure), sorted(sure)[1:], strict=False):
        depth = len(set(seen.paths[first]) & set(seen.paths[last]))
        if len(seen.paths[first]) <= depth + 2 and len(seen.paths[last]) <= depth + 2:
            between = [
                index for index in range(first, last) if not weights[index] and len(seen.paths[index]) <= depth + 2
            ]
            values[between], weights[between] = 1, min(0.02, 0.15 / max(len(between), 1))
    return Labels(values, weights)


def _by_recurrence(texts: list[str], counts: list[int], pages: int) -> Labels:
    """A manual's content runs from a page's first own sentence to its last. What most pages have around it is not."""
    own = [index for index, text in enumerate(texts) if counts[index] == 1 and len(words(text)) >= 10]
    values = np.zeros(len(texts), dtype=np.float32)
    if own:
        values[own[0] : own[-1] + 1] = 1
    is_common = np.array(counts) > pages / 2
    labels = _weighted(texts, values)
    labels.weights[is_common == (values == 1)] = 0
    return labels
