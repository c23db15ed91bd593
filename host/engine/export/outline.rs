//! The headings of a row's Markdown, with what a chunker needs to cut there and to link back.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Serialize;

use super::commonmark::Structure;

/// What the URL Standard encodes in a fragment.
const FRAGMENT: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

#[derive(Serialize)]
pub struct OutlineEntry {
    pub level: u8,
    pub text: String,
    /// The URL fragment that leads to the heading in the page.
    pub anchor: Option<String>,
    /// Where the heading's line starts, in characters, since Python and SQL count those.
    pub offset: usize,
}

/// Returns the outline of some Markdown, or `None` if that is too intricate to parse. `anchors` are
/// the handler's.
pub fn of(markdown: &str, anchors: &[Option<String>]) -> Option<Vec<OutlineEntry>> {
    let mut anchors = anchors.iter();
    let (mut position, mut offset) = (0, 0);
    let mut outline = Vec::new();
    for heading in Structure::of(markdown)?.headings {
        let before = markdown.get(position..heading.start)?;
        let lines = before.rfind('\n').map_or("", |end| &before[..=end]);
        position += lines.len();
        offset += lines.chars().count();
        let anchor = anchors.next().and_then(Option::as_deref);
        outline.push(OutlineEntry {
            level: heading.level,
            text: heading.text.trim().into(),
            anchor: anchor.map(|anchor| utf8_percent_encode(anchor, FRAGMENT).to_string()),
            offset,
        });
    }
    Some(outline)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn each_heading_has_its_anchor_and_the_start_of_its_line() {
        let markdown = "# Café *au* `lait`\n\n```\n# code\n```\n\n> ## Quoted\n\nLast\n---\n";
        let anchors = [Some("café 1".into()), None];
        assert_eq!(
            json!(super::of(markdown, &anchors)),
            json!([
                {"level": 1, "text": "Café au lait", "anchor": "caf%C3%A9%201", "offset": 0},
                {"level": 2, "text": "Quoted", "anchor": null, "offset": 36},
                {"level": 2, "text": "Last", "anchor": null, "offset": 49},
            ])
        );
    }
}
