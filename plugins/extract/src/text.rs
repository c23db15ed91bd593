//! The text of an element, as a reader sees it.

use crawlhost_selector::Node;

/// Marks where raised cents begin, as in `19<sup>99</sup>`. It is a decimal mark and nothing else.
const CENTS_MARK: char = '\u{66b}';

/// Returns the text in an element, without scripts and styles. Its blocks are parted by spaces.
///
/// With `marks_cents`, two digits in an element of their own after a number become its decimals, and
/// the numbers of two blocks stay apart.
pub fn of_element(element: Node, marks_cents: bool) -> String {
    let mut text = String::new();
    let mut block_ends = Vec::new();
    let mut skipped_end = 0;
    let mut has_block_edge = false;
    for node in element.descendants() {
        while block_ends.pop_if(|end| *end <= node.id).is_some() {
            text.push(' ');
            has_block_edge = true;
        }
        match node.name() {
            _ if node.id < skipped_end => {}
            "" => {
                if marks_cents {
                    part_numbers(&mut text, node.text(), has_block_edge);
                    has_block_edge &= node.text().trim().is_empty();
                }
                text.push_str(node.text());
            }
            "script" | "style" => skipped_end = node.end(),
            "sup" if marks_cents && text.ends_with(char::is_numeric) => {
                // Anything else that is raised, such as a footnote's mark, is no part of the number.
                match sup_start(node).as_bytes() {
                    [b'.' | b',', ..] => {}
                    start if is_cents(start) => text.push(CENTS_MARK),
                    _ => text.push('^'),
                }
            }
            name if is_block(name) => {
                text.push(' ');
                has_block_edge = true;
                block_ends.push(node.end());
            }
            _ => {}
        }
    }
    text
}

/// Keeps the digits that start `next` from joining those that end `text`, unless they may be thousands.
fn part_numbers(text: &mut String, next: &str, has_block_edge: bool) {
    if has_block_edge
        && next.trim_start().starts_with(char::is_numeric)
        && text.trim_end().ends_with(char::is_numeric)
    {
        text.push_str("; ");
    } else if text.ends_with(char::is_numeric) && is_cents(next.as_bytes()) {
        text.push(CENTS_MARK);
    }
}

fn sup_start(sup: Node) -> String {
    sup.descendants().take(4).map(Node::text).collect()
}

fn is_cents(text: &[u8]) -> bool {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count() == 2
}

/// Trims a text, and leaves one space between its words.
pub fn collapse(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[rustfmt::skip]
fn is_block(name: &str) -> bool {
    matches!(
        name,
        "address" | "article" | "aside" | "blockquote" | "br" | "caption" | "dd" | "details" | "div"
            | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2"
            | "h3" | "h4" | "h5" | "h6" | "header" | "hr" | "legend" | "li" | "main" | "nav" | "ol"
            | "option" | "p" | "pre" | "section" | "summary" | "table" | "td" | "th" | "title" | "tr"
            | "ul"
    )
}
