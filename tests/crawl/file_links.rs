//! The links between the files of a Markdown folder.

use std::collections::BTreeMap;

use pulldown_cmark::{Event, Parser, Tag};

use crate::support::{Crawl, Site, html, now, page, prose, redirect, reply};

fn export(crawl: &Crawl, flags: &[&str]) -> usize {
    let args = [&["export", "--out", "pages/", "--list-changes"], flags].concat();
    crawl.command(&args).expect(0).stdout.lines().count()
}

/// Follows each link in the file of `/docs/start`. By its text, gives the URL of the file that it leads
/// to after `file:`, `dangling`, or the absolute URL that it has. The site's origin is left out.
fn follow(crawl: &Crawl, site: &Site) -> BTreeMap<String, String> {
    let mut files = crawl.files("pages").into_iter();
    let (name, bytes) = files.find(|(name, _)| name.contains("/start.")).unwrap();
    let folder = crawl.path("pages").join(name).with_file_name("");
    let markdown = String::from_utf8(bytes).unwrap();
    let events: Vec<_> = Parser::new(&markdown).collect();
    let mut found = BTreeMap::new();
    for pair in events.windows(2) {
        let [Event::Start(Tag::Link { dest_url, .. }), Event::Text(text)] = pair else {
            continue;
        };
        let (path, fragment) = dest_url.split_at(dest_url.find('#').unwrap_or(dest_url.len()));
        let target = match std::fs::read_to_string(folder.join(path)) {
            _ if path.is_empty() || path.contains("://") => dest_url.to_string(),
            Ok(file) => format!("file:{}{fragment}", file.split('"').nth(1).unwrap()),
            Err(_) => "dangling".into(),
        };
        found.insert(text.to_string(), target.replace(&site.url(""), ""));
    }
    found
}

fn start_page(seed: u64, links: &[(&str, &str, &str)]) -> Vec<u8> {
    let link =
        |(text, href, _): &(_, _, _)| format!("<p>{} <a href='{href}'>{text}</a>", prose(seed, 30));
    let body: String = links.iter().map(link).collect();
    html(format!("<title>Start</title><main>{body}</main>"))
}

#[track_caller]
fn check(crawl: &Crawl, site: &Site, links: &[(&str, &str, &str)]) {
    let expected = links
        .iter()
        .map(|(text, _, target)| (text.to_string(), target.to_string()));
    assert_eq!(follow(crawl, site), expected.collect());
}

#[test]
fn links_lead_to_the_file_that_has_the_text() {
    let links = [
        ("near", "next#tides", "file:/docs/next#tides"),
        ("far", "/blog/caf%C3%A9(1)", "file:/blog/caf%C3%A9(1)"),
        ("home", "/", "file:/"),
        ("moved", "/old#tides", "file:/docs/next#tides"),
        ("stub", "/stub", "file:/docs/next"),
        ("copy", "/copy", "file:/original"),
        ("view", "next?action=print", "file:/docs/next"),
        ("loop", "/loop", "/loop"),
        ("missing", "/missing", "/missing"),
        ("excluded", "/private", "/private"),
        (
            "outside",
            "http://elsewhere.test/a",
            "http://elsewhere.test/a",
        ),
    ];
    let site = Site::linking_to(&["/original"]);
    let next = format!(
        "<title>Next</title><h2 id=tides>Tides</h2><p>{}",
        prose(2, 200)
    );
    let same = html(format!(
        "<p>{} <a href=/docs/start>Start</a>",
        prose(3, 200)
    ));
    site.put("/docs/start", start_page(1, &links))
        .put("/docs/next", html(&next))
        .put("/docs/next?action=print", html(next + "<p>Printed"))
        .put("/blog/caf%C3%A9(1)", page(&["/"]))
        .put("/private", page(&["/"]))
        .put("/original", same.clone())
        .put("/copy", same)
        .put("/old", redirect(301, "/stub"))
        .put(
            "/stub",
            html("<meta http-equiv=refresh content='0;url=/docs/next'>Moved"),
        )
        .put("/loop", redirect(302, "/loop2"))
        .put("/loop2", redirect(302, "/loop"))
        .put("/missing", reply(404, &[], "no"));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    assert_eq!(export(&crawl, &["--exclude", "private"]), 5);
    check(&crawl, &site, &links);

    // Now the pages behind the links are not read in the first place.
    let since = now();
    site.put("/docs/start", start_page(4, &links));
    crawl.run(&["--refresh"]);
    assert_eq!(
        export(&crawl, &["--exclude", "private", "--since", &since]),
        1
    );
    check(&crawl, &site, &links);
    assert_eq!(export(&crawl, &["--exclude", "private", "--relink"]), 0);
}

