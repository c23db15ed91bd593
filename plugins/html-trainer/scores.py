"""Scores extracted texts in the way that each set's authors do."""

from collections import Counter, defaultdict
from statistics import mean

from corpus import Page
from labels import shingles, words


def harmonic(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision and recall else 0.0


def by_words(page: Page, text: str) -> tuple[float, float]:
    wanted, got = Counter(words(page.text)), Counter(words(text))
    shared = (wanted & got).total()
    return (shared / got.total() if got else float(not wanted), shared / wanted.total() if wanted else float(not got))


def by_shingles(page: Page, text: str) -> tuple[float, float]:
    wanted, got = Counter(shingles(words(page.text))), Counter(shingles(words(text)))
    shared = (wanted & got).total()
    return shared / max(got.total(), 1), shared / max(wanted.total(), 1)


def by_snippets(page: Page, text: str) -> tuple[int, int]:
    """Counts the wanted snippets that the text has, and the unwanted."""
    text = " ".join(text.split())
    good, bad = (sum(" ".join(snippet.split()) in text for snippet in each) for each in (page.wanted, page.unwanted))
    return good, bad


def report(pages: list[Page], texts: list[str]) -> None:
    groups = defaultdict(list)
    for page, text in zip(pages, texts, strict=True):
        groups[page.source].append((page, text))
        if page.kind:
            groups[f"kinds: {page.kind}"].append((page, text))
    groups.pop("manuals", None)
    for name, group in sorted(groups.items()):
        if name == "snippets":
            good, bad = map(sum, zip(*(by_snippets(*each) for each in group), strict=True))
            precision, recall = good / (good + bad), good / sum(len(page.wanted) for page, _ in group)
            f1 = harmonic(precision, recall)
        else:
            scores = [(by_shingles if name == "articles" else by_words)(*each) for each in group]
            precision, recall = map(mean, zip(*scores, strict=True))
            f1 = harmonic(precision, recall) if name == "articles" else mean(harmonic(*each) for each in scores)
        print(
            f"{name:22} {len(group):4} pages  F1 {f1:.3f}  precision {precision:.3f}  recall {recall:.3f}", flush=True
        )
