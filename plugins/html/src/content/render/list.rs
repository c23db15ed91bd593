//! Numbers the items of a list as a browser would.

use crate::tree::Node;

pub struct Markers {
    /// The number of the next item, if the list has numbers.
    next: Option<u32>,
    is_reversed: bool,
    /// The `type` of a list that is counted in letters or Roman numerals.
    numerals: Option<char>,
}

impl Markers {
    pub fn of(list: Node) -> Self {
        let is_reversed = list.attribute("reversed").is_some();
        let items = || list.children().filter(|child| child.name() == "li").count() as u32;
        let first =
            || number(list, "start").unwrap_or_else(|| if is_reversed { items() } else { 1 });
        Self {
            next: (list.name() == "ol").then(first),
            is_reversed,
            numerals: list
                .attribute("type")
                .and_then(|kind| kind.parse().ok())
                .filter(|kind| "aAiI".contains(*kind)),
        }
    }

    /// Whether the list may follow a line of text directly, which in Markdown needs a bullet or a 1.
    pub fn may_interrupt(&self) -> bool {
        self.next.is_none_or(|number| number == 1)
    }

    /// Returns the marker of the next item. Markdown counts only upwards and in digits, so any other
    /// label is returned too, as text to follow a bullet.
    pub fn next(&mut self, item: Node) -> (String, Option<String>) {
        let Some(counted) = self.next else {
            return ("- ".into(), None);
        };
        let number = number(item, "value").unwrap_or(counted);
        self.next = Some(if self.is_reversed {
            number.saturating_sub(1)
        } else {
            number + 1
        });
        let label = match self.numerals {
            Some(kind) => numeral(number, kind),
            None if self.is_reversed => number.to_string(),
            None => return (format!("{number}. "), None),
        };
        ("- ".into(), Some(label + "."))
    }
}

/// Writes the small numbers that lists have in the letters that `kind` stands for.
fn numeral(number: u32, kind: char) -> String {
    const ONES: [&str; 10] = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
    let lower = match (kind.to_ascii_lowercase(), number as usize) {
        ('a', letter @ 1..=26) => "abcdefghijklmnopqrstuvwxyz"[letter - 1..letter].into(),
        ('i', value @ 1..=39) => "x".repeat(value / 10) + ONES[value % 10],
        _ => number.to_string(),
    };
    if kind.is_uppercase() {
        lower.to_uppercase()
    } else {
        lower
    }
}

fn number(node: Node, attribute: &str) -> Option<u32> {
    node.attribute(attribute)?
        .trim()
        .parse::<u16>()
        .ok()
        .map(u32::from)
}

/// Whether `item` ends with `list`, apart from whitespace. Only its last two nodes are read.
pub fn ends_with_list(item: Node, list: Node) -> bool {
    let last = item
        .descendants()
        .rev()
        .take(2)
        .find(|node| !node.is_blank_text());
    last.is_none_or(|last| list.contains(last))
}
