//! Tests of the links, words, title and directives that the scan finds in a page's markup.

use crawlhost_sdk::Kind;
use crawlhost_sdk::testing::FakePage;

use super::support::{assets, handle, handle_without_assets};
use crate::Html;
use crate::mime::XHTML;

#[track_caller]
fn check_links(html: &str, kind: Kind, expected: &[&str]) {
    assert_eq!(handle(html).hrefs(kind), expected, "{html}");
}

#[track_caller]
fn check_words(html: &str, expected: &str) {
    assert_eq!(handle(html).words, expected, "{html}");
}

#[test]
fn malformed_attributes_are_read_as_a_browser_reads_them() {
    check_links(
        "<A\nHREF=/a/>x</A><area href = ' \n/b ' href=/no><iframe/src=\"/c\"></iframe>",
        Kind::Page,
        &["/a/", "/b", "/c"],
    );
    check_links(
        "<p title='><a href=/no>'><p ='><a href=/a>'><a x=y\"z href=/b><a href='/cut",
        Kind::Page,
        &["/a", "/b"],
    );
    check_links(
        "<a href='?a&amp;b&copy=1&copy&notit;&#x41'>",
        Kind::Page,
        &["?a&b&copy=1©&notit;A"],
    );
}

#[test]
fn comments_raw_text_and_templates_have_no_links() {
    for inert in [
        "<!-- > <a href=no> --!>",
        "<!-->",
        "<script><!--<script></script><a href=no>--></script>",
        "<textarea></textareas><a href=no></TEXTAREA >",
        "<template><template></template><a href=no></template>",
        "<svg><![CDATA[ > <a href=no> ]]><style/></svg>",
    ] {
        check_links(&format!("{inert}<a href=yes>"), Kind::Page, &["yes"]);
    }
    check_links(
        "<noscript><a href=a></noscript><template shadowrootmode=open><a href=b>",
        Kind::Page,
        &["a", "b"],
    );
}

#[test]
fn words_have_a_line_for_each_block() {
    check_words(
        "<title>T</title><h1> A  <b>b</b>c </h1>\n<p>d<br>e&nbsp;\u{a0}f<td>g<img>h",
        "A bc\nd\ne f\ng h",
    );
    check_words(
        "a<script>x</script><style>x</style><svg><desc>x</desc></svg>b &notit; &#150; co\u{ad}op 1 < 2 ©",
        "ab ¬it; – coop 1 < 2 ©",
    );
    check_words(
        "<xmp>&lt;<b></xmp><textarea>&lt;<b></textarea><plaintext></plaintext>",
        "&lt;<b>\n<<b>\n</plaintext>",
    );
    for length in 1..40 {
        let word = "é".repeat(length % 3) + &"x".repeat(length);
        check_words(
            &format!("{word}  {word} <i> {word}"),
            &format!("{word} {word} {word}"),
        );
    }
}

#[test]
fn the_first_title_and_base_count() {
    let found = handle(
        "<svg><title>Icon</title></svg><base target=x><base href=a/><base href=b/><title> A &amp;\n<b></title><title>B</title>",
    );
    assert_eq!(found.title, "A & <b>");
    assert_eq!(found.base.as_deref(), Some("a/"));
}

#[test]
fn anchor_text_is_one_bounded_line_or_else_the_alt() {
    let long = "é".repeat(500);
    let found = handle(format!(
        "x<a href=1> a<p>b </a>x<a href=2><img alt=' c\n d'><a href=3><img alt=x></a><a href=3>e</a><a href=4>{long}"
    ));
    let texts: Vec<_> = found
        .links(Kind::Page)
        .iter()
        .map(|link| link.text.as_str())
        .collect();
    assert_eq!(texts, ["a b", "c d", "e", &long[..256]]);
}

#[test]
fn duplicates_are_dropped_and_a_followable_link_wins() {
    let found = handle(
        "<a href=#top><a href=''><a href=JavaScript:x><a href=a#1 rel=NoFollow><a href=a#2><a href=a rel=nofollow>\
         <a href=b rel='ugc nofollow'><a href=b rel=nofollow>",
    );
    let hrefs_and_rels: Vec<_> = found
        .links
        .iter()
        .map(|(_, link)| (link.href.as_str(), link.attribute("rel")))
        .collect();
    assert_eq!(hrefs_and_rels, [("a", None), ("b", Some("ugc nofollow"))]);
}

#[test]
fn link_elements_are_sorted_by_kind() {
    let html = "<link rel=Next href=n><link rel=alternate hreflang=de href=de><link rel=alternate href=no>\
        <link rel=canonical href=c><link rel=sitemap href=s><link rel=alternate hreflang=de type='application/atom+xml; x' href=f>";
    check_links(html, Kind::Page, &["n", "de"]);
    check_links(html, Kind::Canonical, &["c"]);
    check_links(html, Kind::Sitemap, &["s"]);
    check_links(html, Kind::Feed, &["f"]);
}

#[test]
fn refresh_follows_the_standard() {
    let page = |content| format!("<meta content=\"{content}\" http-equiv=Refresh>");
    for content in [
        "0; URL='new'x",
        "5,new",
        " .5 url = new ",
        "1;'new",
        "0 ; url=new",
    ] {
        check_links(&page(content), Kind::Redirect, &["new"]);
    }
    for content in ["5", "url=new", "0url=new", "-1;new", ""] {
        check_links(&page(content), Kind::Redirect, &[]);
    }
    check_links(
        &(page("bad") + &page("0;urls") + &page("0;later")),
        Kind::Redirect,
        &["urls"],
    );
}

#[test]
fn only_directives_for_all_robots_or_for_this_agent_count() {
    let found = handle(
        "<meta name=ROBOTS content='NoIndex nofollow, max-snippet: 20'><meta name=otherbot content=none>\
         <meta name=Crawlhost content=noai,noindex>",
    );
    assert_eq!(
        found.directives,
        ["noindex", "nofollow", "max-snippet: 20", "noai"]
    );
}

#[test]
fn assets_have_a_destination_and_come_only_on_request() {
    let html = "<link rel='shortcut icon' href=1><link rel=stylesheet href=2><link rel=preload as=Font href=3>\
        <link rel=modulepreload href=4><script src=5></script><style>@import '6';</style><p style='x:url(&quot;7&quot;)'>\
        <picture><source srcset='8,a 1x (,x), 9,'><img src=10 srcset='10 2x,data:a,b'></picture><audio><source src=11></audio>\
        <video src=12 poster=13><track src=14></video><object data=15></object><embed src=16><iframe src=17></iframe>\
        <svg><use xlink:href=18#a /><style><![CDATA[a{x:url(19)}]]></style></svg><template><img src=no></template>";
    assert_eq!(
        assets(html).join("; "),
        "1 image; 2 style; 3 font; 4 script; 5 script; 6 style; 7 image; 8,a image; 9 image; 10 image; 11 audio; \
         12 video; 13 image; 14 track; 15 object; 16 embed; 17 document; 18 image; 19 image"
    );
    let found = handle_without_assets(html);
    assert_eq!(found.links.len(), 1);
    assert_eq!(found.hrefs(Kind::Page), ["17"]);
}

#[test]
fn xhtml_closes_empty_elements() {
    let found = FakePage::new(
        XHTML,
        "<title/><script src='s'/><a href='a'/><![CDATA[1<2]]>",
    )
    .handle(&mut Html::default())
    .unwrap();
    assert_eq!(found.hrefs(Kind::Page), ["a"]);
    assert_eq!(found.words, "1<2");
}
