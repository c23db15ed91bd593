//! Finds the template of a page that is typed out as preformatted text, as mail archives are.
//!
//! One run of text there has many lines, of which a few may be the page's own. So these pages are
//! compared by their lines, and not by their runs.

use crawlhost_sdk::Output;

use super::blocks::{MOST, SiteBlocks, Words};
use super::node_set::NodeSet;
use crate::tree::Node;

/// A page is typed out if this share of its text is preformatted.
const MIN_TYPED_SHARE: f32 = 0.8;
/// The lines of a longer page are not compared. Its template is a trace beside its content.
const MAX_TYPED_BYTES: usize = 256 << 10;
/// A line recurs if this share of the site's pages has it. Messages, threads and lists each have
/// a template of their own.
const MIN_PAGE_SHARE: f32 = 0.25;
/// A `<pre>` is template if this share of it recurs.
const MIN_RECURRING_SHARE: f32 = 0.6;

/// An outermost `<pre>`, with the bytes of its words.
struct Sheet<'a> {
    node: Node<'a>,
    recurring: u32,
    own: u32,
    /// True if most of the site's pages have each of its lines.
    is_everywhere: bool,
}

impl Sheet<'_> {
    /// Code that recurs is content, and has no links.
    fn looks_like_template(&self) -> bool {
        let share = self.recurring as f32 / (self.recurring + self.own).max(1) as f32;
        let is_link = |node: Node| node.name() == "a" && node.attribute("href").is_some();
        share >= MIN_RECURRING_SHARE && self.node.descendants().any(is_link)
    }
}

/// Tells the host the lines of a page that is typed out, and returns each `<pre>` that is template.
pub fn template<'a>(page: Node<'a>, visible: &NodeSet, out: &mut Output) -> Vec<Node<'a>> {
    let nodes = outermost_pres(page, visible);
    let size = |node: Node| texts(node, visible).map(str::len).sum::<usize>();
    let typed: usize = nodes.iter().copied().map(size).sum();
    if nodes.len() < 2
        || typed > MAX_TYPED_BYTES
        || (typed as f32) < MIN_TYPED_SHARE * size(page) as f32
    {
        return Vec::new();
    }
    let sheets: Vec<_> = nodes
        .into_iter()
        .map(|node| measure(node, visible, out))
        .collect();
    // A message of one word is mostly its header, which recurs. In a small archive all of it does,
    // through the views of its thread. So it also stays by coming first.
    let firsts = [
        sheets.iter().position(|sheet| sheet.own > 0),
        sheets.iter().position(|sheet| !sheet.is_everywhere),
    ];
    let most = sheets.iter().map(|sheet| sheet.own).max();
    let others = sheets.iter().enumerate();
    others
        .filter(|(index, sheet)| !firsts.contains(&Some(*index)) && Some(sheet.own) != most)
        .filter(|(_, sheet)| sheet.looks_like_template())
        .map(|(_, sheet)| sheet.node)
        .collect()
}

/// Returns the template, with whatever stands between two parts of it and is not the page's own.
pub fn with_text_between<'a>(site: &SiteBlocks<'a>) -> Vec<Node<'a>> {
    let mut nodes = site.typed_template.clone();
    for pair in site.typed_template.windows(2) {
        let ids = pair[0].span().end..pair[1].id;
        if !site.is_own(&ids) {
            let before = pair[1]
                .predecessors()
                .take_while(|node| ids.contains(&node.id));
            nodes.extend(before.filter(|node| node.is_text()));
        }
    }
    nodes
}

fn outermost_pres<'a>(page: Node<'a>, visible: &NodeSet) -> Vec<Node<'a>> {
    let mut found: Vec<Node> = Vec::new();
    for node in page.descendants() {
        let is_nested = found.last().is_some_and(|last| last.contains(node));
        if node.name() == "pre" && visible.contains(node) && !is_nested {
            found.push(node);
        }
    }
    found
}

fn texts<'a>(root: Node<'a>, visible: &NodeSet) -> impl Iterator<Item = &'a str> {
    let nodes = root.descendants();
    nodes.filter(|&node| visible.contains(node)).map(Node::text)
}

fn measure<'a>(node: Node<'a>, visible: &NodeSet, out: &mut Output) -> Sheet<'a> {
    let lines = texts(node, visible).flat_map(str::lines);
    let lines = lines.map(|line| Words::of(line, 0, false));
    let lines: Vec<_> = lines.filter(|words| words.size > 0).collect();
    let keys: Vec<_> = lines.iter().map(|words| words.key).collect();
    let shares = out.recurrence(&keys);
    let total: u32 = lines.iter().map(|words| words.size).sum();
    let with_shares = lines.iter().zip(&shares);
    let recurring = with_shares
        .filter(|(_, share)| **share >= MIN_PAGE_SHARE)
        .map(|(words, _)| words.size)
        .sum();
    Sheet {
        node,
        recurring,
        own: total - recurring,
        is_everywhere: shares.iter().all(|share| *share >= MOST),
    }
}
