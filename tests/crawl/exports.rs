//! The formats for people who build a corpus.

use std::fs;
use std::io::Read;

use crate::NONE;
use crate::support::{Crawl, Site, html, page, paths, prose, redirect, reply};

fn crawled(site: &Site) -> Crawl {
    let crawl = Crawl::new();
    crawl.run(&["--retries", "0", &site.url("/")]);
    crawl
}

#[test]
fn each_filter_leaves_out_its_own_rows() {
    let all = [
        "/noindex",
        "/noai",
        "/tdm",
        "/original",
        "/missing",
        "/stuffed",
        "/copy",
    ];
    // Only the original leads to the copy, so that it is archived first.
    let site = Site::linking_to(&all[..6]);
    let with_meta = |name: &str, content: &str| {
        html(format!(
            "<meta name={name} content={content}><p>{}",
            prose(content.len() as u64, 200)
        ))
    };
    site.put("/noindex", with_meta("robots", "noindex"))
        .put("/noai", with_meta("robots", "noai"));
    site.put("/tdm", with_meta("tdm-reservation", "1"))
        .put("/missing", reply(404, &[], "no"));
    let same = html(format!("<p>{} <a href=/copy>copy</a>", prose(99, 200)));
    site.put("/original", same.clone()).put("/copy", same);
    site.put(
        "/stuffed",
        html(format!(
            "<title>Cheap pills</title><p>{}",
            "buy cheap pills online ".repeat(300)
        )),
    );
    let crawl = crawled(&site);
    for (skip, path) in [
        ("noindex", "/noindex"),
        ("noai", "/noai"),
        ("tdm", "/tdm"),
        ("duplicates", "/copy"),
        ("near-duplicates", "/copy"),
        ("errors", "/missing"),
        ("low-quality", "/stuffed"),
    ] {
        let rows = crawl.command(&["export", "--skip", skip]).expect(0).stdout;
        let absent = all
            .into_iter()
            .filter(|path| !rows.contains(&format!("{{\"url\":\"{}\"", site.url(path))));
        assert_eq!(absent.collect::<Vec<_>>(), [path], "{skip}");
    }
}

#[test]
fn the_links_say_what_became_of_each_target() {
    let site = Site::linking_to(&[
        "/fine",
        "/moved",
        "/missing",
        "/silent",
        "http://elsewhere.test/",
    ]);
    site.put("/fine", html("<a href=/>=Home, sweet</a>"))
        .put("/moved", redirect(301, "/fine"));
    site.put("/missing", reply(404, &[], ""))
        .put("/silent", Vec::new());
    let links = crawled(&site)
        .command(&["export", "--format", "links"])
        .expect(0)
        .stdout;
    let expected = [
        "source,target,text,kind,status",
        "/,/fine,link,page,200",
        "/,/moved,link,page,301",
        "/,/missing,link,page,404",
        "/,/silent,link,page,failed",
        "/,http://elsewhere.test/,link,page,",
        "/fine,/,\"'=Home, sweet\",page,200",
        "/moved,/fine,,redirect,200",
    ];
    let links = links.replace(&site.url(""), "");
    // Pages come in the archive's order, which varies.
    let mut lines: Vec<_> = links.lines().collect();
    lines[1..].sort_by_key(|line| line.split(',').next());
    assert_eq!(lines, expected);
}

#[test]
fn markdown_is_a_file_for_each_page() {
    let site = Site::linking_to(&[
        "/docs/Guide",
        "/docs/guide",
        "/docs/guide/",
        "/%2e%2e%2fout",
        "/missing",
    ]);
    let guide = "<title>Guide: \"tides\"</title><nav><a href=/>Menu</a></nav><main><h2>Tides</h2><p>See <a href=guide>this</a>.";
    site.put("/docs/Guide", html(guide))
        .put("/missing", reply(404, &[], "no"));
    let crawl = crawled(&site);
    crawl
        .command(&["export", "--format", "markdown", "--out", "md"])
        .expect(0)
        .says(&["Wrote 5 pages"]);
    let docs = crawl
        .path("md")
        .join(site.address.to_string().replace(':', "_"))
        .join("docs");
    let is_guide = |path: &std::path::PathBuf| {
        path.file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .starts_with("Guide.")
    };
    let text = fs::read_to_string(
        docs.read_dir()
            .unwrap()
            .map(|it| it.unwrap().path())
            .find(is_guide)
            .unwrap(),
    )
    .unwrap();
    assert!(
        text.starts_with(&format!(
            "---\nurl: \"{}\"\ntitle: \"Guide: \\\"tides\\\"\"\n",
            site.url("/docs/Guide")
        )),
        "{text}"
    );
    assert!(
        text.contains("---\n\n## Tides\n\nSee [this](guide.") && text.ends_with(".md).\n"),
        "{text}"
    );
}

