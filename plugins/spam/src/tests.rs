//! Tests each rule on spam, and on ordinary pages that resemble it.

use crawlhost_sdk::testing::{FakePage, Found};

use super::*;

const PROSE: &str = "The harbour dries out twice a day, so plan to arrive near high water. Visitors may lie against \
    the north wall, where the bottom is firm sand, but should keep clear of the steps that the ferry uses. Fresh water \
    comes from a tap behind the lifeboat house. There is no fuel, and the nearest shop is a mile inland. In strong \
    westerly winds a swell finds its way around the pier, and it is then better to anchor across the bay.\n";

/// A document with these words and `links` links, whose addresses `href` makes from their numbers.
fn document(words: &str, links: u32, href: impl Fn(u32) -> String) -> Found {
    let mut document = Found::default();
    document.words = words.into();
    for number in 0..links {
        document.add_link(Kind::Page, &href(number), "");
    }
    document
}

/// A document with these words and a few internal links.
fn text(words: &str) -> Found {
    document(words, 3, |number| format!("/{number}"))
}

fn external_url(number: u32) -> String {
    format!("https://www.site{number}.test/")
}

/// Checks the quality and the `spam` field in an export, and that a crawl gets the same quality.
#[track_caller]
fn check(document: &Found, quality: f32, reasons: Option<&str>) {
    let found = FakePage::new("text/html", "")
        .exporting()
        .analyse(&mut Spam, document)
        .unwrap();
    assert_eq!(found.quality, Some(quality));
    assert_eq!(found.fields.get("spam").map(String::as_str), reasons);
    assert_eq!(found.fields["quality"], quality.to_string());

    let found = FakePage::new("text/html", "")
        .analyse(&mut Spam, document)
        .unwrap();
    assert_eq!(found.quality, Some(quality));
}

#[test]
fn stuffing_costs_more_the_more_of_the_page_it_fills() {
    let stuffed = Some(r#"["keyword-stuffing"]"#);
    check(
        &text(&"Cheap flights, cheap hotels, best cheap flights | ".repeat(80)),
        0.1,
        stuffed,
    );
    check(
        &text(&"купить дешёвые окна, пластиковые окна дешёвые ".repeat(80)),
        0.1,
        stuffed,
    );
    check(
        &text(&(PROSE.repeat(6) + &"casino bonus online casino ".repeat(50))),
        0.5,
        stuffed,
    );
    let woven = "Our garden sheds are the garden sheds to buy if you want garden sheds near you. ";
    let found = FakePage::new("text/html", "")
        .analyse(&mut Spam, &text(&woven.repeat(30)))
        .unwrap();
    assert!(found.quality < Some(0.5), "{:?}", found.quality);
}

#[test]
fn ordinary_text_is_not_stuffing() {
    for words in [
        PROSE,
        "impl Clone for Harbour\nfn clone(&self) -> Harbour\nReturns a duplicate of the value. Read more\n",
        "assert_eq!(depth, 1); let depth = depth + tide; ",
        "Monday\nclosed\nTuesday\nclosed\n",
        "港は一日に二度干上がるので、満潮の頃に着くようにしてください。 ",
        "港口每天退潮两次，请在涨潮时抵达。\n",
        "ท่าเรือจะแห้งวันละสองครั้ง ควรมาถึงในช่วงน้ำขึ้น ",
    ] {
        check(&text(&words.repeat(50)), 1.0, None);
    }
}

#[test]
fn a_bare_list_of_other_domains_is_a_farm() {
    let farm = Some(r#"["link-farm"]"#);
    check(
        &document(&"best deals\n".repeat(200), 200, external_url),
        0.1,
        farm,
    );
    check(
        &document(&"best deals\n".repeat(50), 50, external_url),
        0.6,
        farm,
    );
    let both = Some(r#"["keyword-stuffing","link-farm"]"#);
    check(
        &document(&"best deals ".repeat(200), 200, external_url),
        0.01,
        both,
    );
}

#[test]
fn an_index_or_a_described_list_is_not_a_farm() {
    let names = "Harbour\n".repeat(500);
    check(
        &document(&names, 500, |number| format!("/{number}")),
        1.0,
        None,
    );
    check(
        &document(&names, 500, |number| {
            format!("https://port{number}.example.test/")
        }),
        1.0,
        None,
    );
    check(
        &document(&names, 500, |number| external_url(number % 5)),
        1.0,
        None,
    );
    check(
        &document(&names, 500, |number| {
            if number % 4 == 0 {
                external_url(number)
            } else {
                "/vote".into()
            }
        }),
        1.0,
        None,
    );
    check(&document(&PROSE.repeat(30), 100, external_url), 1.0, None);
}

#[test]
fn a_near_empty_page_hardly_holds_back_its_links() {
    let empty = Some(r#"["near-empty"]"#);
    check(&document("Coming soon", 0, external_url), 0.4, empty);
    check(&text("Enter"), 0.9, empty);
    check(
        &text("We are closed until the spring tides have passed."),
        1.0,
        None,
    );
    check(
        &document("", 12, |number| format!("/photo/{number}")),
        1.0,
        None,
    );
    let mut moved = Found::default();
    moved.add_link(Kind::Redirect, "/new", "");
    check(&moved, 1.0, None);
}

#[test]
fn only_html_is_judged() {
    for mime in [
        "application/x-sitemap+xml",
        "application/rss+xml",
        "image/png",
    ] {
        let found = FakePage::new(mime, "")
            .exporting()
            .analyse(&mut Spam, &document("", 200, external_url))
            .unwrap();
        assert_eq!(found, Found::default());
    }
}
