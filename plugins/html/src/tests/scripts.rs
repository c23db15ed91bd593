//! Tests of the links and assets that only a page's scripts would reach.

use crawlhost_sdk::Kind;

use super::support::{assets, handle_without_assets};

#[test]
fn a_page_that_only_navigates_is_a_redirect() {
    for html in [
        "<script>top.location.replace('/new')</script>",
        "<SCRIPT type='text/JavaScript'><!--\nsetTimeout(\"location.href=\\\"/new\\\"\", 900)\n//--></SCRIPT>Moved.",
        "<body onLoad=\"document.location = '/new'\"><a href=/new>Go on</a>",
        "<script>function go() { self.location.assign('/new') }</script><body onload=go()>",
        "<script>if (a) location.replace('/new'); else location.href = '/new'</script>",
    ] {
        assert_eq!(
            handle_without_assets(html).hrefs(Kind::Redirect),
            ["/new"],
            "{html}"
        );
    }
}

#[test]
fn a_navigation_on_any_other_page_is_an_ordinary_link() {
    let guard = "<script>if (!user) location.href = '/login'</script>";
    for more in [
        "<p>Opening hours and prices.".repeat(20).as_str(),
        "<div id=shop></div><script src=shop.js></script>",
        "<script type=module>import './shop.js'</script>",
        "<script>shop.innerHTML = list()</script>",
        "<form><input name=user></form>",
        "<script>if (small) location.href = '/mobile'</script>",
    ] {
        let found = handle_without_assets(&format!("{guard}{more}"));
        assert_eq!(found.hrefs(Kind::Redirect), [""; 0], "{more}");
        assert!(found.hrefs(Kind::Page).contains(&"/login"), "{more}");
    }
    let found = handle_without_assets("<script>window.open('/offer')</script>");
    assert_eq!(found.links.len(), 1);
    assert_eq!(found.hrefs(Kind::Page), ["/offer"]);
}

#[test]
fn event_handlers_give_links_at_any_offset() {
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
        // The padding moves the tag across the boundaries of the fast path's chunks.
        for padding in 0..80 {
            let before = "é".repeat(padding / 2) + &"x".repeat(padding % 2);
            let after = "y".repeat(99);
            let html = format!("<p>{before}{tag}<p>{after}");
            assert_eq!(
                handle_without_assets(&html).hrefs(Kind::Page),
                ["/x"],
                "{html}"
            );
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
        assert_eq!(handle_without_assets(html).links, [], "{html}");
    }
}

#[test]
fn an_event_handlers_link_has_its_elements_text_and_rel() {
    let found = handle_without_assets(
        "<button onclick=\"location='/1'\"><i class=icon></i> Sign <b>out</b></button> after\
         <input type=button value='Log off' onclick=\"location='/2'\"> after\
         <tr onclick=\"location='/3'\"><td>Oak<td>12</tr> after\
         <a rel=nofollow title=Print href=\"javascript:window.open('/4')\"><img></a> after",
    );
    let texts_and_rels: Vec<_> = found
        .links
        .iter()
        .map(|(_, link)| (link.text.as_str(), link.attribute("rel")))
        .collect();
    assert_eq!(
        texts_and_rels,
        [
            ("Sign out", None),
            ("Log off", None),
            ("Oak 12", None),
            ("Print", Some("nofollow"))
        ]
    );
}

#[test]
fn lazily_loaded_media_are_assets() {
    let html = "<img data-original=' 1.jpg ' DATA-LAZY-SRC=/2 data-lazy-srcset='3.png 1x, thumb?id=4 2x'>\
        <picture><source data-srcset=5.avif></picture><iframe data-src=//tube.test/6></iframe>\
        <video data-poster=7.jpg><source data-src=8.mp4></video><audio data-src=9.mp3></audio>\
        <section data-bg=/10 data-background-image=\"url('11.jpg')\"><x-hero data-src='12 b.webp?w=9'>";
    assert_eq!(
        assets(html).join("; "),
        "1.jpg image; /2 image; 3.png image; thumb?id=4 image; 5.avif image; //tube.test/6 document; 7.jpg image; \
         8.mp4 video; 9.mp3 audio; /10 image; 11.jpg image; 12 b.webp?w=9 image"
    );
    assert_eq!(handle_without_assets(html).links, []);
}

#[test]
fn data_attributes_without_a_url_give_no_assets() {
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
    assert_eq!(handle_without_assets(html).links, []);
}

#[test]
fn only_a_style_attribute_may_leave_its_url_open() {
    assert_eq!(
        assets("<p style='background:url(a.png'><style>p{background:url(/img/ha"),
        ["a.png image"]
    );
}
