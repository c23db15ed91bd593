//! Decides which lines of a page are its content.
//!
//! Losing content is worse than keeping furniture. So the model decides alone only where nothing else
//! can: on a busy page whose site is not known, and around an article, whose surroundings differ from
//! page to page. Elsewhere a line goes only if the markup is against it too, or if it is the site's
//! template.

use super::blocks::SiteBlocks;
use super::frame::{Doubt, doubts};
use super::lines::{Line, lines};
use super::markup::Markup;
use super::model::{Model, Scoring};
use super::selection::Selection;
use super::verdicts::verdicts;
use super::{PageInfo, PageType, template, typed};
use crate::tree::Node;

/// The model's time and memory grow with the lines. A page with more is a listing or a manual.
const MAX_SCORED_LINES: usize = 20_000;
/// A page with fewer links, or lines, has no frame to speak of, and is unlike those that the model learnt from.
const MIN_BUSY_LINKS: u32 = 10;
const MIN_BUSY_LINES: usize = 20;
/// A line with this many words is a sentence, unless it is all links.
const MIN_SENTENCE_WORDS: usize = 6;

/// Selects a page's content. `site` is `None` if the page's site is not known.
pub fn select(
    page: Node,
    info: &PageInfo,
    markup: &Markup,
    site: Option<&SiteBlocks>,
    model: &Model,
) -> Selection {
    let lines = lines(page, markup);
    let witnesses = Witnesses {
        doubts: doubts(page, markup),
        site: site.filter(|site| site.has_template()),
        is_article: info.page_type == PageType::Article,
        is_plain: lines.iter().map(|line| line.links).sum::<u32>() < MIN_BUSY_LINKS
            || lines.len() < MIN_BUSY_LINES,
        is_scored: lines.len() <= MAX_SCORED_LINES,
    };
    let rulings: Vec<_> = lines.iter().map(|line| witnesses.ruling(line)).collect();
    let mut keep: Vec<_> = rulings.iter().map(|&ruling| ruling == Some(true)).collect();
    if rulings.contains(&None) {
        let scores = Scoring::of(page, info, markup, &lines, model).scores;
        let verdicts = verdicts(
            page,
            &lines,
            scores,
            &witnesses.doubts,
            witnesses.is_article,
        );
        keep = rulings
            .iter()
            .zip(verdicts)
            .map(|(ruling, verdict)| ruling.unwrap_or(verdict))
            .collect();
        witnesses.keep_body_whole(&lines, &mut keep);
    }
    witnesses.keep_something(&lines, &mut keep);

    let mut markdown_only = None;
    if let Some(headline) = headline(&lines, &keep) {
        // The model leaves out the headline of what it takes for an article, as its labels do.
        let has_prose = lines
            .iter()
            .zip(&keep)
            .any(|(line, &is_kept)| is_kept && line.is_prose());
        if witnesses.is_article || (has_prose && !keep[headline]) {
            markdown_only = lines[headline].heading().map(|h1| h1.id);
        }
        keep[headline] = true;
    }
    let mut selection = Selection::of_lines(page, markup, &lines, &keep, markdown_only);
    if let Some(site) = site {
        for node in typed::with_text_between(site) {
            selection.kept.remove(node);
        }
        for node in template::find(page, &selection.kept, &site.blocks, &site.recurrences) {
            selection.kept.remove(node);
        }
    }
    selection
}

/// What is known of a page without the model.
struct Witnesses<'a> {
    /// The doubt about each node, by its id.
    doubts: Vec<Doubt>,
    site: Option<&'a SiteBlocks<'a>>,
    is_article: bool,
    is_plain: bool,
    is_scored: bool,
}

impl Witnesses<'_> {
    fn doubt(&self, line: &Line) -> Doubt {
        self.doubts[line.holder.id]
    }

    /// Whether the site is known, and its other pages lack some of the line.
    fn is_own(&self, line: &Line) -> bool {
        self.site.is_some_and(|site| site.is_own(&line.ids))
    }

    /// Returns whether a line is content, or `None` to leave that to the model.
    fn ruling(&self, line: &Line) -> Option<bool> {
        let is_familiar = self.is_plain || self.site.is_some();
        let is_cautious = !self.is_scored || (is_familiar && !self.is_article);
        match self.doubt(line) {
            Doubt::None if line.is_code => Some(true),
            Doubt::None | Doubt::Aside | Doubt::Teaser if is_cautious => Some(true),
            Doubt::None => None,
            Doubt::Name if is_cautious && is_sentence(line) && self.is_own(line) => Some(true),
            _ if self.is_scored && (self.is_own(line) || !is_familiar) => None,
            _ => Some(false),
        }
    }

    /// Keeps the prose that stands in the same element as the rest, and is no template.
    fn keep_body_whole(&self, lines: &[Line], keep: &mut [bool]) {
        let mut prose = lines
            .iter()
            .zip(&*keep)
            .filter(|&(line, &is_kept)| is_kept && line.is_prose());
        let (Some((first, _)), Some((last, _))) = (prose.next(), prose.next_back()) else {
            return;
        };
        let Some(body) = first
            .holder
            .ancestors()
            .find(|node| node.contains(last.holder))
        else {
            return;
        };
        for (is_kept, line) in keep.iter_mut().zip(lines) {
            let is_in_body = body.contains(line.holder) && self.doubt(line) == Doubt::None;
            *is_kept |= is_in_body && line.is_prose() && (self.is_plain || self.is_own(line));
        }
    }

    /// Keeps the lines that are least in doubt if none is kept, so that a page's only text is never lost.
    fn keep_something(&self, lines: &[Line], keep: &mut [bool]) {
        for most in [Doubt::Teaser, Doubt::Interruption, Doubt::Landmark] {
            if keep.contains(&true) {
                return;
            }
            for (is_kept, line) in keep.iter_mut().zip(lines) {
                *is_kept = self.doubt(line) <= most;
            }
        }
    }
}

fn is_sentence(line: &Line) -> bool {
    let has_words = line.text.split(' ').nth(MIN_SENTENCE_WORDS - 1).is_some();
    line.is_prose() || (has_words && line.letters.linked < line.letters.all)
}

/// Returns the last line of an `<h1>` before the kept prose, or other kept text, unless it is the site's name.
fn headline(lines: &[Line], keep: &[bool]) -> Option<usize> {
    let is_h1 = |line: &usize| lines[*line].heading().and_then(Node::heading_level) == Some(1);
    let mut body = (0..lines.len()).filter(|line| keep[*line] && !is_h1(line));
    let start = body
        .clone()
        .find(|&line| lines[line].is_prose())
        .or_else(|| body.next())?;
    (0..start)
        .rfind(is_h1)
        .filter(|&line| !is_home_link(&lines[line]))
}

/// Whether a line links to the root of a site.
fn is_home_link(line: &Line) -> bool {
    let mut around = line.holder.ancestors().chain([line.holder]);
    around
        .find_map(|node| node.attribute("href"))
        .is_some_and(|href| match href.split_once("//") {
            Some((_, host_and_path)) => !host_and_path.trim_end_matches('/').contains('/'),
            None => href == "/",
        })
}
