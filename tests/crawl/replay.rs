//! The formats for archivists, checked with other people's tools.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;

use crate::revisits::tagged;
use crate::support::{Crawl, Site, html, reply, wait_for};

const ODD: [&str; 6] = [
    "/A//b/?b=2&a=1&a",
    "/caf%C3%A9%2520%7E?",
    "/s?x=1&PHPSESSID=0123456789abcdef0123456789abcdef",
    "/t?cfid=1&cftoken=2&z=%26",
    "/(S(abcdefghijklmnopqrstuvwx))/u.aspx",
    "/v/?",
];

/// A crawl with assets, a duplicate, and a second visit that gave a 304.
fn archived(compression: &str) -> (Site, Crawl) {
    let site = Site::linking_to(&[&ODD[..], &["/original", "/copy", "/tagged"]].concat());
    let crawl = Crawl::new();
    let same = html("<link rel=stylesheet href=/style.css><p>Stored once");
    site.put("/original", same.clone())
        .put("/copy", same)
        .on("/tagged", tagged("<p>Not modified".into()));
    site.put(
        "/style.css",
        reply(
            200,
            &["Content-Type: text/css"],
            "p { background: url(dot.gif) }",
        ),
    );
    site.put(
        "/dot.gif",
        reply(200, &["Content-Type: image/gif"], "GIF89a dot"),
    );
    crawl.run(&["--assets", "--compression", compression, &site.url("/")]);
    crawl.run(&["--refresh"]);
    (site, crawl)
}

fn index(text: &str) -> Vec<(String, Value)> {
    let entry = |line: &str| {
        let (key, fields) = line.split_at(line.find(" {").unwrap());
        (key.to_owned(), serde_json::from_str(fields).unwrap())
    };
    text.lines().map(entry).collect()
}

#[test]
fn the_index_is_sorted_and_points_at_each_version() {
    let (site, crawl) = archived("gzip");
    let text = crawl
        .command(&["export", "--format", "cdxj"])
        .expect(0)
        .stdout;
    assert!(text.lines().is_sorted());
    let versions = |path| {
        index(&text)
            .iter()
            .filter(|(_, fields)| fields["url"] == site.url(path))
            .count()
    };
    assert_eq!(
        [versions("/copy"), versions("/dot.gif"), versions("/tagged")],
        [2, 2, 1]
    );
    for (_, fields) in index(&text) {
        let [offset, length] = ["offset", "length"]
            .map(|name| fields[name].as_str().unwrap().parse::<usize>().unwrap());
        let file = std::fs::read(
            crawl
                .path("crawl/archive")
                .join(fields["filename"].as_str().unwrap()),
        )
        .unwrap();
        let [(head, _)] = Crawl::records_in(&crawl.write("member", &file[offset..][..length]))
            .try_into()
            .unwrap();
        assert!(
            head.contains(&format!("URI: {}\r", fields["url"].as_str().unwrap()))
                && !head.contains("Type: request")
        );
    }
}

#[test]
#[ignore = "needs wacz"]
fn wacz_accepts_the_package_whatever_the_compression() {
    for compression in ["gzip", "zstd"] {
        let (_site, crawl) = archived(compression);
        crawl
            .command(&["export", "--out", "site.wacz"])
            .expect(0)
            .says(&["Wrote 10 pages"]);
        let report = crawl
            .spawn("wacz", &["validate", "-f", "site.wacz"])
            .finish()
            .expect(0);
        assert!(report.stdout.contains("Validation succeeded"), "{report:?}");
    }
}

#[test]
#[ignore = "needs pywb"]
fn pywb_makes_the_same_keys_and_replays_from_either_format() {
    let (site, crawl) = archived("gzip");
    let run = |program, args: &[&str]| crawl.spawn(program, args).finish().expect(0).stdout;
    run("wb-manager", &["init", "cdxj"]);
    run("cp", &["-r", "crawl/archive", "collections/cdxj"]);
    crawl
        .command(&["export", "--out", "collections/cdxj/indexes/index.cdxj"])
        .expect(0);

    let essence = |text: &str| -> Vec<_> {
        let fields = |fields: Value| {
            ["url", "digest", "offset", "length", "filename"].map(|name| fields[name].clone())
        };
        index(text)
            .into_iter()
            .map(|(key, all)| (key, fields(all)))
            .collect()
    };
    let theirs = essence(&run("cdx-indexer", &["--cdxj", "crawl/archive"]));
    let ours = essence(
        &std::fs::read_to_string(crawl.path("collections/cdxj/indexes/index.cdxj")).unwrap(),
    );
    assert_eq!(
        ours.iter().find(|entry| !theirs.contains(entry)),
        None,
        "{theirs:#?}"
    );
    assert_eq!(ours.len() + 1, theirs.len(), "only the 304 is left out");

    crawl.command(&["export", "--out", "site.wacz"]).expect(0);
    run("wb-manager", &["init", "wacz"]);
    run("wb-manager", &["add", "--unpack-wacz", "wacz", "site.wacz"]);
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let _pywb = crawl.spawn(
        "wayback",
        &["--bind", "127.0.0.1", "--port", &address.port().to_string()],
    );
    wait_for("pywb", || TcpStream::connect(address).is_ok());
    site.set_down(true);
    for collection in ["cdxj", "wacz"] {
        for (path, end) in [
            ("/copy", "Stored once"),
            ("/tagged", "Not modified"),
            ("/style.css", "gif) }"),
            ("/dot.gif", "dot"),
        ] {
            let mut stream = TcpStream::connect(address).unwrap();
            let mut replayed = String::new();
            write!(
                stream,
                "GET /{collection}/2999id_/{} HTTP/1.0\r\nHost: {address}\r\n\r\n",
                site.url(path)
            )
            .unwrap();
            stream.read_to_string(&mut replayed).unwrap();
            assert!(
                replayed[8..].starts_with(" 200") && replayed.ends_with(end),
                "{collection} {path}: {replayed}"
            );
        }
    }
}