#[test]
fn no_link_is_left_to_a_file_that_is_deleted() {
    for looks_back in [false, true] {
        let links = [("a", "/a#top", "file:/b#top"), ("c", "/c", "/c")];
        let site = Site::linking_to(&["/docs/start", "/other"]);
        let fixed = |seed| html(format!("<p>{}", prose(seed, 100)));
        site.put("/docs/start", start_page(1, &links))
            .put("/a", fixed(2))
            .put("/c", fixed(3))
            .put("/other", start_page(4, &[("start", "/docs/start", "")]));
        let crawl = Crawl::new();
        crawl.run(&[&site.url("/")]);
        export(&crawl, &[]);

        let since = now();
        site.put("/a", redirect(301, "/b"))
            .put("/b", fixed(2))
            .put("/c", reply(404, &[], ""));
        crawl.run(&["--refresh"]);
        let flags = ["--since", &since];
        // One file is added, one is mended and two are deleted.
        assert_eq!(export(&crawl, if looks_back { &flags } else { &[] }), 4);
        check(&crawl, &site, &links);
        assert_eq!(export(&crawl, &["--relink"]), 0);
    }
}

#[test]
fn a_link_to_the_web_stays_until_it_is_relinked() {
    let links = [("a", "/a", "/a")];
    let site = Site::linking_to(&["/docs/start"]);
    site.put("/docs/start", start_page(1, &links))
        .put("/a", html(format!("<p>{}", prose(2, 100))));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    export(&crawl, &["--exclude", "/a$"]);
    assert_eq!(export(&crawl, &[]), 1);
    check(&crawl, &site, &links);
    assert_eq!(export(&crawl, &["--relink", "--since", &now()]), 1);
    check(&crawl, &site, &[("a", "/a", "file:/a")]);
}

#[test]
fn a_link_that_is_all_that_changed_is_a_change() {
    let site = Site::linking_to(&["/docs/start", "/a", "/b"]);
    site.put("/docs/start", start_page(1, &[("next", "/a", "")]));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    export(&crawl, &[]);
    let links = [("next", "/b", "file:/b")];
    site.put("/docs/start", start_page(1, &links));
    crawl.run(&["--refresh"]);
    export(&crawl, &[]);
    check(&crawl, &site, &links);

    export(&crawl, &["--exclude", "/a$", "--since", &now()]);
    assert!(!crawl.files("pages").keys().any(|name| name.contains("/a.")));
}

#[test]
fn a_link_to_the_editor_of_a_missing_page_does_not_lead_to_another_page() {
    let editor = |title: &str, text: String| {
        let head = format!("<title>{title}</title><meta name=robots content=noindex>");
        html(format!("{head}<p>{text}<p>{}", prose(3, 40)))
    };
    let missing = "/w?title=Missing_page&action=edit&new=1";
    let links = [
        ("edit", "/w?title=Tides&action=edit", "file:/Tides"),
        ("missing", missing, missing),
    ];
    let site = Site::linking_to(&["/docs/start", "/Tides"]);
    site.put("/docs/start", start_page(1, &links))
        .put(
            "/Tides",
            html(format!("<title>Tides</title><p>{}", prose(2, 150))),
        )
        .put(links[0].1, editor("Editing Tides", prose(2, 150)))
        .put(missing, editor("Creating Missing page", String::new()));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    export(&crawl, &[]);
    check(&crawl, &site, &links);
}

#[test]
fn a_link_to_a_file_that_was_never_written_is_mended() {
    let links = [("a", "/a", "/a")];
    let site = Site::linking_to(&["/docs/start"]);
    site.put("/docs/start", start_page(1, &links))
        .put("/a", html(format!("<p>{}", prose(2, 100))));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    export(&crawl, &[]);
    let name = crawl
        .files("pages")
        .into_keys()
        .find(|name| name.contains("/a."));
    std::fs::remove_file(crawl.path("pages").join(name.unwrap())).unwrap();
    assert_eq!(export(&crawl, &["--exclude", "/a$"]), 1);
    check(&crawl, &site, &links);
}
