use crawlhost_sdk::testing::FakePage;
use crawlhost_sdk::{Handler, Kind};

use super::handle;
use crate::{HTML, Html, XHTML};

#[track_caller]
fn links(html: &str, kind: Kind, expected: &[&str]) {
    assert_eq!(handle(html).hrefs(kind), expected, "{html}");
}

#[track_caller]
fn words(html: &str, expected: &str) {
    assert_eq!(handle(html).words, expected, "{html}");
}

#[test]
fn untidy_attributes() {
    links(
        "<A\nHREF=/a/>x</A><area href = ' \n/b ' href=/no><iframe/src=\"/c\"></iframe>",
        Kind::Page,
        &["/a/", "/b", "/c"],
    );
    links(
        "<p title='><a href=/no>'><p ='><a href=/a>'><a x=y\"z href=/b><a href='/cut",
        Kind::Page,
        &["/a", "/b"],
    );
    links(
        "<a href='?a&amp;b&copy=1&copy&notit;&#x41'>",
        Kind::Page,
        &["?a&b&copy=1©&notit;A"],
    );
}

#[test]
fn dead_markup_has_no_links() {
    for dead in [
        "<!-- > <a href=no> --!>",
        "<!-->",
        "<script><!--<script></script><a href=no>--></script>",
        "<textarea></textareas><a href=no></TEXTAREA >",
        "<template><template></template><a href=no></template>",
        "<svg><![CDATA[ > <a href=no> ]]><style/></svg>",
    ] {
        links(&format!("{dead}<a href=yes>"), Kind::Page, &["yes"]);
    }
    links(
        "<noscript><a href=a></noscript><template shadowrootmode=open><a href=b>",
        Kind::Page,
        &["a", "b"],
    );
}

