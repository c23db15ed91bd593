use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::escape;

fn escaped(parts: &[&str]) -> String {
    let mut markdown = String::new();
    for part in parts {
        escape::push_text(part, 0, &mut markdown);
    }
    markdown
}

#[test]
fn only_what_could_be_syntax_is_escaped() {
    for (text, expected) in [
        (
            "snake_case, C# & 1.5 - a: (b)",
            "snake_case, C# & 1.5 - a: (b)",
        ),
        ("1. one", r"1\. one"),
        ("- _a_ #", r"\- \_a\_ \#"),
        ("~5 or $x$", r"\~5 or \$x\$"),
        ("<b>&amp;", r"\<b>\&amp;"),
    ] {
        assert_eq!(escaped(&[text]), expected);
    }
}

#[test]
fn any_text_is_read_back_as_it_was_written() {
    let pieces: Vec<_> = r"a 1 . ) ( [ ] ^ : ! # & amp; $ ~ * _ ` \ < > | - + = é"
        .split(' ')
        .chain([" a", "a b"])
        .collect();
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_MATH;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let parts: Vec<_> = (0..random.usize(1..8))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        let text = parts.concat();
        if text.starts_with(' ') {
            continue;
        }
        for markdown in [escaped(&parts), escaped(&[&text])] {
            let mut shown = String::new();
            for event in Parser::new_ext(&markdown, options) {
                match event {
                    Event::Text(text) => shown.push_str(&text),
                    Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    other => panic!("{markdown:?} has {other:?}"),
                }
            }
            assert_eq!(shown, text, "{markdown:?}");
        }
    }
}

#[test]
fn a_url_cannot_end_its_link() {
    assert_eq!(escape::url("/a b(c)<d>"), r"/a%20b\(c\)%3Cd%3E");
    assert_eq!(escape::url("?a&b=1&copy;"), "?a&b=1&amp;copy;");
}

#[test]
fn the_search_for_a_reference_is_bounded() {
    assert_eq!(escape::reference_length("&#160; a"), Some(6));
    let long = format!("&{};", "a".repeat(40));
    assert_eq!(escape::reference_length(&long), None);
}

#[test]
fn a_fence_is_longer_than_any_in_the_code() {
    assert_eq!(escape::fence("a", 3), "```");
    assert_eq!(escape::fence("a ```` b `", 3), "`````");
}
