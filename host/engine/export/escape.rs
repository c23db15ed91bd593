//! Writes plain text as Markdown that shows just that text.

/// Escapes one line, for a paragraph, a heading or a link.
pub fn line(text: &str) -> String {
    let text = text.trim();
    let first_non_digit = text.find(|c: char| !c.is_ascii_digit());
    let mut escaped = String::new();
    for (index, c) in text.char_indices() {
        let (before, after) = (&text[..index], &text[index + c.len_utf8()..]);
        // A block's marker is the first character, or follows the number of a list item.
        let block_markers = if index == 0 { "#>-+=" } else { ".)" };
        let starts_block = Some(index) == first_non_digit && block_markers.contains(c);
        let is_markup = match c {
            '_' => {
                !before.ends_with(char::is_alphanumeric)
                    || !after.starts_with(char::is_alphanumeric)
            }
            '&' => !after.starts_with(' '),
            // It would be taken for the end of a heading.
            '#' => before.ends_with(' ') && after.trim_start_matches('#').is_empty(),
            _ => "\\`*[]<~".contains(c),
        };
        if starts_block || is_markup {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { ' ' } else { c });
    }
    escaped
}

/// Makes a paragraph of each line.
pub fn paragraphs(text: &str) -> String {
    let lines = text.lines().filter(|text| !text.trim().is_empty());
    lines.map(|text| line(text) + "\n\n").collect()
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser};

    use super::line;

    #[test]
    fn plain_text_stays_text() {
        assert_eq!(line("# <b>[x](y) a-b"), "\\# \\<b>\\[x\\](y) a-b");
        assert_eq!(line("12. of snake_case & C#"), "12\\. of snake_case & C#");
        let pieces = [
            "a", "1", "_", "*", "&", "amp;", "#", " ", ".", "-", "[", "](", ")", "<", "`", "\\",
            "|", "é",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..6).map(|_| *rng.choice(&pieces).unwrap()).collect();
            for start in ["", "## ", "- "] {
                let markdown = format!("{start}{}", line(&text));
                let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
                let shown: String = Parser::new_ext(&markdown, options)
                    .filter_map(|event| match event {
                        Event::Text(text) => Some(text.into_string()),
                        _ => None,
                    })
                    .collect();
                assert_eq!(shown, text.trim(), "{markdown}");
            }
        }
    }
}
