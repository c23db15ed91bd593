//! What a crawl and an export learn about which URLs are only views of other pages.

use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Crawl, Site, html, prose, reply, wait_for};

const PAGES: u64 = 60;

fn name(number: u64) -> String {
    format!("Topic-{}", prose(number + 5000, 1))
}

fn text(number: u64) -> String {
    format!("{} {}", prose(number, 60), prose(number + 1000, 40))
}

/// A wiki whose markup and URLs have no word that says what they are, and whose views have no marks.
fn in_frame(title: &str, body: &str) -> Vec<u8> {
    html(format!(
        "<title>{title} | Harbour</title><div class=a><a href=/>Harbour</a> Quays and tides since long ago</div>\
         <div class=b><h1>{title}</h1>{body}</div><div class=c>Kept by the harbour trust</div>"
    ))
}

fn wiki() -> Site {
    let site = Site::new();
    let link = |number| format!("<li><a href=/p/{0}>{0}</a>", name(number));
    site.put(
        "/",
        in_frame("Start", &(0..PAGES).map(link).collect::<String>()),
    );
    for number in 0..PAGES {
        let (name, text) = (name(number), text(number));
        let views = [
            (
                format!("/w?n={name}&x=quelle"),
                "Quelle",
                format!("<pre>== {text} ==</pre>"),
            ),
            (
                format!("/w?n={name}&x=verlauf"),
                "Verlauf",
                "<p>Eine Fassung".into(),
            ),
            (format!("/p/{name}/druck"), "Druck", format!("<p>{text}")),
        ];
        let mut tools = String::new();
        for (path, label, body) in views {
            site.put(
                &path,
                in_frame(&format!("{label}: {name} | Harbour"), &body),
            );
            tools += &format!("<a href=\"{path}\">{label}</a> ");
        }
        site.put(
            &format!("/p/{name}"),
            in_frame(&name, &format!("<p>{text}</p><div>{tools}</div>")),
        );
    }
    site
}

fn views_asked(site: &Site) -> usize {
    let is_view = |path: &&String| path.starts_with("/w?") || path.ends_with("/druck");
    site.asked().iter().filter(is_view).count()
}

fn a_held_url(crawl: &Crawl) -> String {
    let journal = crawl.journal();
    let mut refusals = journal.iter().map(|line| &line["refused"]);
    let held = refusals.find(|refusal| {
        refusal["cause"] == "view" && refusal["detail"].as_str().unwrap().contains("verlauf")
    });
    held.unwrap()["link"]["url"].as_str().unwrap().into()
}

#[test]
fn views_are_held_after_a_few_samples_and_left_out_of_the_corpus() {
    let site = wiki();
    let crawl = Crawl::new();
    crawl
        .run(&[&site.url("/"), "--set", "site.conventions=false"])
        .says(&["held as a view at", "/w?n=*&x=verlauf"]);
    assert!((9..40).contains(&views_asked(&site)), "{:?}", site.asked());

    crawl.command(&["export", "--out", "pages/"]).expect(0);
    let files = crawl.files("pages");
    assert_eq!(files.len() as u64, PAGES + 1, "{:?}", files.keys());
    for (path, file) in files.iter().filter(|(path, _)| path.contains("/p/")) {
        let file = String::from_utf8_lossy(file);
        for furniture in ["Quays and tides", "harbour trust", "Verlauf"] {
            assert!(!file.contains(furniture), "{path}: {file}");
        }
    }

    let rows = crawl.rows();
    for (url, row) in rows.iter().filter(|(url, _)| url.contains("Topic-")) {
        let page = (0..PAGES).map(name).find(|name| url.contains(name));
        let page = site.url(&format!("/p/{}", page.unwrap()));
        let expected = if *url == page {
            Value::Null
        } else {
            page.into()
        };
        assert_eq!(row["view_of"], expected, "{url}");
    }
    let kept = crawl.command(&["export", "--skip", "views"]).expect(0);
    assert_eq!(kept.stdout.lines().count() as u64, PAGES + 1);
}

