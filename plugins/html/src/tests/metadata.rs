//! Tests of the fields and directives that an export gets.

use crawlhost_sdk::testing::{FakePage, Found};
use serde_json::{Value, json};

use super::support::export;
use crate::Html;
use crate::mime::HTML;

/// Returns the fields as one JSON object.
fn fields(found: &Found) -> Value {
    found
        .fields
        .iter()
        .map(|(name, json)| (name.clone(), serde_json::from_str::<Value>(json).unwrap()))
        .collect()
}

fn json_ld_script(json: &str) -> String {
    format!("<script type='application/ld+json'>{json}</script>")
}

#[test]
fn fields_come_from_meta_elements_and_microdata() {
    let found = export(
        "<html lang=en_GB><base href=/docs/><link rel=Canonical href=tides?a=1&amp;b=2>
        <meta property=og:description content=Second><meta name=Description content=' Ebb &amp;\n flow'>
        <meta name=author content=''><meta property=article:author content=https://a.test/ann>
        <meta name=DC.creator content='Ann Reed'><meta property=article:published_time content=2024-03-01T09:00:00Z>
        <template><meta name=author content=Nobody></template><time itemprop=dateModified datetime=2024-03-02>Then</time>",
    );
    let expected = json!({
        "language": "en-GB", "description": "Ebb & flow", "author": "Ann Reed", "published": "2024-03-01T09:00:00Z",
        "modified": "2024-03-02", "canonical": "https://example.test/docs/tides?a=1&b=2",
    });
    assert_eq!(fields(&found), expected);
}

#[test]
fn a_page_without_usable_metadata_has_no_fields() {
    assert_eq!(
        fields(&export(
            "<html lang=''><link rel=canonical href=javascript:x><p>Ebb"
        )),
        json!({})
    );
}

#[test]
fn json_ld_is_kept_and_read() {
    let graph = json!({ "@graph": [
        { "@type": "WebSite", "description": "All the news" },
        { "@type": ["NewsArticle"], "datePublished": "2024-03-01", "author": [{ "@id": "#ann" }, "Bo O&#39;Hara"] },
        { "@type": "Person", "@id": "#ann", "name": "Ann Reed" },
    ]});
    let deep = "[".repeat(10_000) + &"]".repeat(10_000);
    let scripts = [
        &graph.to_string(),
        "{broken}",
        &deep,
        "//<![CDATA[\n[{\"a\": \"b\nc\"}]\n//]]>",
    ]
    .map(json_ld_script);
    let expected = json!({ "author": "Ann Reed, Bo O'Hara", "published": "2024-03-01", "json_ld": [graph, { "a": "b c" }] });
    assert_eq!(fields(&export(&scripts.concat())), expected);
}

#[test]
fn robots_directives_are_exported() {
    assert_eq!(
        export("<meta name=robots content='NoIndex, noai,noimageai'>").directives,
        ["noindex", "noai", "noimageai"]
    );
}

#[test]
fn mining_rights_are_reserved_by_an_element_or_a_header() {
    let found =
        export("<meta name=tdm-reservation content=1><meta name=tdm-policy content=/policy.json>");
    assert_eq!(found.directives, ["tdm-reservation"]);
    assert_eq!(
        fields(&found),
        json!({ "tdm_policy": "https://example.test/policy.json" })
    );

    let unreserved = "<meta name=tdm-reservation content=0>";
    assert_eq!(export(unreserved).directives, [""; 0]);
    let found = FakePage::new(HTML, unreserved)
        .header("TDM-Reservation", "1")
        .header("TDM-Policy", "https://a.test/p")
        .header("Content-Language", "de, en")
        .exporting()
        .handle(&mut Html::default())
        .unwrap();
    assert_eq!(found.directives, ["tdm-reservation"]);
    assert_eq!(
        fields(&found),
        json!({ "tdm_policy": "https://a.test/p", "language": "de" })
    );
}

#[test]
fn json_ld_that_is_left_out_for_its_size_is_reported() {
    let page = |bytes| {
        format!(
            r#"<script type=application/ld+json>{{"name": "{}"}}</script>"#,
            "x".repeat(bytes)
        )
    };
    assert_eq!(
        export(&page(600_000)).fields["incomplete"],
        r#""its JSON-LD is over 512 KiB; some was left out""#
    );
    assert!(!export(&page(600)).fields.contains_key("incomplete"));
}
