//! The features of each line that are the same in every pass.

use std::ops::Range;

use foldhash::HashSet;

use super::ancestry::ENCLOSING;
use super::cues::cues;
use super::layout::{Layout, Sums, repeats, share};
use super::wording::{Vocabulary, push_wording};
use crate::content::category::Category;
use crate::content::lines::Line;
use crate::content::{PageInfo, PageType};
use crate::tree::Node;

/// How many of the groups around a line are described.
pub const LEVELS: usize = 4;

/// Returns the features of each line. `text_scores` has what the lexicon makes of their words.
pub fn features(
    page: Node,
    info: &PageInfo,
    lines: &[Line],
    layout: &Layout,
    text_scores: &[f32],
) -> Vec<Vec<f32>> {
    let totals = Totals::of(page, lines, layout, text_scores);
    let page_features = page_features(info, lines, layout, &totals);
    let (title, description) = (
        Vocabulary::of(&info.title),
        Vocabulary::of(&info.description),
    );
    let texts: Vec<_> = lines.iter().map(|line| &line.text).collect();
    let copies = repeats(&texts);
    let mut seen = HashSet::default();
    let kin = kin_features(lines, layout);
    let headline = headline(lines, layout);
    let cues: Vec<_> = lines.iter().map(|line| cues(&line.text)).collect();
    let titles = title_features(layout, text_scores, &totals);

    let row = |(index, line): (usize, &Line)| {
        let place = &layout.places[index];
        let mut row = Vec::with_capacity(192);
        row.extend(&page_features);
        push_wording(line, &title, &description, &mut row);
        row.extend([copies[index] as f32, f32::from(seen.insert(texts[index]))]);
        row.extend([text_scores[index], text_scores[place.section.start]]);
        row.extend(cues[index]);
        row.push(cues[place.section.start][0]);
        row.push(cues[layout.groups[place.group].lines.start][0]);
        // A caption follows its picture, and an appeal stands beside its form.
        let before = lines
            .get(index.wrapping_sub(1))
            .map_or(0, |other| other.ids.end)..line.ids.start;
        let after = line.ids.end
            ..lines
                .get(index + 1)
                .map_or(page.span().end, |other| other.ids.start);
        for gap in [before, after] {
            row.extend(
                [
                    &totals.images,
                    &totals.controls,
                    &totals.embeds,
                    &totals.rules,
                ]
                .map(|sums| sums.over(&gap)),
            );
            row.push(gap.len() as f32);
        }
        row.extend(kin[place.kin]);
        row.extend([
            share(index as f32, lines.len() as f32),
            share(totals.prose.over(&(0..index)), totals.prose.total()),
            headline.map_or(f32::MIN, |headline| index as f32 - headline as f32),
            (index - place.section.start) as f32,
            place.section.len() as f32,
            place.repeats as f32,
        ]);
        for neighbour in [index.wrapping_sub(1), index + 1] {
            row.extend(lines.get(neighbour).map_or([-1.0; 4], |other| {
                let other_place = &layout.places[neighbour];
                [
                    other.letters.all as f32,
                    share(other.letters.linked as f32, other.letters.all as f32),
                    f32::from(other_place.ancestry.block_kind),
                    f32::from(other_place.group == place.group),
                ]
            }));
        }
        push_ancestry(index, layout, &totals, &mut row);
        for group in layout.around(index).take(LEVELS) {
            row.extend(totals.describe(&group.lines));
            row.extend([
                group.repeats as f32,
                share(totals.images.over(&group.ids), group.lines.len() as f32),
                totals.controls.over(&group.ids),
                text_scores[group.lines.start],
            ]);
        }
        row.extend(layout.card(index).map_or([-9.0; 13], |[card, cards]| {
            [
                card.repeats as f32,
                card.lines.len() as f32,
                (index - card.lines.start) as f32,
                (card.lines.start - cards.lines.start) as f32,
                totals.letters.over(&card.lines),
                share(
                    totals.linked.over(&card.lines),
                    totals.letters.over(&card.lines),
                ),
                totals.images.over(&card.ids),
                share(
                    totals.linked_headings.over(&cards.lines),
                    card.repeats as f32,
                ),
                share(totals.cut_short.over(&cards.lines), card.repeats as f32),
                totals.prices.over(&card.lines),
                totals.share_of_letters(&cards.lines),
                share(totals.prices.over(&cards.lines), totals.prices.total()),
                text_scores[cards.lines.start.saturating_sub(1)],
            ]
        }));
        row.extend(titles[place.group]);
        let has_headline = |lines: &Range<usize>| headline.is_none_or(|line| lines.contains(&line));
        let shared = layout
            .around(index)
            .find(|group| has_headline(&group.lines));
        row.push(shared.map_or(1.0, |group| totals.share_of_letters(&group.lines)));
        row
    };
    lines.iter().enumerate().map(row).collect()
}