#[test]
fn a_file_is_compressed_as_its_name_says_and_a_closed_pipe_is_no_error() {
    let crawl = crawled(&Site::linking_to(&paths("p", 1000)));
    let csv = crawl
        .command(&["export", "--format", "csv"])
        .expect(0)
        .stdout;
    for name in ["rows.csv.gz", "rows.CSV.zst"] {
        crawl
            .command(&["export", "--out", name])
            .expect(0)
            .says(&["1,001 rows"]);
        let file = fs::File::open(crawl.path(name)).unwrap();
        let mut text = String::new();
        match name.ends_with("gz") {
            true => flate2::read::GzDecoder::new(file).read_to_string(&mut text),
            false => zstd::Decoder::new(file).unwrap().read_to_string(&mut text),
        }
        .unwrap();
        assert!(text == csv, "{name}");
    }
    let script = format!("set -o pipefail; '{}' export | head -c 1", Crawl::BINARY);
    let piped = crawl.spawn("bash", &["-c", &script]).finish().expect(0);
    assert_eq!((piped.stdout.as_str(), piped.stderr.as_str()), ("{", ""));
}

#[test]
fn another_handler_reads_the_archive_without_a_fetch() {
    let site = Site::linking_to(NONE);
    site.put(
        "/",
        reply(
            200,
            &["Content-Type: image/svg+xml"],
            "<svg xmlns='http://www.w3.org/2000/svg' width='3' height='2'/>",
        ),
    );
    let crawl = crawled(&site);
    assert!(crawl.rows()[&site.url("/")]["handler"].is_null());
    let handler = concat!(env!("CARGO_MANIFEST_DIR"), "/plugins/image.wasm");
    let rows = crawl
        .command(&["export", "--types", "image", "--plugins", handler])
        .expect(0)
        .stdout;
    assert!(rows.contains("\"width\":3"), "{rows}");
    site.assert_crawled(NONE);
}

#[test]
fn a_wrong_export_says_what_to_do() {
    let site = Site::new();
    site.put("/", page(NONE));
    let crawl = crawled(&site);
    for (args, advice) in [
        (
            &["export", "--format", "markdown"][..],
            "give their folder with --out",
        ),
        (&["export", "--format", "wacz"], "give --out NAME.wacz"),
        (
            &["export", "--out", "rows.xz"],
            "end the name in .gz or .zst",
        ),
        (&["export", "--out", "crawl"], "give --dir crawl"),
        (
            &["export", "--format", "csv", "--out", "rows/"],
            "is a folder",
        ),
        (
            &["export", "--out", "crawl/format/rows.csv"],
            "cannot write --out",
        ),
        (
            &["export", "--out", "rows.parquet.gz"],
            "end the name in .parquet",
        ),
        (&["export", "--out", "all.md", "--markdown"], "leave it out"),
        (&["export", "--relink"], "give --out FOLDER/"),
        (&["export", "--since", "last week"], "an age such as 90d"),
        (
            &["export", "--format", "cdxj", "--skip", "errors"],
            "leave them out",
        ),
        (&["export", "--plugins", "missing.wasm"], "missing.wasm"),
        (&["prune", "--older-than", "30"], "an age such as 90d"),
        (
            &["--recrawl", "--recrawl-min", "2h", "--recrawl-max", "1h"],
            "change one of them",
        ),
    ] {
        crawl.command(args).expect(2).says(&[advice]);
    }
}