#[test]
fn why_names_the_shape_and_its_samples_and_a_release_undoes_the_hold() {
    let site = wiki();
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let held = a_held_url(&crawl);
    let answer = crawl.command(&["why", &held, "--json"]).expect(0).stdout;
    let blocker = &serde_json::from_str::<Value>(&answer).unwrap()["stopped_by"];
    assert!(
        blocker["explanation"]
            .as_str()
            .unwrap()
            .contains("/w?n=*&x=verlauf")
    );
    let samples = blocker["samples"].as_array().unwrap();
    assert!(samples.len() >= 2, "{samples:?}");
    for sample in samples {
        let path = sample.as_str().unwrap().replace(&site.url(""), "");
        assert!(path.ends_with("verlauf") && site.asked().contains(&path));
    }

    // One URL in 64 of a held shape would be let through.
    let is_held = |number| {
        let unseen = site.url(&format!("/w?n=Unseen-{number}&x=verlauf"));
        let answer = crawl.command(&["why", &unseen]).expect(0).stdout;
        answer.contains("It would not be fetched") && answer.contains("/w?n=*&x=verlauf")
    };
    assert!((0..4).any(is_held));

    crawl.run(&["--release"]);
    assert_eq!(views_asked(&site) as u64, 3 * PAGES);
}

#[test]
fn without_the_classifier_nothing_stays_held() {
    let site = wiki();
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    crawl.run(&["--disable", "site"]);
    assert_eq!(views_asked(&site) as u64, 3 * PAGES);
}

#[test]
fn what_was_learnt_survives_a_kill_and_a_repair() {
    let site = wiki();
    let crawl = Crawl::new();
    let running = crawl.start(&[&site.url("/"), "--delay", "0.03"]);
    wait_for(
        "all three shapes to be held, and that to be on disk",
        || {
            let journal = std::fs::read(crawl.path("crawl/journal.jsonl.zst")).unwrap_or_default();
            let lines = zstd::decode_all(journal.as_slice()).unwrap_or_default();
            let lines = String::from_utf8_lossy(&lines).into_owned();
            ["x=quelle", "x=verlauf", "druck \\\"Druck\\\""]
                .iter()
                .all(|shape| lines.contains(&format!("{shape}\",\"is_view\":true")))
        },
    );
    running.signal(Signal::KILL);
    running.finish();
    crawl.run(&[]);
    let asked = views_asked(&site);
    assert!(asked < 60, "{asked}");

    crawl.command(&["repair"]).expect(0);
    crawl.run(&[]);
    assert!(views_asked(&site) <= asked + 6, "{:?}", site.asked());
    let answer = crawl.command(&["why", &a_held_url(&crawl)]).stdout;
    assert!(answer.contains("Samples"), "{answer}");
}

