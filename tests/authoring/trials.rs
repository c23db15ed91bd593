//! `plugin test` and `plugin inspect`, on the shipped plugins.

use sha2::{Digest, Sha256};

use crate::CHECKOUT;
use crate::support::{Crawl, Outcome, Site, html, redirect};
use crate::workshop::Prints;

const PAGE: &str =
    "<!doctype html><title>Tides</title><p>High water at noon.<a href='tables'>The tables</a>";

fn test(home: &Crawl, args: &[&str]) -> Outcome {
    home.command(&[&["plugin", "test"], args].concat())
}

#[test]
fn inspect_shows_roles_types_settings_and_imports() {
    let home = Crawl::new();
    let file = format!("{CHECKOUT}/plugins/keywords.wasm");
    let hash = format!("{:x}", Sha256::digest(std::fs::read(&file).unwrap()));
    let expected = [
        &hash,
        "prioritizer",
        "types     none",
        "keywords.words: ",
        "crawlhost:plugin/types@1.1.0",
    ];
    home.command(&["plugin", "inspect", &file])
        .prints(&expected);
    home.command(&["plugin", "inspect", "css"])
        .prints(&["roles     handler", "text/css (.css)"]);
}

#[test]
fn a_handler_reads_a_file() {
    let home = Crawl::new();
    home.write("page", PAGE);
    test(&home, &["html", "page", "--url", "https://a.test/docs/"]).prints(&[
        "html as handler, on https://a.test/docs/ (text/html",
        "title     Tides",
        "High water at noon.",
        "link      page https://a.test/docs/tables \"The tables\"",
        " ms to start",
        "memory    ",
    ]);
    assert!(!home.path("crawl").exists());
}

#[test]
fn a_long_text_is_cut_unless_all_is_asked_for() {
    let home = Crawl::new();
    home.write("long.html", format!("{}<p>The end", "<p>More".repeat(20)));
    assert!(
        !test(&home, &["html", "long.html"])
            .prints(&["--full shows all"])
            .stdout
            .contains("The end")
    );
    test(&home, &["html", "long.html", "--full"]).prints(&["The end"]);
}

#[test]
fn a_url_is_fetched_through_its_redirects() {
    let home = Crawl::new();
    let site = Site::new();
    let other = Site::new();
    site.put("/old", redirect(301, "/new/"))
        .put("/new/", html(PAGE))
        .put("/loop", redirect(302, "/loop"));
    site.put("/away", redirect(302, &other.url("/")));
    test(&home, &["html", &site.url("/old")]).prints(&[&site.url("/new/tables")]);
    test(&home, &["html", &site.url("/gone")])
        .expect(1)
        .says(&["cannot fetch", "status 404"]);
    test(&home, &["html", &site.url("/loop")])
        .expect(1)
        .says(&["more than 10 times"]);
    test(&home, &["html", &site.url("/away")])
        .expect(1)
        .says(&["private address"]);
    assert!(other.hits().is_empty());
}

#[test]
fn urls_are_judged_without_being_fetched() {
    let home = Crawl::new();
    let site = Site::new();
    let [page, film] = ["/tides", "/film.mp4"].map(|path| site.url(path));
    home.write("urls.txt", format!("# Two\n{page}\n{film}\n"));
    let expected = [
        "on 2 URLs",
        &format!("accept    {page}"),
        &format!("refuse    {film} ("),
    ];
    test(&home, &["filter", "urls.txt"]).prints(&expected);
    test(&home, &["keywords", &page]).prints(&["abstain"]);
    for setting in ["words=tides", "keywords.words=tides"] {
        assert!(
            !test(&home, &["keywords", &page, "--set", setting])
                .prints(&[&page])
                .stdout
                .contains("abstain")
        );
    }
    assert!(site.hits().is_empty());
}

#[test]
fn a_wrong_call_is_explained() {
    let home = Crawl::new();
    home.write("page.html", PAGE);
    home.write("empty", "");
    home.write("project/Cargo.toml", "");
    for (args, complaint) in [
        (&["absent.wasm", "page.html"][..], "cannot load absent.wasm"),
        (&["page.html", "page.html"], "not a WebAssembly component"),
        (&["project", "page.html"], "it is a folder"),
        (&["html", "absent.html"], "there is no file 'absent.html'"),
        (&["html", "empty"], "it is empty"),
        (
            &["html", "page.html", "--mime", "text/csv"],
            "whose type is text/csv",
        ),
        (&["filter", "empty"], "holds no URL"),
        (
            &["keywords", "https://a.test/", "--set", "word=x"],
            "has no setting 'word'",
        ),
        (
            &["keywords", "https://a.test/", "--set", "words"],
            "KEY=VALUE",
        ),
    ] {
        test(&home, args).expect(2).says(&[complaint]);
    }
}