/// Sums over any run of lines, or for `images` and those after it, over any run of nodes.
struct Totals {
    letters: Sums,
    linked: Sums,
    prose: Sums,
    text_scores: Sums,
    headings: Sums,
    linked_headings: Sums,
    cut_short: Sums,
    prices: Sums,
    images: Sums,
    controls: Sums,
    embeds: Sums,
    rules: Sums,
}

impl Totals {
    fn of(page: Node, lines: &[Line], layout: &Layout, text_scores: &[f32]) -> Self {
        let sum = |count: fn(&Line) -> u32| Sums::of(lines.iter().map(|line| count(line) as f32));
        let elements = |names: &[&str]| {
            let nodes = std::iter::once(page).chain(page.descendants());
            Sums::of(nodes.map(|node| f32::from(names.contains(&node.name()))))
        };
        let places = layout.places.iter().enumerate();
        Self {
            letters: sum(|line| line.letters.all),
            linked: sum(|line| line.letters.linked),
            prose: sum(|line| line.letters.all * u32::from(line.is_prose())),
            linked_headings: sum(|line| {
                u32::from(line.letters.linked > line.letters.anchored && line.heading().is_some())
            }),
            cut_short: sum(|line| {
                u32::from(
                    line.text.trim_end_matches(']').ends_with('…') || line.text.ends_with("..."),
                )
            }),
            prices: sum(|line| {
                u32::from(line.text.len() < 40 && line.text.contains(['$', '€', '£']))
            }),
            text_scores: Sums::of(text_scores.iter().copied()),
            headings: Sums::of(places.map(|(line, place)| f32::from(place.section.start == line))),
            images: elements(&["img"]),
            embeds: elements(&["iframe", "video", "script", "ins"]),
            rules: elements(&["hr"]),
            controls: elements(&["input", "button", "select", "textarea"]),
        }
    }

    fn share_of_letters(&self, lines: &Range<usize>) -> f32 {
        share(self.letters.over(lines), self.letters.total())
    }

    fn describe(&self, lines: &Range<usize>) -> [f32; 7] {
        let (letters, count) = (self.letters.over(lines), lines.len() as f32);
        [
            count,
            share(letters, count),
            share(self.linked.over(lines), letters),
            share(self.prose.over(lines), letters),
            share(self.prose.over(lines), self.prose.total()),
            share(self.text_scores.over(lines), count),
            share(self.headings.over(lines), count),
        ]
    }
}

fn page_features(info: &PageInfo, lines: &[Line], layout: &Layout, totals: &Totals) -> Vec<f32> {
    let types = [
        PageType::Article,
        PageType::Discussion,
        PageType::Product,
        PageType::Listing,
    ];
    let mut row = types.map(|kind| f32::from(info.page_type == kind)).to_vec();
    row.extend(&totals.describe(&(0..lines.len()))[..4]);
    row.push(totals.prose.total());
    row.push(lines.iter().filter(|line| line.is_code).count() as f32);
    row.push(totals.prices.total());
    push_url(&info.own_url, &mut row);
    for category in [Category::Main, Category::ArticleBody, Category::Comments] {
        let inside = lines.iter().zip(&layout.places).filter(|(line, place)| {
            line.is_prose() && place.ancestry.categories[category as usize] != 0
        });
        let prose: u32 = inside.map(|(line, _)| line.letters.all).sum();
        row.push(share(prose as f32, totals.prose.total()));
    }
    row
}

