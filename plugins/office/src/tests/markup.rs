//! Whatever a document says, and however it is styled, the Markdown shows just that.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::docx::{docx, run};
use super::{export, markdown};

#[test]
fn styled_text_is_read_back_as_it_was_written() {
    let pieces: Vec<_> = r"a b 1 . ) ( [ ] ^ : ! # & amp; $ ~ * _ ` \ < > | - + = é 。"
        .split(' ')
        .chain([" ", " ", "a", "\u{3000}"])
        .collect();
    let styles = [
        "",
        "<b/>",
        "<i/>",
        "<b/><i/>",
        "<strike/>",
        "<rStyle val='HTML Code'/>",
    ];
    let frames = [
        ("<p>", "</p>"),
        ("<p><pPr><outlineLvl val='1'/></pPr>", "</p>"),
        (
            "<tbl><tr><tc><p>",
            "</p></tc><tc><p><t>z</t></p></tc></tr></tbl>",
        ),
    ];
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_MATH;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..4_000 {
        let (before, after) = frames[random.usize(..frames.len())];
        let mut body = before.to_owned();
        let mut written = String::new();
        for _ in 0..random.usize(1..6) {
            let text: String = (0..random.usize(1..4))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let run = run(
                styles[random.usize(..styles.len())],
                &format!("<![CDATA[{text}]]>"),
            );
            body += &match random.u8(..12) {
                0 => format!("<fldSimple instr='HYPERLINK /a'>{run}</fldSimple>"),
                1 => format!("<br/>{run}"),
                _ => run,
            };
            written += &text;
        }
        body += after;
        written.extend(after.matches('z'));
        let markdown = markdown(&docx(&body, &[]));
        let mut shown = String::new();
        for event in Parser::new_ext(&markdown, options) {
            match event {
                Event::Text(text) | Event::Code(text) => shown.push_str(&text),
                Event::Start(Tag::Link { dest_url, .. }) => assert!(dest_url.ends_with("test/a")),
                Event::Start(
                    Tag::List(_) | Tag::BlockQuote(_) | Tag::Image { .. } | Tag::CodeBlock(_),
                ) => {
                    panic!("{markdown:?} has {event:?}");
                }
                Event::Start(_) | Event::End(_) | Event::HardBreak => {}
                other => panic!("{markdown:?} has {other:?}"),
            }
        }
        let visible = |text: &str| text.replace(char::is_whitespace, "");
        assert_eq!(visible(&shown), visible(&written), "{markdown:?}");
    }
}

#[test]
fn emphasis_takes_in_punctuation_where_markdown_allows() {
    let runs = [
        run("<b/>", "Note: "),
        run("<strike/>", "$10"),
        run("", " x"),
        run("<i/>", "(y)"),
        run("", "z"),
    ];
    let file = docx(&format!("<p>{}</p>", runs.concat()), &[]);
    assert_eq!(markdown(&file), r"**Note:** ~~\$10~~ x(*y*)z");
    assert_eq!(export(&file).content.unwrap(), "Note: ~~$10~~ x(y)z");
}
