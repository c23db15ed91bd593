//! Tests the SDK through the fake host.

use super::*;
use crate::candidate::judge_each;
use crate::{Analyser, Document, Handler, Kind, Manifest, Output, Page, log, state};

/// As a handler, adds numbered links that start at the number in the body. As an analyser, counts
/// links.
#[derive(Debug)]
struct Counter {
    links: usize,
}

impl Plugin for Counter {
    fn manifest() -> Manifest {
        Manifest::new("counter", "1", "Makes links").setting_with_default("links", "How many", 2)
    }

    fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            links: settings.require("links")?,
        })
    }
}

impl Handler for Counter {
    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let first: usize = page.text().parse()?;
        for number in first..first + self.links {
            let kind = if number % 2 == 0 {
                Kind::Page
            } else {
                Kind::Asset
            };
            let number = number.to_string();
            out.add_link(kind, &number)
                .attribute("a", &number)
                .text(&number)
                .attribute("b", "");
        }
        Ok(())
    }
}

impl Analyser for Counter {
    fn analyse(&mut self, _: &Page, document: &Document, out: &mut Output) -> Result {
        out.set_field("links", document.links(Kind::Page).len());
        out.set_field("odd", vec![Some(1.5), Some(f64::NAN), None]);
        out.set_field("title", document.title());
        log::warning("counted");
        state::save("last", document.title())
    }
}

crate::plugin!(Counter: Handler, Analyser);

#[test]
fn settings_are_typed_and_the_last_value_wins() {
    let links = |settings| {
        start::<Counter>(settings)
            .map(|counter| counter.links)
            .map_err(|error| error.message().to_owned())
    };
    assert_eq!(links(&[]), Ok(2));
    assert_eq!(links(&[("links", "3"), ("links", "4")]), Ok(4));
    assert_eq!(
        links(&[("links", "x")]).unwrap_err(),
        "setting `links` cannot be `x`: invalid digit found in string"
    );
    assert_eq!(
        links(&[("lynx", "1")]).unwrap_err(),
        "the manifest declares no setting `lynx`"
    );
}

#[test]
fn any_error_becomes_the_message() {
    let error = FakePage::new("text/plain", "")
        .handle(&mut Counter { links: 1 })
        .unwrap_err();
    assert_eq!(error.message(), "cannot parse integer from empty string");
}

#[test]
fn links_keep_their_order_and_details_across_flushes() {
    let found = FakePage::new("text/plain", "0")
        .handle(&mut Counter { links: 5_000 })
        .unwrap();
    assert_eq!(found.links.len(), 5_000);
    for (index, link) in found.links(Kind::Asset).into_iter().enumerate() {
        let number = (2 * index + 1).to_string();
        assert_eq!([&link.href, &link.text], [&number; 2]);
        assert_eq!(
            link.attributes,
            [("a".into(), number), ("b".into(), String::new())]
        );
    }
}

#[test]
fn an_analyser_sets_fields_logs_and_saves() {
    let mut document = Found {
        title: "\"a\"\n\\".into(),
        ..Found::default()
    };
    document.add_link(Kind::Page, "/", "");
    let found = FakePage::new("text/plain", "")
        .analyse(&mut Counter { links: 0 }, &document)
        .unwrap();
    assert_eq!(
        found.fields.values().collect::<Vec<_>>(),
        ["1", "[1.5,null,null]", r#""\"a\"\u000a\\""#]
    );
    assert_eq!(logs(), ["warning: counted"]);
    assert_eq!(state::load("last"), Some(document.title.into_bytes()));
}

#[test]
fn a_document_can_be_measured_and_read_in_parts() {
    let mut found = Found {
        words: "café au lait".into(),
        ..Found::default()
    };
    for href in [
        "/a",
        "//www.a.test/",
        "http://b.test/",
        "HTTPS://x.B.test:8/",
        "mailto:me@c.test",
    ] {
        found.add_link(Kind::Page, href, "");
    }
    let document = sys::Document {
        url: "https://a.test/".into(),
        found,
    };
    let document = Document(&document);
    assert_eq!(document.words_size(), 13);
    assert_eq!(document.read_words(0, 4), "caf");
    assert_eq!(document.read_words(4, 4), "é au");
    assert_eq!(document.read_words(9, u64::MAX), "lait");
    assert_eq!(document.read_words(99, 1), "");
    assert_eq!(document.link_count(Kind::Page), 5);
    assert_eq!(document.link_count(Kind::Feed), 0);
    assert_eq!(document.links_per_domain(), [2]);
}

#[test]
fn a_column_is_fetched_once_and_only_if_read() {
    let row = |depth| {
        FakeUrl::new("http://a.test/")
            .depth(depth)
            .attribute("x", "1")
            .0
    };
    let batch = sys::Batch::new(vec![row(1), row(2)]);
    let seen = judge_each(&batch, |url| {
        Ok(format!(
            "{} {:?} {:?}",
            url.depth(),
            url.attribute("y"),
            url.attribute("x")
        ))
    });
    assert_eq!(seen.unwrap(), ["1 None Some(\"1\")", "2 None Some(\"1\")"]);
    assert_eq!(batch.columns_read.get(), 3);
}

#[test]
fn a_url_splits_into_parts() {
    let parts = |url| {
        FakeUrl::new(url)
            .judge(|url| Ok(format!("{} {} {:?}", url.host(), url.path(), url.query())))
    };
    assert_eq!(parts("http://a.test/").unwrap(), "a.test / None");
    assert_eq!(
        parts("https://me:pw@a.test:8/b@c:d?e/f?g").unwrap(),
        "a.test /b@c:d Some(\"e/f?g\")"
    );
    assert_eq!(parts("http://[::1]/").unwrap(), "[::1] / None");
    assert_eq!(parts("http://[::1]:80/").unwrap(), "[::1] / None");
}
