//! A scraper that pages through a JSON API by POST, and joins each item to its detail page.
//!
//! It keeps nothing between pages. What a detail page needs to know of its item travels with the
//! request, so the records are the same after a kill, on another node and in any export.

use crawlhost_sdk::{
    Analyser, Document, Handler, Manifest, Output, Page, Plugin, Record, Request, Result, Settings,
};
use serde_json::{Value, json};

struct Catalogue;

fn search(cursor: &Value) -> Request {
    Request::post("/api/search").json(&json!({"cursor": cursor}).to_string())
}

impl Plugin for Catalogue {
    fn manifest() -> Manifest {
        Manifest::new("catalogue", "0.1.0", "Scrapes a shop through its API")
            .handles("application/json", &[])
            .for_urls(r"/(shop|api/search|tools/\d+)$")
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Catalogue)
    }
}

/// Reads a page of the API.
impl Handler for Catalogue {
    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let results: Value = serde_json::from_slice(&page.bytes())?;
        for item in results["items"].as_array().ok_or("it lists no items")? {
            let url = item["url"].as_str().ok_or("an item has no url")?;
            out.add_request(Request::get(url).data(&item.to_string()));
        }
        if !results["next"].is_null() {
            out.add_request(search(&results["next"]));
        }
        Ok(())
    }
}

/// Adds to what `html` finds: the first search, and the record of each detail page.
impl Analyser for Catalogue {
    fn analyse(&mut self, page: &Page, document: &Document, out: &mut Output) -> Result {
        if page.url().ends_with("/shop") {
            out.add_request(search(&Value::Null));
        } else if let Some(data) = page.data().filter(|data| !data.is_empty()) {
            let item: Value = serde_json::from_str(&data)?;
            let tool = Record::new("tool")
                .field("name", document.title())
                .field_json("price", &item["price"].to_string());
            out.add_record(tool);
        }
        Ok(())
    }
}

crawlhost_sdk::plugin!(Catalogue: Handler, Analyser);

#[test]
fn an_item_is_carried_to_its_detail_page() -> Result {
    use crawlhost_sdk::testing::{FakePage, Found};

    let results = r#"{"items": [{"url": "/tools/1", "price": 4.5}], "next": "b"}"#;
    let found = FakePage::new("application/json", results).handle(&mut Catalogue)?;
    let [detail, next] = &found.requests[..] else {
        panic!("{found:?}");
    };
    assert_eq!(next.body, br#"{"cursor":"b"}"#);

    let mut document = Found::default();
    document.title = "Awl".into();
    let page = FakePage::new("text/html", "").data(&detail.data);
    let found = page.exporting().analyse(&mut Catalogue, &document)?;
    assert_eq!(found.records("tool"), [r#"{"name":"Awl","price":4.5}"#]);
    Ok(())
}
