//! Redirect stubs and all-in-one pages are no documents, and real pages like them are.

use serde_json::{Value, json};

use crate::support::{Crawl, Site, html, page, paths, prose};

const CHAPTERS: u64 = 6;

fn chapter(number: u64) -> String {
    let paragraphs = (0..5).map(|index| format!("<p>{}", prose(100 * number + index, 60)));
    format!("<h2>Chapter {number}</h2>{}", String::from_iter(paragraphs))
}

fn titled(title: &str, body: &str) -> Vec<u8> {
    html(format!(
        "<title>{title}</title><nav><a href=/>Home</a></nav><main>{body}</main>"
    ))
}

fn chapters() -> String {
    (0..CHAPTERS).map(chapter).collect()
}

/// A book, and one more page at `/extra`.
fn book(extra: &str) -> Site {
    let site = Site::new();
    let mut links = paths("c", CHAPTERS as usize);
    for (number, path) in (0..).zip(&links) {
        site.put(path, titled(&format!("Chapter {number}"), &chapter(number)));
    }
    links.push("/extra".into());
    site.put("/", page(&links))
        .put("/extra", titled("The harbour", extra));
    site
}

/// The kind of view that the page at `/extra` is. It must have a Markdown file only if it is none.
fn view_kind(site: &Site) -> Value {
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let row = crawl.rows().remove(&site.url("/extra")).unwrap();
    crawl.command(&["export", "--out", "pages/"]).expect(0);
    let files = crawl.files("pages");
    let has_file = files.keys().any(|name| name.contains("/extra."));
    assert_eq!(has_file, row["view_of"].is_null());
    assert_eq!(has_file, row["view_kind"].is_null());
    row["view_kind"].clone()
}

#[test]
fn a_page_that_only_joins_others_is_left_out() {
    let site = book(&format!("<h1>The harbour</h1>{}", chapters()));
    assert_eq!(view_kind(&site), "all-in-one");
}

#[test]
fn a_long_page_with_a_passage_of_its_own_stays() {
    let preface = format!("<p>{}", prose(9000, 60));
    assert_eq!(view_kind(&book(&(preface + &chapters()))), json!(null));

    let rows = (0..100).map(|day| format!("<tr><td>{day}<td>{}.5", day * 7));
    let table = format!("<table>{}</table>", String::from_iter(rows));
    assert_eq!(view_kind(&book(&(chapters() + &table))), json!(null));
}

#[test]
fn a_long_page_stays_if_its_parts_defer_to_it() {
    let site = book(&chapters());
    for (number, path) in (0..).zip(paths("c", CHAPTERS as usize)) {
        let body = format!("<link rel=canonical href=/extra>{}", chapter(number));
        site.put(&path, titled(&format!("Chapter {number}"), &body));
    }
    assert_eq!(view_kind(&site), json!(null));
}

#[test]
fn a_page_that_shares_a_long_boilerplate_with_others_stays() {
    let methods = |count| (0..count).map(chapter).collect::<String>();
    let site = book(&format!("<p>An iterator over buoys.{}", methods(CHAPTERS)));
    site.put("/c0", titled("Piers", &format!("<p>Piers.{}", methods(4))));
    for (count, path) in (1..).zip(&paths("c", CHAPTERS as usize)[1..]) {
        let body = format!("<p>Type {count}.{}", methods(count.max(4)));
        site.put(path, titled(&format!("Type {count}"), &body));
    }
    assert_eq!(view_kind(&site), json!(null));
}

#[test]
fn a_stub_is_a_view_of_where_it_leads() {
    let refresh = |seconds| format!("<meta http-equiv=\"refresh\" content=\"{seconds}; URL=c1\">");
    let notice = "<p>Redirecting to <a href=c1>c1</a>...";
    let script = "<script>location.replace('/c1')</script>";
    for stub in [refresh(0) + notice, script.to_owned() + notice, refresh(3)] {
        let site = book("");
        site.put("/extra", html(&stub));
        let crawl = Crawl::new();
        crawl.run(&[&site.url("/")]);
        let row = &crawl.rows()[&site.url("/extra")];
        assert_eq!(row["view_kind"], "redirect", "{stub}");
        assert_eq!(row["view_of"], site.url("/c1"));
    }
    assert_eq!(view_kind(&book(&(refresh(0) + notice))), "redirect");

    let timed_out = refresh(900) + "<p>High water is at noon today.";
    let moved = format!("{}<p>{}", refresh(0), prose(9000, 200));
    for real in [timed_out, moved] {
        assert_eq!(view_kind(&book(&real)), json!(null), "{real}");
    }
}

#[test]
fn an_edition_whose_pages_all_name_a_newer_one_loses_its_template_too() {
    let all = paths("old", 5);
    let site = Site::linking_to(&all);
    for (number, path) in all.iter().enumerate() {
        let page = format!(
            "<link rel=canonical href=//manual.test/stable/{number}><div><a href=/>Download the book</a></div>\
             <div><h1>Chapter {number}</h1><p>{}</p></div>",
            prose(number as u64, 60)
        );
        site.put(path, html(page));
    }
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let rows = crawl.command(&["export"]).expect(0).stdout;
    assert!(rows.contains(&prose(3, 60)), "{rows}");
    assert!(!rows.contains("Download the book"), "{rows}");
}
