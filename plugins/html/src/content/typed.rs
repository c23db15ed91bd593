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

/// An outermost `<pre>`, and how its lines compare with those of the site's other pages.
struct Sheet<'a> {
    node: Node<'a>,
    recurring_share: f32,
    /// True if it has a line that does not recur, other than a link or an option of a command.
    /// A reply of one word may be all that sets a message apart from its header.
    has_own_text: bool,
    /// True if most of the site's pages have each of its lines.
    is_everywhere: bool,
}

impl Sheet<'_> {
    /// Code that recurs is content, and has no links.
    fn looks_like_template(&self) -> bool {
        self.recurring_share >= MIN_RECURRING_SHARE
            && !self.has_own_text
            && self.node.descendants().any(is_link)
    }
}

fn is_link(node: Node) -> bool {
    node.name() == "a" && node.attribute("href").is_some()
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
    // In a small archive a whole message recurs, through the views of its thread. So the first
    // block that sets the page apart always stays.
    let first = sheets.iter().find(|sheet| !sheet.is_everywhere);
    let first = first.map(|sheet| sheet.node.id);
    sheets
        .iter()
        .filter(|sheet| Some(sheet.node.id) != first && sheet.looks_like_template())
        .map(|sheet| sheet.node)
        .collect()
}

/// Returns the template, with any plain text that recurs between two parts of it.
pub fn with_text_between<'a>(site: &SiteBlocks<'a>) -> Vec<Node<'a>> {
    let mut nodes = site.typed_template.clone();
    for pair in site.typed_template.windows(2) {
        let ids = pair[0].span().end..pair[1].id;
        let between = || {
            pair[1]
                .predecessors()
                .take_while(|node| ids.contains(&node.id))
        };
        if !site.is_own(&ids) && !between().any(|node| node.name() == "pre") {
            nodes.extend(between().filter(|node| node.is_text()));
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
    // Each line, and whether it may differ from page to page within a template.
    let mut lines = Vec::new();
    for text in node.descendants().filter(|&text| visible.contains(text)) {
        let is_linked = text.parent().is_some_and(is_link);
        for line in text.text().lines() {
            let words = Words::of(line, 0, false);
            if words.size > 0 {
                lines.push((words, is_linked || line.trim_start().starts_with("--")));
            }
        }
    }
    let keys: Vec<_> = lines.iter().map(|(words, _)| words.key).collect();
    let shares = out.recurrence(&keys);
    let (mut total, mut recurring, mut has_own_text) = (0, 0, false);
    for ((words, may_differ), &share) in lines.iter().zip(&shares) {
        total += words.size;
        if share >= MIN_PAGE_SHARE {
            recurring += words.size;
        } else if !may_differ {
            has_own_text = true;
        }
    }
    Sheet {
        node,
        recurring_share: recurring as f32 / total.max(1) as f32,
        has_own_text,
        is_everywhere: shares.iter().all(|share| *share >= MOST),
    }
}
