"""Generates sites whose pages have the proportions of real ones. docs/performance.md compares the two.

A site has a template, which is most of each page: styles, scripts, icons, menus and a footer. Each page adds an
article, cards that lead to other pages, and its own data for the scripts. Everything follows from the site's number.
"""

import functools
import itertools
import json
import random
import string

COMMON_WORDS = "the of and to a in is that for it with as was on be by at this from or are not but have an they which"
SYLLABLES = "a al an ar be ca co con de di en er es for ge in ing is it la le li ma men mo ne ni o or per po pro ra re \
ri ro se si so sta ta te ter ti tion to tra u un ve ver"
PROPERTIES = "margin padding width max-width height top left gap font-size line-height border-radius margin-bottom"
KEYWORDS = [
    "display:flex",
    "display:none",
    "position:absolute",
    "align-items:center",
    "overflow:hidden",
    "font-weight:700",
    "text-decoration:none",
    "transition:opacity .2s ease-in-out",
]
LINKS_TO_CHILDREN, CARDS, MENUS, MENU_ITEMS = 10, 24, 6, 11


class Stock:
    """The pieces that all sites draw on, since making each anew would take longer than crawling it."""

    def __init__(self) -> None:
        self.rng = rng = random.Random("stock")
        syllables = SYLLABLES.split()
        self.terms = ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(8000)]
        self.words = COMMON_WORDS.split() + self.terms
        # Zipf's law.
        self.weights = list(itertools.accumulate(1 / (rank + 3) for rank in range(len(self.words))))
        self.sentences = [self.phrase(rng.randint(8, 24)) + "." for _ in range(30_000)]
        self.titles = [self.phrase(rng.randint(3, 7)) for _ in range(10_000)]
        self.rules = [self.rule() for _ in range(5000)]
        self.functions = [self.function() for _ in range(5000)]
        self.icons = [self.icon() for _ in range(500)]

    def phrase(self, length: int) -> str:
        return " ".join(self.rng.choices(self.words, cum_weights=self.weights, k=length)).capitalize()

    def rule(self) -> str:
        rng = self.rng
        sizes = [f"{name}:{4 * rng.randrange(12)}px" for name in rng.sample(PROPERTIES.split(), 3)]
        declarations = ";".join([*sizes, *rng.sample(KEYWORDS, 2), f"color:#{rng.randrange(16) * 0x0F0D0B:06x}"])
        return ".{}__{} .{}".format(*rng.choices(self.terms[:200], k=3)) + f"{{{declarations}}}"

    def function(self) -> str:
        name, key, other = self.rng.choices(self.terms[:400], k=3)
        a, b = self.rng.sample(string.ascii_lowercase, 2)
        bodies = [
            f'var {b}=document.querySelectorAll(".{key}");for(var i=0;i<{b}.length;i++){b}[i].{other}={a}',
            f'return null!=={a}&&"undefined"!=typeof {a}.{key}?{a}.{key}.{other}:{self.rng.randrange(999)}',
            f'window.addEventListener("{key}",function({b}){{{b}.preventDefault(),{a}.push({{event:"{other}"}})}})',
        ]
        return f"function {name}({a}){{{self.rng.choice(bodies)}}}"

    def icon(self) -> str:
        rng = self.rng
        steps = "".join(f"{rng.choice('lLcm')}{rng.uniform(-9, 24):.2f} {rng.uniform(-9, 24):.1f}" for _ in range(24))
        return f'<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="M0 0{steps}z"></path></svg>'


@functools.cache
def stock() -> Stock:
    return Stock()


