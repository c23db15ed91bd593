//! What a row has for a corpus builder, and how rows are picked by URL and by language.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Crawl, Site, html, now, page, prose, reply};

const GERMAN: &str = "Der Hafen fällt zweimal am Tag trocken, deshalb sollte man bei Hochwasser ankommen. Gäste dürfen \
    an der Nordmauer liegen, wo der Grund aus festem Sand besteht, müssen aber die Treppe der Fähre freihalten.";
const FRENCH: &str = "Le port assèche deux fois par jour, il vaut donc mieux arriver à marée haute. Les visiteurs \
    peuvent accoster le long du mur nord, où le fond est de sable dur, mais doivent laisser libre la cale du bac.";

fn crawled(site: &Site) -> Crawl {
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    crawl
}

/// The rows of an export, by their paths.
fn rows(crawl: &Crawl, site: &Site, flags: &[&str]) -> BTreeMap<String, Value> {
    let lines = crawl.command(&[&["export"], flags].concat()).expect(0);
    let by_path = |line| {
        let row: Value = serde_json::from_str(line).unwrap();
        (row["url"].as_str().unwrap().replace(&site.url(""), ""), row)
    };
    lines.stdout.lines().map(by_path).collect()
}

#[track_caller]
fn check_picked(crawl: &Crawl, site: &Site, flags: &[&str], expected: &[&str]) {
    let paths: Vec<_> = rows(crawl, site, flags).into_keys().collect();
    assert_eq!(paths, expected, "{flags:?}");
}

#[test]
fn markdown_and_its_outline_come_on_request() {
    let site = Site::linking_to(&["/guide", "/empty"]);
    site.put(
        "/guide",
        html("<meta charset=utf-8><main><h1>Marées</h1><p>À l'étale.<pre># no heading</pre><h2>Neap <em>tides</em></h2><p>Small."),
    )
    .put("/empty", reply(204, &[], ""));
    let crawl = crawled(&site);
    assert!(rows(&crawl, &site, &[])["/guide"].get("markdown").is_none());

    let rows = rows(&crawl, &site, &["--markdown"]);
    let markdown = rows["/guide"]["markdown"].as_str().unwrap();
    let heading = |entry: &Value| {
        let offset = entry["offset"].as_u64().unwrap() as usize;
        let rest = markdown.chars().skip(offset);
        let line: String = rest.take_while(|c| *c != '\n').collect();
        json!([entry["level"], entry["text"], line])
    };
    let outline = rows["/guide"]["outline"].as_array().unwrap();
    assert_eq!(
        outline.iter().map(heading).collect::<Value>(),
        json!([
            [1, "Marées", "# Marées"],
            [2, "Neap tides", "## Neap *tides*"]
        ])
    );
    assert_eq!(rows["/empty"].get("outline"), Some(&Value::Null));

    let csv = ["export", "--format", "csv", "--markdown"];
    let csv = crawl.command(&csv).expect(0).stdout;
    assert!(csv.contains(",text,markdown,outline\r\n") && csv.contains(markdown));
}

#[test]
fn a_row_says_how_much_of_the_text_was_kept() {
    let site = Site::linking_to(&["/framed", "/bare", "/empty"]);
    let menu = format!("<nav>{}</nav>", "<a href=/>menu</a> ".repeat(25));
    let text = "tide ".repeat(75);
    site.put("/framed", html(format!("{menu}<main><p>{text}</main>")))
        .put("/bare", html(format!("<p>{text}")))
        .put("/empty", reply(204, &[], ""));
    let rows = rows(&crawled(&site), &site, &[]);
    let shares = ["/framed", "/bare", "/empty"].map(|path| &rows[path]["kept_share"]);
    assert_eq!(json!(shares), json!([0.75, 1.0, null]));
}

#[test]
fn patterns_pick_the_rows_that_they_would_have_fetched() {
    let paths = ["/blog/1", "/docs/a", "/docs/caf%C3%A9", "/docs/old/b?x=1"];
    let site = Site::linking_to(&paths);
    let crawl = crawled(&site);
    for flags in [
        &["--include", "/docs/", "--exclude", r"\?x=\d"][..],
        &["--include", "/café$", "--include", "(?i)/BLOG/"],
        &["--exclude", "/docs/.{2,}"],
    ] {
        let narrow = Crawl::new();
        narrow.run(&[flags, &[&site.url("/")]].concat());
        let mut fetched: Vec<_> = rows(&narrow, &site, &[]).into_keys().collect();
        // A crawl needs its seed, and an export does not.
        fetched.retain(|path| path != "/" || flags[0] == "--exclude");
        assert!((2..=3).contains(&fetched.len()), "{fetched:?}");
        let fetched: Vec<_> = fetched.iter().map(String::as_str).collect();
        check_picked(&crawl, &site, flags, &fetched);
    }
    crawl
        .command(&["export", "--include", "*.html"])
        .expect(2)
        .says(&["--include `*.html` is not a usable regular expression"]);
    crawl
        .command(&["export", "--include", "^/docs"])
        .expect(0)
        .says(&["no page is left"]);
}

#[test]
fn a_copy_stays_if_its_original_is_left_out() {
    let site = Site::new();
    let same = html(format!("<p>{} <a href=/latest/a>Latest</a>", prose(1, 200)));
    site.put("/", page(&["/v1/a"]))
        .put("/v1/a", same.clone())
        .put("/latest/a", same);
    let crawl = crawled(&site);
    check_picked(&crawl, &site, &["--skip", "duplicates"], &["/", "/v1/a"]);
    let flags = ["--skip", "duplicates", "--include", "/latest/"];
    check_picked(&crawl, &site, &flags, &["/latest/a"]);
}

#[test]
fn the_language_is_that_of_the_text() {
    let site = Site::new();
    let index = "<a href=/de>1</a><a href=/fr.txt>2</a><a href=/short>3</a>";
    let menu = format!("<nav>{}</nav>", FRENCH.repeat(3));
    site.put("/", html(index))
        .put(
            "/de",
            html(format!(
                "<html lang=en><meta charset=utf-8>{menu}<main><p>{GERMAN}"
            )),
        )
        .put("/fr.txt", reply(200, &["Content-Type: text/plain"], FRENCH))
        .put("/short", html("<html lang=de-AT><p>Servus"));
    let crawl = crawled(&site);
    let all = rows(&crawl, &site, &[]);
    let fields = &all["/de"]["fields"];
    assert_eq!(
        [&fields["language"], &fields["detected_language"]],
        ["en", "de"]
    );
    assert!(fields["language_confidence"].as_f64().unwrap() > 0.9);
    assert!(all["/short"]["fields"].get("detected_language").is_none());

    for code in ["de", "DE", "de-CH", "deu", "German"] {
        check_picked(&crawl, &site, &["--language", code], &["/de", "/short"]);
    }
    check_picked(&crawl, &site, &["--language", "en,fr"], &["/fr.txt"]);
    crawl
        .command(&["export", "--language", "de,jp"])
        .expect(2)
        .says(&["'jp'", "no language has that code"]);
    crawl
        .command(&["export", "--language", "eu"])
        .expect(0)
        .says(&["no page is left in Basque"]);

    let since = now();
    site.put("/de", reply(404, &[], "Not found"));
    crawl.run(&["--refresh"]);
    let changes = rows(&crawl, &site, &["--language", "de", "--since", &since]);
    assert_eq!(changes["/de"]["change"], "gone");
}
