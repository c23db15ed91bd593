//! `--select` and `--drop`.

use crawlhost_sdk::testing::{FakePage, Found, start};

use crate::Html;
use crate::mime::HTML;

const PAGE: &str = "<title>T</title><body class=post><nav><a href=/>Home</a></nav>\
    <main><h2>Tides</h2><p>High <b>water</b> at <b>noon</b>.<p class=ad>Buy.<p hidden>Secret.</main>\
    <table><tr><td>One<tr><td>Two</table><div id=tab hidden><p>Later.<script>x</script></div>";

fn export(settings: &[(&str, &str)]) -> Found {
    let mut plugin = start::<Html>(settings).unwrap();
    FakePage::new(HTML, PAGE)
        .exporting()
        .handle(&mut plugin)
        .unwrap()
}

#[track_caller]
fn check(select: &str, expected: &str) {
    let found = export(&[("select", select), ("drop", ".ad")]);
    let text = found.content.unwrap();
    assert_eq!(
        text.split_whitespace().collect::<Vec<_>>().join(" "),
        expected
    );
    assert_eq!(found.warnings, [""; 0]);
}

#[test]
fn only_what_is_selected_and_not_dropped_is_content() {
    check("main", "Tides High water at noon.");
    check("nav, h2", "Home Tides");
    check("b", "water noon");
    check("#tab", "Later.");
    check(".ad", "");
    let markdown = export(&[("select", "h2")]).markdown;
    assert_eq!(markdown.unwrap(), "## Tides\n");
}

#[test]
fn selectors_see_the_elements_that_a_browser_implies() {
    check("html > body.post > :first-child", "Home");
    check("table > tbody > tr:nth-child(2)", "Two");
}

#[test]
fn a_page_without_a_match_keeps_its_usual_content_and_says_so() {
    let found = export(&[("select", "article"), ("drop", "aside")]);
    assert_eq!(found.content, export(&[]).content);
    assert_eq!(found.fields["select_missed"], "true");
    assert_eq!(found.warnings[0], "--drop 'aside' matched nothing");
    assert!(found.warnings[1].starts_with("--select 'article' matched nothing"));
}
