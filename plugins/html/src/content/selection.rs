//! The part of a page that was chosen as its content.

use super::category::Category;
use super::lines::Line;
use super::markup::Markup;
use super::node_set::NodeSet;
use super::stats::TextStats;
use crate::tree::Node;

pub struct Selection {
    pub kept: NodeSet,
    /// The id of an article's headline, which is in the Markdown but is no part of the text.
    pub headline: Option<usize>,
}

/// What text a node has. The later a variant, the more it counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Text {
    None,
    Dropped,
    Kept,
}

impl Selection {
    /// Selects all that is visible. A `<noscript>` is not, unless it has most of the page's text, as
    /// on a forum that sends its posts in one.
    pub fn whole(page: Node, visible: &NodeSet) -> Self {
        let stats = TextStats::measure(page, visible);
        let is_minor = |node: Node| stats.of(node).letters * 2 <= stats.of(page).letters;
        Self {
            kept: visible.without(page, |node| node.name() == "noscript" && is_minor(node)),
            headline: None,
        }
    }

    /// Selects the lines that `keep` marks, the elements around them, and the images among them.
    pub fn of_lines(
        page: Node,
        markup: &Markup,
        lines: &[Line],
        keep: &[bool],
        headline: Option<usize>,
    ) -> Self {
        let mut texts = vec![Text::None; page.span().end];
        for (line, &is_kept) in lines.iter().zip(keep) {
            texts[line.ids.clone()].fill(if is_kept { Text::Kept } else { Text::Dropped });
        }
        for node in page.descendants().rev() {
            let parent = node.parent().unwrap_or(page).id;
            texts[parent] = texts[parent].max(texts[node.id]);
        }
        let is_beside_kept = |node: Node| {
            let before = lines.partition_point(|line| line.ids.start < node.id);
            let after = lines.partition_point(|line| line.ids.start < node.span().end);
            let neighbours = [before.wrapping_sub(1), after];
            lines.is_empty() || neighbours.iter().any(|&line| keep.get(line) == Some(&true))
        };
        let kept = markup.visible.without(page, |node| match texts[node.id] {
            Text::Kept => false,
            // A picture stays although its caption goes, and a cell keeps the others in their columns.
            Text::Dropped if node.name() == "figure" => !is_beside_kept(node),
            Text::Dropped => !matches!(node.name(), "td" | "th"),
            Text::None if node.is_text() || matches!(node.name(), "br" | "td" | "th") => false,
            Text::None => markup.categories[node.id] >= Category::Teasers || !is_beside_kept(node),
        });
        Self { kept, headline }
    }
}
