//! What the shipped plugins do only in an export: main content, Markdown and records.

use crawlhost_sdk::testing::{FakePage, Found, logs};
use pulldown_cmark::{Event, Options, Parser};
use serde_json::Value;

fn assert_fields_are_json(found: &Found) {
    for json in found.fields.values() {
        serde_json::from_str::<Value>(json).expect(json);
    }
}

pub fn content(data: &[u8]) {
    let page = FakePage::new("text/html", data).exporting();
    let found = page
        .handle(&mut html::handler())
        .expect("any bytes are HTML");
    logs();
    assert_fields_are_json(&found);
    let markdown = found.markdown.unwrap_or_default();
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_MATH) {
        if let Event::Html(html) | Event::InlineHtml(html) = event {
            assert!(!html.to_ascii_lowercase().contains("<script"), "{markdown}");
        }
    }
}

pub fn markdown(data: &[u8]) {
    let mime = if super::dice(data).u8(..4) == 0 {
        "text/plain"
    } else {
        "text/markdown"
    };
    let page = || FakePage::new(mime, data);
    let mut handler = text::handler();
    let Ok(exported) = page().exporting().handle(&mut handler) else {
        return;
    };
    assert_fields_are_json(&exported);
    let crawled = page().handle(&mut handler).expect("a crawl does less");
    logs();
    assert_eq!(
        (crawled.words, crawled.links),
        (exported.words, exported.links)
    );
}

pub fn rules(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (rules, html) = text.split_once("\n@\n").unwrap_or((&text, ""));
    let Ok(mut analyser) = extract::analyser(&[("rules", rules)]) else {
        return;
    };
    let page = FakePage::new("text/html", html).exporting();
    let found = page.analyse(&mut analyser, &Found::default());
    logs();
    for (_, json) in found.iter().flat_map(|found| &found.records) {
        assert!(serde_json::from_str::<Value>(json).expect(json).is_object());
    }
}
