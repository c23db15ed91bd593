use super::{error, markdown, zip};

/// A book whose spine names `b 1.xhtml`, a section of it, and then `a.xhtml`.
fn book(first: &str, second: &str, encryption: &str) -> Vec<u8> {
    let package = "<package><manifest><item id='a' href='a.xhtml'/><item id='b' href='b%201.xhtml'/>\
        <item id='c' href='b%201.xhtml#end'/></manifest>\
        <spine><itemref idref='b'/><itemref idref='c'/><itemref idref='a'/></spine></package>";
    let chapter = |body| format!("<html><head><title/></head><body>{body}</body></html>");
    zip(&[
        (
            "META-INF/container.xml",
            "<container><rootfile full-path='book/all.opf'/></container>",
        ),
        (
            "META-INF/encryption.xml",
            &format!("<encryption><CipherReference URI='{encryption}'/></encryption>"),
        ),
        ("book/a.xhtml", &chapter(second)),
        ("book/all.opf", package),
        ("book/b 1.xhtml", &chapter(first)),
    ])
}

#[test]
fn chapters_follow_the_spine_and_notes_may_be_in_another() {
    let first = "<h1><a id='top'/>One</h1><p>Caf&eacute;<a epub:type='noteref' href='a.xhtml#n'>*</a><br>\
        in 2019<a epub:type='noteref' href='#lost'>3</a>, <a href='a.xhtml'>see</a><span epub:type='pagebreak'>12</span></p>";
    let second = "<h1>Two</h1><aside id='n'><p>Closed.</p></aside>";
    assert_eq!(
        markdown(&book(first, second, "book/font.otf")),
        "# One\n\nCafé[^1]  \nin 2019^3, see\n\n# Two\n\n[^1]: Closed."
    );
}

#[test]
fn spans_keep_the_columns_in_line() {
    let table = "<table><tr><th rowspan='2'>a</th><th colspan='2'>b</th></tr><tr><td>1</td><td><p>2</p><p>3</p></td></tr></table>";
    assert_eq!(
        markdown(&book(table, "", "")),
        "| a | b | |\n| --- | --- | --- |\n| | 1 | 2 3 |"
    );
}

#[test]
fn a_book_with_drm_says_so() {
    assert_eq!(
        error(&book("", "", "book/a.xhtml")),
        "the book is encrypted (DRM)"
    );
}
