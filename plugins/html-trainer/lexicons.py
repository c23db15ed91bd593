"""Fits the weights of tokens."""

import struct
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse  # type: ignore[import-untyped]
from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

from corpus import Page
from labels import Labels
from plugin import Floats, Tokens

# A token needs this many sites, so the weights hold no name or phrase that is particular to one.
MIN_SITES = 5
INVERSE_PENALTY = 6.0


@dataclass
class Problem:
    """A logistic regression over tokens. Each row belongs to a page."""

    vocabulary: list[int]
    matrix: sparse.csr_matrix
    values: Floats
    weights: Floats
    pages: NDArray[np.int64]

    def fit(self, is_used: NDArray[np.bool_]) -> bytes:
        """Returns the lexicon that the pages in use give, as `weights.rs` reads it."""
        rows = is_used[self.pages] & (self.weights > 0)
        regression = LogisticRegression(C=INVERSE_PENALTY, fit_intercept=False, max_iter=100, tol=1e-3)
        regression.fit(self.matrix[rows], self.values[rows] > 0.5, sample_weight=self.weights[rows])
        entries = (struct.pack("<If", *entry) for entry in zip(self.vocabulary, regression.coef_[0], strict=True))
        return struct.pack("<I", len(self.vocabulary)) + b"".join(entries)


def problems(pages: list[Page], tokens: list[Tokens], labels: list[Labels]) -> list[Problem]:
    """Returns the problems of the `text`, `path` and `element` lexicons."""
    values, weights = (
        np.concatenate([each.values for each in labels]),
        np.concatenate([each.weights for each in labels]),
    )
    # What a word means does not depend on the length of its line, so long lines count for less here.
    weights = np.sqrt(weights * weights.mean()) * 4
    line_pages = np.repeat(np.arange(len(pages)), [len(seen.texts) for seen in tokens])
    element_pages = np.repeat(np.arange(len(pages)), [len(seen.parents) for seen in tokens])
    words, texts = _matrix(pages, [seen.text_tokens for seen in tokens])
    names, elements = _matrix(pages, [seen.element_tokens for seen in tokens])
    inside = sparse.block_diag([_indicator(seen.paths, len(seen.parents)) for seen in tokens], format="csr")

    mass = inside.T @ weights
    content = (inside.T @ (weights * values)) / np.maximum(mass, 1e-9)
    # An element's names matter most where it parts from a parent that has content.
    starts = np.searchsorted(element_pages, np.arange(len(pages)))
    parents = np.array(
        [
            -1 if parent is None else start + parent
            for start, seen in zip(starts, tokens, strict=True)
            for parent in seen.parents
        ]
    )
    is_near_content = (parents < 0) | (content[parents] > 0.02)
    element_weights = np.minimum(mass, 0.3) * np.where(is_near_content, 1, 0.2)
    return [
        Problem(words, texts, values, weights, line_pages),
        Problem(names, inside @ elements, values, weights / 4, line_pages),
        Problem(names, elements, (content > 0.15).astype(np.float32), element_weights, element_pages),
    ]


def _matrix(pages: list[Page], rows_by_page: list[list[list[int]]]) -> tuple[list[int], sparse.csr_matrix]:
    """Returns the common tokens, and a row for each list of tokens, scaled as `lexicon.rs` does."""
    by_site: dict[str, set[int]] = defaultdict(set)
    for page, rows in zip(pages, rows_by_page, strict=True):
        by_site[page.site].update(*rows)
    sites = Counter(token for tokens in by_site.values() for token in tokens)
    vocabulary = sorted(token for token, count in sites.items() if count >= MIN_SITES)
    columns = {token: column for column, token in enumerate(vocabulary)}
    rows = [row for rows in rows_by_page for row in rows]
    known = _indicator([[columns[token] for token in row if token in columns] for row in rows], len(vocabulary))
    return vocabulary, (sparse.diags([max(len(row), 1) ** -0.5 for row in rows], dtype=np.float32) @ known).tocsr()


def _indicator(rows: list[list[int]], columns: int) -> sparse.csr_matrix:
    indexes = np.array([column for row in rows for column in row], dtype=np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix((np.ones(len(indexes), dtype=np.float32), indexes, starts), shape=(len(rows), columns))