#[test]
fn words_are_a_line_for_each_block() {
    words(
        "<title>T</title><h1> A  <b>b</b>c </h1>\n<p>d<br>e&nbsp;\u{a0}f<td>g<img>h",
        "A bc\nd\ne f\ng h",
    );
    words(
        "a<script>x</script><style>x</style><svg><desc>x</desc></svg>b &notit; &#150; co\u{ad}op 1 < 2 ©",
        "ab ¬it; – coop 1 < 2 ©",
    );
    words(
        "<xmp>&lt;<b></xmp><textarea>&lt;<b></textarea><plaintext></plaintext>",
        "&lt;<b>\n<<b>\n</plaintext>",
    );
    for length in 1..40 {
        let word = "é".repeat(length % 3) + &"x".repeat(length);
        words(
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
    assert_eq!(
        (found.title.as_str(), found.base.as_deref()),
        ("A & <b>", Some("a/"))
    );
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
fn repeats_are_dropped_and_a_followable_link_wins() {
    let found = handle(
        "<a href=#top><a href=''><a href=JavaScript:x><a href=a#1 rel=NoFollow><a href=a#2><a href=a rel=nofollow>\
         <a href=b rel='ugc nofollow'><a href=b rel=nofollow>",
    );
    let seen: Vec<_> = found
        .links
        .iter()
        .map(|(_, link)| (link.href.as_str(), link.attribute("rel")))
        .collect();
    assert_eq!(seen, [("a", None), ("b", Some("ugc nofollow"))]);
}

#[test]
fn link_elements_are_sorted_by_kind() {
    let html = "<link rel=Next href=n><link rel=alternate hreflang=de href=de><link rel=alternate href=no>\
        <link rel=canonical href=c><link rel=sitemap href=s><link rel=alternate hreflang=de type='application/atom+xml; x' href=f>";
    links(html, Kind::Page, &["n", "de"]);
    links(html, Kind::Canonical, &["c"]);
    links(html, Kind::Sitemap, &["s"]);
    links(html, Kind::Feed, &["f"]);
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
        links(&page(content), Kind::Redirect, &["new"]);
    }
    for content in ["5", "url=new", "0url=new", "-1;new", ""] {
        links(&page(content), Kind::Redirect, &[]);
    }
    links(
        &(page("bad") + &page("0;urls") + &page("0;later")),
        Kind::Redirect,
        &["urls"],
    );
}

#[test]
fn directives_are_those_addressed_to_us() {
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
fn assets_say_what_they_are_and_come_only_on_request() {
    let html = "<link rel='shortcut icon' href=1><link rel=stylesheet href=2><link rel=preload as=Font href=3>\
        <link rel=modulepreload href=4><script src=5></script><style>@import '6';</style><p style='x:url(&quot;7&quot;)'>\
        <picture><source srcset='8,a 1x (,x), 9,'><img src=10 srcset='10 2x,data:a,b'></picture><audio><source src=11></audio>\
        <video src=12 poster=13><track src=14></video><object data=15></object><embed src=16><iframe src=17></iframe>\
        <svg><use xlink:href=18#a /><style><![CDATA[a{x:url(19)}]]></style></svg><template><img src=no></template>";
    let found = handle(html);
    let assets: Vec<_> = found
        .links(Kind::Asset)
        .iter()
        .map(|it| format!("{} {}", it.href, it.attribute("as").unwrap()))
        .collect();
    assert_eq!(
        assets.join("; "),
        "1 image; 2 style; 3 font; 4 script; 5 script; 6 style; 7 image; 8,a image; 9 image; 10 image; 11 audio; \
         12 video; 13 image; 14 track; 15 object; 16 embed; 17 document; 18 image; 19 image"
    );
    let found = FakePage::new(HTML, html)
        .without_links(Kind::Asset)
        .handle(&mut Html)
        .unwrap();
    assert_eq!(
        (found.links.len(), found.hrefs(Kind::Page)),
        (1, vec!["17"])
    );
}

#[test]
fn xhtml_closes_empty_elements() {
    let found = FakePage::new(
        XHTML,
        "<title/><script src='s'/><a href='a'/><![CDATA[1<2]]>",
    )
    .handle(&mut Html)
    .unwrap();
    assert_eq!(
        (found.hrefs(Kind::Page), found.words.as_str()),
        (vec!["a"], "1<2")
    );
}

#[test]
fn the_declared_encoding_goes_to_the_host() {
    let late = format!("<!--{}--><meta charset=koi8-r>", " ".repeat(2_000));
    for (html, expected) in [
        ("<META Charset=' KOI8-R '>", Some("KOI8-R")),
        (
            "<meta content='text/html; charset x charset = \"cp1251\"' http-equiv=Content-Type>",
            Some("windows-1251"),
        ),
        (
            "<!-- <meta charset=gbk> --><p title='<meta charset=gbk>'><meta charset=bogus><meta/charset=sjis>",
            Some("Shift_JIS"),
        ),
        (
            "<?xml version='1.0' encoding='euc-jp'?><html>",
            Some("EUC-JP"),
        ),
        ("<meta charset=x-user-defined>", Some("windows-1252")),
        ("<meta content='charset=gbk'>", None),
        (&late, Some("KOI8-R")),
    ] {
        assert_eq!(
            handle(html).declared_encoding.as_deref(),
            expected,
            "{html}"
        );
    }
}

#[test]
fn sniffing_claims_only_html() {
    let sniff = |head: &str, found_as| Html.sniff(head.as_bytes(), found_as);
    for head in [
        "\u{feff} <!DOCTYPE html>",
        "<HTML\nlang=en>",
        "<p>",
        "<!-- a --><meta charset=utf-8>",
        "<!-- cut",
    ] {
        assert_eq!(sniff(head, Kind::Page), Some(HTML), "{head}");
    }
    for head in [
        "",
        "text <p>",
        "<pre>",
        "<!-- a --><rss>",
        "<!-- a --><?xml ?><urlset>",
        "<!-- a --><svg>",
        "<?xml ?><a>",
    ] {
        assert_eq!(sniff(head, Kind::Page), None, "{head}");
    }
    assert_eq!(sniff("<!-- cut", Kind::Sitemap), None);
    assert_eq!(
        sniff("<?xml version='1.0'?>\n<html xmlns='x'>", Kind::Feed),
        Some(XHTML)
    );
    assert_eq!(Html.sniff(b"\xfe\xff\0<\0p\0>", Kind::Page), Some(HTML));
}
