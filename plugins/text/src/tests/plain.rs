//! Tests plain text, and the choice between it and Markdown.

use super::*;

#[test]
fn lines_stay_lines() {
    let body = "# One  two\r\n\r\n\tso\u{ad}ft\u{a0} [a](b) \rlast\n";
    let found = FakePage::new("text/plain", body).handle(&mut Text).unwrap();
    assert_eq!(found.words, "# One two\nsoft [a](b)\nlast");
    assert!(found.title.is_empty() && found.links.is_empty() && found.content.is_none());
    assert_eq!(
        export("text/plain", body).content.unwrap(),
        "# One  two\n\n\tso\u{ad}ft\u{a0} [a](b) \nlast\n"
    );
}

#[test]
fn prose_is_escaped_and_layout_is_fenced() {
    let body =
        "# Not <b>bold</b>.  Fine\n1. [a](b)\n\nName  Size\n```\n\n\n@@ -1 +1 @@\n-a\n+b\n\nEnd";
    assert_eq!(
        export("text/plain", body).markdown.unwrap(),
        "\\# Not \\<b>bold\\</b>. Fine  \n1\\. \\[a\\]\\(b)\n\n\
         ````\nName  Size\n```\n\n\n@@ -1 +1 @@\n-a\n+b\n````\n\nEnd\n"
    );
}

#[test]
fn binary_and_blank_files_have_no_text() {
    for mime in ["text/plain", "text/markdown"] {
        assert_eq!(export(mime, "ELF\0\0[a](b)"), Found::default());
        assert_eq!(export(mime, " \n\n"), Found::default());
    }
    let utf16 = FakePage::new("text/plain", b"\xff\xfeh\0i\0");
    assert_eq!(utf16.handle(&mut Text).unwrap().words, "hi");
}

#[test]
fn the_type_or_the_name_makes_markdown() {
    for (mime, path, title) in [
        ("text/x-markdown", "a.txt", "Hi"),
        ("text/plain", "README.MD", "Hi"),
        ("text/plain", "a.markdown?h=v1.2", "Hi"),
        ("text/plain", "view?file=a.md", "Hi"),
        ("text/plain", "a.md.txt", ""),
        ("text/plain", "a.md/", ""),
        ("text/plain", "cmd", ""),
    ] {
        let page = FakePage::new(mime, "# Hi").url(&format!("https://example.md/{path}"));
        assert_eq!(page.handle(&mut Text).unwrap().title, title, "{path}");
    }
}