/// Adds what a page's URL says about its kind.
fn push_url(url: &str, row: &mut Vec<f32>) {
    let kinds: [&[&str]; 5] = [
        &["/product", "/p/", "/dp/", "/item"],
        &["/collection", "/categor", "/shop", "/c/", "/tag", "/topics"],
        &["/blog", "/news", "/article", "/post", "/20"],
        &["doc", "/api", "/reference", "/manual", "/guide", "/learn"],
        &[
            "forum",
            "/thread",
            "/t/",
            "/topic/",
            "/question",
            "/comments",
            "communit",
            "discuss",
        ],
    ];
    row.extend(kinds.map(|words| f32::from(words.iter().any(|word| url.contains(word)))));
    let segments = || url.trim_end_matches('/').split('/');
    row.push(segments().count() as f32);
    row.push(
        segments()
            .next_back()
            .unwrap_or_default()
            .split('-')
            .count() as f32,
    );
}

/// Returns for each group the lowest score of a heading that opens it or a group around it, such as
/// "Related posts", and the share of the page's letters that the heading is over.
fn title_features(layout: &Layout, text_scores: &[f32], totals: &Totals) -> Vec<[f32; 2]> {
    let mut titles = vec![[f32::MAX; 2]; layout.groups.len()];
    for (index, group) in layout.groups.iter().enumerate().skip(1) {
        let first = group.lines.start;
        let is_titled = layout.places[first].section.start == first;
        titles[index] = titles[group.parent];
        if is_titled && text_scores[first] < titles[index][0] {
            titles[index] = [text_scores[first], totals.share_of_letters(&group.lines)];
        }
    }
    titles
}

fn push_ancestry(line: usize, layout: &Layout, totals: &Totals, row: &mut Vec<f32>) {
    let ancestry = &layout.places[line].ancestry;
    row.extend([ancestry.depth as f32, f32::from(ancestry.block_kind)]);
    row.extend((0..ENCLOSING.len()).map(|bit| (ancestry.enclosing >> bit & 1) as f32));
    row.extend([
        ancestry.path_score,
        ancestry.lowest,
        ancestry.highest,
        ancestry.nearby,
    ]);
    // An element that is named as furniture, but has much of the page's prose, only wraps the content.
    let elements = ancestry.categories[1..].iter().chain([&ancestry.lowest_id]);
    row.extend(elements.map(|&id| match id {
        0 => 2.0,
        _ => share(totals.prose.over(&layout.held[id]), totals.prose.total()),
    }));
}

/// Returns for each set of kin its size, its letters for each line, their share in links, and their
/// share of the page's.
fn kin_features(lines: &[Line], layout: &Layout) -> Vec<[f32; 4]> {
    let mut sums = vec![[0.0; 3]; layout.kin_count];
    for (line, place) in lines.iter().zip(&layout.places) {
        let [count, letters, linked] = &mut sums[place.kin];
        *count += 1.0;
        *letters += line.letters.all as f32;
        *linked += line.letters.linked as f32;
    }
    let all_letters = sums.iter().map(|[_, letters, _]| letters).sum();
    let describe = |[count, letters, linked]: [f32; 3]| {
        [
            count,
            share(letters, count),
            share(linked, letters),
            share(letters, all_letters),
        ]
    };
    sums.into_iter().map(describe).collect()
}

/// Returns the first `<h1>` that is no link, or else the first.
fn headline(lines: &[Line], layout: &Layout) -> Option<usize> {
    let h1s = (0..lines.len()).filter(|&line| layout.places[line].ancestry.block_kind == 1);
    h1s.min_by_key(|&line| lines[line].letters.linked > 0)
}
