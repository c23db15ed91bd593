//! What is left of a page once its site's template is known.

use crawlhost_sdk::testing::FakePage;

use crate::Html;
use crate::mime::HTML;

const NAMES: [&str; 5] = ["Anchors", "Buoys", "Cleats", "Davits", "Ensigns"];

/// Returns the Markdown of the first of five pages. In `layout`, `NAME`, `PROSE` and `DAY` differ
/// from page to page.
fn markdown(layout: &str) -> String {
    markdown_among(layout, layout)
}

/// Like [`markdown`], if the first page has another layout than the rest.
fn markdown_among(first: &str, rest: &str) -> String {
    let page = |(day, name): (usize, &str)| {
        let prose = format!(
            "{name} must be checked by the harbour master before a boat may leave its berth."
        );
        let html = if day == 0 { first } else { rest }
            .replace("PROSE", &prose)
            .replace("NAME", name)
            .replace("DAY", &format!("1{day}"));
        FakePage::new(HTML, html).exporting()
    };
    let pages = NAMES.into_iter().enumerate().map(page);
    let site: Vec<_> = pages
        .map(|page| page.handle(&mut Html::default()).unwrap())
        .collect();
    let found = page((0, NAMES[0]))
        .among(&site)
        .handle(&mut Html::default())
        .unwrap();
    found.markdown.unwrap()
}

#[track_caller]
fn check(layout: &str, kept: &[&str], dropped: &[&str]) {
    let markdown = markdown(layout);
    for text in kept.iter().chain(&["Anchors must be checked"]) {
        assert!(markdown.contains(text), "{text} is not in {markdown}");
    }
    for text in dropped {
        assert!(!markdown.contains(text), "{text} is in {markdown}");
    }
}

#[test]
fn what_recurs_around_the_content_goes_whatever_its_markup() {
    check(
        "<div><h1>Hafen</h1>Seit langem am Meer</div><div>Sie sind hier: <a href=/NAME>NAME</a></div>\
         <div><h1>NAME</h1><p>PROSE</p></div>\
         <div>Zuletzt geändert am DAY.05.2031 von <b>NAME</b></div>\
         <div><p>Alle Angaben auf diesen Seiten sind ohne Gewähr und können sich jederzeit ändern.</div>",
        &["# Anchors"],
        &["Hafen", "Meer", "Sie sind hier", "Zuletzt", "Gewähr"],
    );
}

#[test]
fn controls_at_the_edges_of_the_content_and_in_its_headings_go() {
    check(
        "<div><h1>NAME</h1><div><b>Inhalt</b><a href=#a>Aufbau</a></div>\
         <h2>Aufbau <span>[<a href='/w?s=1'>ändern</a>]</span></h2><p>PROSE</p>\
         <div><a href=/edit/NAME>Seite verbessern</a></div></div>",
        &["## Aufbau"],
        &["Inhalt", "ändern", "verbessern"],
    );
}

#[test]
fn what_recurs_within_the_content_stays() {
    let note = "Never work on deck alone, and wear a life jacket at all times; see";
    check(
        &format!(
            "<main><div><h1>NAME</h1><p>Deprecated.</p><h2><a href=#p>Parameters</a></h2><p>PROSE</p>\
             <table><tr><th>Size<th>Load<tr><td>M<td>2 t</table><div>In stock</div>\
             <div>{note} <a href=/safety>Safety</a>.</div><p>See also <a href=/rules>the rules</a>.</p></div>\
             <div><span>Price</span> <span>DAY.50</span></div></main>"
        ),
        &[
            "Deprecated",
            "Parameters",
            "Load",
            "In stock",
            note,
            "the rules",
            "Price",
            "10.50",
        ],
        &[],
    );
}