#[test]
fn pages_with_a_query_are_all_fetched_and_exported() {
    let site = Site::new();
    let mut home = String::from(
        "<a href=/list?from=a0>More</a> <a href=/photo.php?id=0>Photos</a> <a href=/archive?page=0>Archive</a>",
    );
    let mut documents = BTreeSet::from(["/".to_owned(), "/oldest".to_owned()]);
    site.put("/oldest", in_frame("Oldest", &text(999)));
    for number in 0..PAGES {
        // A post that the home page has in full.
        let post = format!("/?p={number}");
        home += &format!(
            "<h2><a href={post}>{}</a></h2><p>{}</p>",
            name(number),
            text(number)
        );
        site.put(
            &post,
            in_frame(&name(number), &format!("<p>{}", text(number))),
        );
        // A part that has only numbers of its own.
        let part = format!("/part?id={number}");
        home += &format!("<a href={part}>Details</a>");
        let facts = format!(
            "<p>Weighs {} kg<p>Costs {}.50",
            100 + 7 * number,
            900 + number
        );
        site.put(&part, in_frame("Part", &facts));
        // A list without text, which alone leads to an item.
        let item = format!("/item?id={number}");
        let links = format!(
            "<a href={item}>Open</a> <a href=/list?from=a{}>More</a>",
            (number + 1) % PAGES
        );
        site.put(&format!("/list?from=a{number}"), in_frame("List", &links));
        site.put(
            &item,
            in_frame("Item", &format!("<p>{}", prose(number + 9000, 30))),
        );
        // A photo, whose title is all that it has.
        let photo = format!("/photo.php?id={number}");
        let next = format!(
            "<img src=/{number}.jpg><a href=/photo.php?id={}>Next</a>",
            (number + 1) % PAGES
        );
        site.put(&photo, in_frame(&prose(number + 7000, 2), &next));
        // A page of an archive. Only the last has a link that the home page lacks.
        let older = format!("<a href=/archive?page={}>Older</a>", (number + 1) % PAGES);
        let entry = if number + 1 == PAGES {
            "/oldest"
        } else {
            &post
        };
        site.put(
            &format!("/archive?page={number}"),
            in_frame(
                "Archive",
                &format!("<a href={entry}>{}</a>{older}", name(number)),
            ),
        );
        documents.extend([post, part, item, photo]);
    }
    site.put("/", in_frame("Start", &home));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let rows = crawl.rows();
    for path in documents {
        let row = rows.get(&site.url(&path));
        assert!(
            row.is_some_and(|row| row["view_of"].is_null()),
            "{path}: {row:?}"
        );
    }
}

#[test]
fn the_plainest_url_is_the_document_whichever_came_first() {
    let site = Site::new();
    site.put(
        "/",
        in_frame(
            "Start",
            "<a href=/tides?ref=home>Tides</a> <a href=/tides.txt>Source</a>",
        ),
    );
    let page = in_frame("Tides", &format!("<p>{} <a href=/tides>Link</a>", text(1)));
    site.put("/tides?ref=home", page.clone())
        .put("/tides", page);
    site.put(
        "/tides.txt",
        reply(
            200,
            &["Content-Type: text/plain"],
            format!("= Tides =\n\n{}", text(1)),
        ),
    );
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let rows = crawl.rows();
    for view in ["/tides?ref=home", "/tides.txt"] {
        assert_eq!(
            rows[&site.url(view)]["view_of"],
            site.url("/tides"),
            "{view}"
        );
    }
    crawl.command(&["export", "--out", "pages/"]).expect(0);
    assert_eq!(crawl.files("pages").len(), 2);
}

#[test]
fn a_page_that_differs_from_its_twin_in_one_word_or_passage_is_a_document() {
    let site = Site::new();
    let (common, reply_text) = (text(1), prose(2, 20));
    let pages = [
        ("/v1/fees", "Fees", format!("<p>{common} Dogs are welcome")),
        (
            "/v2/fees",
            "Fees",
            format!("<p>{common} Dogs are forbidden"),
        ),
        ("/thread", "Thread", format!("<p>{}", text(3))),
        (
            "/thread?start=b",
            "Thread",
            format!("<p>{}<p>{reply_text}", text(3)),
        ),
        (
            "/2031/05/a-long-name-for-a-post/",
            "Storm warning",
            format!("<p>{}", text(4)),
        ),
        ("/tag/x/", "Tagged x", format!("<p>{}", text(4))),
    ];
    let links = pages
        .iter()
        .map(|(path, ..)| format!("<a href={path}>{path}</a>"));
    site.put("/", in_frame("Start", &links.collect::<String>()));
    for (path, title, body) in &pages {
        site.put(path, in_frame(title, body));
    }
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    for (url, row) in crawl.rows() {
        assert_eq!(row["view_of"], Value::Null, "{url}");
    }
}
