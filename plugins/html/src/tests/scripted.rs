//! What only a page's scripts would reach.

use crawlhost_sdk::Kind;
use crawlhost_sdk::testing::{FakePage, Found};

use super::handle;
use crate::{HTML, Html};

/// Without assets, as most crawls run, so that the fast lane is used.
fn crawl(html: &str) -> Found {
    FakePage::new(HTML, html)
        .without_links(Kind::Asset)
        .handle(&mut Html)
        .unwrap()
}

fn assets(html: &str) -> Vec<String> {
    handle(html)
        .links(Kind::Asset)
        .iter()
        .map(|it| format!("{} {}", it.href, it.attribute("as").unwrap()))
        .collect()
}

#[test]
fn a_page_that_only_leaves_is_a_redirect() {
    for html in [
        "<script>top.location.replace('/new')</script>",
        "<SCRIPT type='text/JavaScript'><!--\nsetTimeout(\"location.href=\\\"/new\\\"\", 900)\n//--></SCRIPT>Moved.",
        "<body onLoad=\"document.location = '/new'\"><a href=/new>Go on</a>",
        "<script>function go() { self.location.assign('/new') }</script><body onload=go()>",
        "<script>if (a) location.replace('/new'); else location.href = '/new'</script>",
    ] {
        assert_eq!(crawl(html).hrefs(Kind::Redirect), ["/new"], "{html}");
    }
}

#[test]
fn a_page_with_more_to_it_only_links() {
    let guard = "<script>if (!user) location.href = '/login'</script>";
    for more in [
        "<p>Opening hours and prices.".repeat(20).as_str(),
        "<div id=shop></div><script src=shop.js></script>",
        "<script type=module>import './shop.js'</script>",
        "<script>shop.innerHTML = list()</script>",
        "<form><input name=user></form>",
        "<script>if (small) location.href = '/mobile'</script>",
    ] {
        let found = crawl(&format!("{guard}{more}"));
        assert_eq!(found.hrefs(Kind::Redirect), [""; 0], "{more}");
        assert!(found.hrefs(Kind::Page).contains(&"/login"), "{more}");
    }
    let found = crawl("<script>window.open('/offer')</script>");
    assert_eq!(
        (found.links.len(), found.hrefs(Kind::Page)),
        (1, vec!["/offer"])
    );
}

#[test]
fn handlers_are_links_wherever_they_lie() {
    for tag in [
        "<tr class=\"row\" onclick=\"location.href='/x'\">",
        "<div onclick=\"window.location=&quot;/x&quot;\" class=\"card\">",
        "<span onmousedown=\"location.assign(&#39;/x&#39;);\">",
        "<a href=\"#\" onclick=\"window.open(`/x`, `help`); return false\">",
        "<a href=\"JavaScript:void(window.open(%27/x%27))\">",
        "<input type=button ONCLICK='parent.location = \"/x\"'>",
        "<my-card onclick=location='/x'>",
        "<svg><rect onclick=\"top.location.href='/x'\"/></svg>",
    ] {
        for padding in 0..80 {
            let html = format!(
                "<p>{}{tag}<p>{}",
                "é".repeat(padding / 2) + &"x".repeat(padding % 2),
                "y".repeat(99)
            );
            assert_eq!(crawl(&html).hrefs(Kind::Page), ["/x"], "{html}");
        }
    }
}

#[test]
fn code_that_does_not_run_or_names_no_whole_url_gives_no_link() {
    for html in [
        "<pre>location.href = '/no'</pre><!-- <b onclick=\"location='/no'\"> -->",
        "<p title=\"location.href='/no'\" data-location='/no'>",
        "<template><b onclick=\"location='/no'\"></b><script>location='/no'</script></template>",
        "<script type=text/template>location.href = '/no'</script><script src=a.js>location.href = '/no'</script>",
        "<tr onclick=\"location.href='/item/' + this.id; count('rows/click')\">",
        "<button onclick=\"if (confirm('Delete?')) location.href='/delete/3'\">",
        "<script>location.href = '#top'; window.open('about:blank')</script>",
    ] {
        assert_eq!(crawl(html).links, [], "{html}");
    }
}

#[test]
fn a_handlers_link_has_its_elements_text_and_rel() {
    let found = crawl(
        "<button onclick=\"location='/1'\"><i class=icon></i> Sign <b>out</b></button> after\
         <input type=button value='Log off' onclick=\"location='/2'\"> after\
         <tr onclick=\"location='/3'\"><td>Oak<td>12</tr> after\
         <a rel=nofollow title=Print href=\"javascript:window.open('/4')\"><img></a> after",
    );
    let seen: Vec<_> = found
        .links
        .iter()
        .map(|(_, link)| (link.text.as_str(), link.attribute("rel")))
        .collect();
    assert_eq!(
        seen,
        [
            ("Sign out", None),
            ("Log off", None),
            ("Oak 12", None),
            ("Print", Some("nofollow"))
        ]
    );
}

#[test]
fn lazy_media_are_assets() {
    let html = "<img data-original=' 1.jpg ' DATA-LAZY-SRC=/2 data-lazy-srcset='3.png 1x, thumb?id=4 2x'>\
        <picture><source data-srcset=5.avif></picture><iframe data-src=//tube.test/6></iframe>\
        <video data-poster=7.jpg><source data-src=8.mp4></video><audio data-src=9.mp3></audio>\
        <section data-bg=/10 data-background-image=\"url('11.jpg')\"><x-hero data-src='12 b.webp?w=9'>";
    assert_eq!(
        assets(html).join("; "),
        "1.jpg image; /2 image; 3.png image; thumb?id=4 image; 5.avif image; //tube.test/6 document; 7.jpg image; \
         8.mp4 video; 9.mp3 audio; /10 image; 11.jpg image; 12 b.webp?w=9 image"
    );
    assert_eq!(crawl(html).links, []);
}

#[test]
fn other_data_is_no_asset() {
    let html = "<img data-lazy=true data-src='{{ item.photo }}' data-original='/w/{width}/a.jpg' data-image=1.5>\
        <img data-src='data:image/gif;base64,R0' data-srcset=auto data-img=16/9 data-full='Yes, and/or no.'>\
        <div data-bg=#fff data-background='rgb(0,0,0/.5)' data-bg-image=dark data-src=#dialog data-url=/cart/add>\
        <input data-original=anna@example.test>";
    assert_eq!(assets(html), [""; 0]);
}

#[test]
fn inline_modules_and_import_maps_give_assets() {
    let html = r#"<script type=importmap>{"imports": {"lit": "/1.js", "lib/": "/lib/", "bad": 7},
        "scopes": {"/old/": {"lit": "https://cdn.test/2.js"}}}</script><script type=importmap>[</script>
        <script type=Module>import "lit"; import { a } from "./3.js"</script>
        <script>import("./4.js").then(start)</script><script type=text/plain>import("./no.js")</script>"#;
    assert_eq!(
        assets(html),
        [
            "/1.js script",
            "https://cdn.test/2.js script",
            "./3.js script",
            "./4.js script"
        ]
    );
    assert_eq!(crawl(html).links, []);
}

#[test]
fn only_a_style_attribute_may_leave_its_url_open() {
    assert_eq!(
        assets("<p style='background:url(a.png'><style>p{background:url(/img/ha"),
        ["a.png image"]
    );
}