#[test]
fn a_date_beside_the_content_stays_unless_it_is_only_about_the_page() {
    for (open, close) in [("<main>", "</main>"), ("", "")] {
        check(
            &format!(
                "{open}<div><h1>NAME</h1><p>PROSE</p></div><div>Date: 2031-05-DAY <a href=/ics>Add</a></div>\
                 <div>Version 2.3.DAY</div><div>Last updated 2031-04-DAY</div>{close}"
            ),
            &["2031-05-10", "2.3.10"],
            &["Last updated"],
        );
    }
}

#[test]
fn links_to_the_next_page_go_and_a_list_of_related_pages_stays() {
    check(
        "<div><div><p>Weiter: <a href=/n rel=next>After NAME</a></div><h2>NAME</h2><p>PROSE</p>\
         <div>See also <a href=/a>More NAME</a></div></div>",
        &["More Anchors"],
        &["Weiter"],
    );
}

#[test]
fn the_last_page_loses_its_link_to_the_one_before() {
    let layout = |next: &str| {
        format!(
            "<div><div><p>{next}Back: <a href=/p rel=prev>Before NAME</a></div><h2>NAME</h2><p>PROSE</div>"
        )
    };
    let next = "Next: <a href=/n rel=next>After NAME</a>, ";
    let markdown = markdown_among(&layout(""), &layout(next));
    assert!(markdown.starts_with("## Anchors"), "{markdown}");
}

#[test]
fn a_template_that_is_typed_out_goes_and_code_that_recurs_stays() {
    let around = |message: &str| {
        format!(
            "<pre>Harbour mail\n<a href=/help>help</a> / <a href=/feed>feed</a></pre>\
             <pre>From: <a href=/ada>the harbour office</a>\nTo: everyone who has a berth\n\n{message}</pre>\
             <pre>use harbour::prelude;\nconnect(harbour);</pre>\
             <pre>To answer this message, save it from <a href=raw>here</a> and run\n\
             send\n--reply-to=NAME\nin the folder that you have saved it to.</pre>Keep the subject.\
             <pre>Mirrors are <a href=/mirror>welcome</a>.</pre>"
        )
    };
    let dropped = ["Harbour mail", "To answer", "Keep the subject", "Mirrors"];
    check(&around("PROSE"), &["From:", "prelude"], &dropped);
    let short = markdown(&around("DAY"));
    assert!(short.contains("berth\n\n10"), "{short}");
}

#[test]
fn a_typed_message_stays_although_its_thread_repeats_it() {
    let page = |message: &str, foot: &str| {
        let html = format!(
            "<pre><a href=/>Harbour mail</a></pre><pre>From: <a href=/ada>Ada</a>\n{message}</pre>\
             <pre><a href=/mirror>Mirrors</a></pre><pre><a href=raw>{foot}</a></pre>"
        );
        FakePage::new(HTML, html).exporting()
    };
    let pages = [
        ("The crane is mended.", "reply"),
        ("The crane is mended.", "flat"),
        ("The buoy is gone.", "reply to that"),
        ("The buoy is gone.", "nested"),
        ("The tide is late.", "answer"),
    ];
    let handle = |page: FakePage| page.handle(&mut Html::default()).unwrap();
    let site = pages.map(|(message, foot)| handle(page(message, foot)));
    let found = handle(page(pages[0].0, pages[0].1).among(&site));
    let markdown = found.markdown.unwrap();
    assert!(
        markdown.contains("crane") && !markdown.contains("Harbour"),
        "{markdown}"
    );
}

#[test]
fn a_page_with_one_short_line_loses_the_controls_under_its_headline() {
    let markdown = markdown(
        "<div><h1>NAME</h1><div><a href=#menu>To the menu</a><div><p>About NAME.</div></div></div>",
    );
    assert_eq!(markdown.trim_end(), "# Anchors\n\nAbout Anchors.");
}

#[test]
fn a_short_typed_reply_stays_among_longer_ones() {
    let header = "From: <a href=/ada>the harbour office</a>\nTo: everyone who has a berth here";
    check(
        &format!("<pre>{header}\nPROSE</pre><pre>{header}\nNot NAME.</pre>"),
        &["Not Anchors."],
        &[],
    );
}
