//! Tests files that try to get markup into an export, or to use up an instance.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::*;
use crate::markdown::{OPTIONS, is_affordable};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n", "\n\n", "\r", " ", "  ", "    ", "\t", "\x0c", "a", "é", "1", ".", "1. ", "7) ",
    "- ", "- ", "> ", "# ", "---", "===", "*", "**", "_", "~~", "`", "``", "```", "\n```\n", "~~~",
    "\\", "|", "\\|", "\na|b\n-|-\n", "[", "]", "(", ")", "!", ":", "^", "](x)", "](javascript:x)",
    "javascript:x", "[^1]", "\n[^1]: ", "[^1]: ", "[a]: data:x", "[a]", "<", ">", "<b>", "`<b>`",
    "\\<b>", "&lt;b>", "&", "lt;", "&#10;", "&#96;", "<!---->", "<p>", "<br>", "<h2>", "</h2>",
    "<a href=x>", "<a href=data:x>", "</a>", "<img src=x alt=]>", "<script>", "</script>", "\u{ad}",
    "\n\n    <b>\n", "- > - > - > - > 1. ",
];

fn generated_files() -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..20_000).map(move |_| {
        (0..rng.usize(1..24))
            .map(|_| PIECES[rng.usize(..PIECES.len())])
            .collect()
    })
}

#[test]
fn markdown_never_exports_html_or_a_link_that_runs() {
    for source in generated_files() {
        let found = export("text/markdown", &source);
        for separators in ["  ", " \n", "\n ", "\n\n"] {
            assert!(!found.words.contains(separators), "{source:?}");
        }
        let markdown = found.markdown.unwrap_or_default();
        for options in [OPTIONS, Options::ENABLE_TABLES] {
            for event in Parser::new_ext(&markdown, options) {
                let is_harmful = match &event {
                    Event::Html(_) | Event::InlineHtml(_) => true,
                    Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                        dest_url.starts_with("javascript:") || dest_url.starts_with("data:")
                    }
                    _ => false,
                };
                assert!(!is_harmful, "{source:?} gave {markdown:?}");
            }
        }
    }
}

#[test]
fn plain_text_exports_only_its_own_text() {
    for source in generated_files() {
        let markdown = export("text/plain", &source).markdown.unwrap_or_default();
        let mut shown = String::new();
        for event in Parser::new_ext(&markdown, OPTIONS) {
            match event {
                Event::Text(text) => shown.push_str(&text),
                Event::Start(Tag::Paragraph | Tag::CodeBlock(_))
                | Event::End(TagEnd::Paragraph | TagEnd::CodeBlock)
                | Event::HardBreak => shown.push('\n'),
                _ => panic!("{source:?} gave {markdown:?}"),
            }
        }
        let is_same = shown.split_whitespace().eq(source.split_whitespace());
        assert!(is_same, "{source:?} gave {markdown:?}");
    }
}

#[test]
fn markdown_that_costs_too_much_is_plain_text() {
    let wide_table = ["|a".repeat(500), "|-".repeat(500), "a\n".repeat(500)].join("\n") + "\n";
    let deep_list = "- ".repeat(10_000) + "a" + &"\n".repeat(10_000);
    for source in ["[".repeat(2 << 20), wide_table.repeat(10), deep_list] {
        assert!(!is_affordable(&source));
        assert_eq!(export("text/markdown", &source).content.unwrap(), source);
    }
    let paragraph = "Some words of prose, and *one* or two [links](a.md) in a line of it.\n\n";
    assert!(is_affordable(&paragraph.repeat(50_000)));
}

#[test]
fn markdown_that_grows_too_large_leaves_the_words() {
    let url = format!("https://example.test/{}/", "a".repeat(8_000));
    let page = FakePage::new("text/markdown", "[a](b) ".repeat(4_000));
    let found = page.url(&url).exporting().handle(&mut Text).unwrap();
    assert_eq!((found.words.len(), found.markdown), (7_999, None));
}