class Site:
    """A tree of `size` pages, which also link to one another at random, and to a few other sites."""

    def __init__(self, number: int, size: int) -> None:
        self.number, self.size = number, size
        self.rng = rng = random.Random(number)
        slugs = ("-".join(rng.choices(stock().terms, k=3)) for _ in range(size))
        self.paths = [f"/articles/{slug}-{page}" if page else "/" for page, slug in enumerate(slugs)]
        self.name = rng.choice(stock().terms)
        self.classes = [" ".join(self.class_name() for _ in range(rng.randint(2, 4))) for _ in range(24)]
        self.head, self.foot = self.make_head().encode(), self.make_foot().encode()

    def class_name(self) -> str:
        return "{}-{}__{}".format(self.name[:3], *self.rng.choices(stock().terms[:200], k=2))

    def menu(self) -> str:
        rng, classes = self.rng, self.classes
        items = "".join(
            f'\n        <li class="{classes[0]}" id="menu-item-{rng.randrange(9999)}" role="none">'
            f'<a class="{classes[1]}" href="{rng.choice(self.paths[:200])}" role="menuitem" data-track="navigation">'
            f'<span class="{classes[2]}">{rng.choice(stock().terms)}</span></a></li>'
            for _ in range(MENU_ITEMS)
        )
        button = f'<button type="button" aria-expanded="false">{rng.choice(stock().icons)}</button>'
        return f'\n    <div class="{classes[3]}">{button}<ul class="{classes[4]}" role="menu">{items}</ul></div>'

    def make_head(self) -> str:
        rng = self.rng
        assets = "".join(
            f'\n<link rel="stylesheet" href="/static/{term}.css?v={rng.getrandbits(32):x}" media="all">'
            f'\n<script src="/static/{term}.{rng.getrandbits(48):x}.js" defer></script>'
            for term in rng.sample(stock().terms, 8)
        )
        style, script = "".join(rng.sample(stock().rules, 80)), "".join(rng.sample(stock().functions, 70))
        menus = "".join(self.menu() for _ in range(MENUS - 2))
        return (
            f'\n<meta name="viewport" content="width=device-width, initial-scale=1">{assets}\n<style>{style}</style>'
            f'\n<script>{script}</script>\n</head>\n<body class="{self.classes[5]}">'
            f'\n<header class="{self.classes[6]}"><nav aria-label="Main">{menus}</nav></header>\n'
        )

    def make_foot(self) -> str:
        rng = self.rng
        elsewhere = "".join(
            f'<a href="https://www.{term}.example/{self.name}" rel="noopener">{rng.choice(stock().icons)}</a>'
            for term in rng.sample(stock().terms[:40], 8)
        )
        return (
            f'\n<footer class="{self.classes[7]}">{self.menu()}{self.menu()}<div>{elsewhere}</div>'
            f"<p>{rng.choice(stock().sentences)}</p></footer>"
            f"\n<script>{''.join(rng.sample(stock().functions, 30))}</script>\n</body>\n</html>\n"
        )

    def card(self, rng: random.Random, page: int) -> str:
        classes, title = self.classes, stock().titles[(self.number * 7919 + page) % len(stock().titles)]
        image = f"/media/{rng.getrandbits(64):x}"
        sizes = ", ".join(f"{image}-{width}.webp {width}w" for width in (320, 640, 960, 1280))
        return (
            f'\n    <div class="{classes[8]}" data-id="{page}">\n      <div class="{classes[9]}">'
            f'<figure class="{classes[10]}"><picture><source type="image/webp" srcset="{sizes}">'
            f'<img src="{image}.jpg" alt="{title}" width="640" height="360" loading="lazy"></picture></figure></div>'
            f'\n      <div class="{classes[11]}"><h3 class="{classes[12]}">'
            f'<a class="{classes[13]}" href="{self.paths[page]}" title="{title}">{title}</a></h3>'
            f'\n        <div class="{classes[14]}"><i class="{classes[15]}"></i>'
            f'<span class="{classes[16]}">{rng.randint(2, 20)} min</span></div></div>\n    </div>'
        )

    def section(self, rng: random.Random) -> str:
        first, second, third, fourth, fifth = rng.choices(stock().sentences, k=5)
        own, other, word = rng.choice(self.paths), *rng.choices(stock().terms, k=2)
        source = f' <a href="https://{other}.example/{word}">{word}</a>' if rng.random() < 0.4 else ""
        return (
            f'\n  <section class="{self.classes[17]}"><div class="{self.classes[18]}">'
            f'\n    <h2 id="{word}">{rng.choice(stock().titles)}</h2>'
            f'\n    <p class="{self.classes[19]}">{first} <a href="{own}">{other}</a> &amp; {second} {third}</p>'
            f'\n    <p class="{self.classes[19]}"><strong>{word}</strong> – {fourth} {fifth}{source}</p>'
            "\n  </div></section>"
        )

    def page(self, number: int) -> list[bytes]:
        """A page in parts, of which the template's are shared."""
        rng = random.Random(f"{self.number} {number}")
        title, summary = rng.choice(stock().titles), rng.choice(stock().sentences)
        children = range(LINKS_TO_CHILDREN * number + 1, min(LINKS_TO_CHILDREN * (number + 1) + 1, self.size))
        targets = [*children, *rng.choices(range(self.size), k=CARDS - len(children))]
        data = [{"id": f"{rng.getrandbits(48):x}", "type": "article", "position": n, "ad": False} for n in range(40)]
        top = (
            f'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<title>{title} | {self.name}</title>'
            f'\n<meta name="description" content="{summary}">\n<meta property="og:title" content="{title}">'
        )
        main = (
            f'<main class="{self.classes[20]}"><article><h1>{title}</h1>'
            f"{''.join(self.section(rng) for _ in range(rng.randint(6, 16)))}</article>"
            f'\n  <aside class="{self.classes[21]}">{"".join(self.card(rng, page) for page in targets)}</aside></main>'
            f'\n<script type="application/json" id="page-data">{json.dumps(data)}</script>'
        )
        return [top.encode(), self.head, main.encode(), self.foot]

    def pages(self) -> dict[str, list[bytes]]:
        return {path: self.page(number) for number, path in enumerate(self.paths)}
