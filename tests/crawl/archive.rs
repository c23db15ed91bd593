//! What is stored, and what the export makes of it.

use serde_json::{Value, json};

use crate::support::{Crawl, Site, html, page, reply};

#[test]
fn the_demo_runs_with_every_shipped_file_and_resumes() {
    let crawl = Crawl::new();
    crawl
        .run(&[
            "--plugins",
            concat!(env!("CARGO_MANIFEST_DIR"), "/plugins"),
            "--demo",
        ])
        .says(&[
            "Finished: 9 pages",
            "forbidden by robots.txt",
            "outside the scope",
            "crawlhost export",
        ]);
    crawl.run(&["--demo"]).says(&["0 more", "9 pages in all"]);
    assert!(
        crawl.rows().values().any(|row| row["title"] == "History"),
        "the sitemap was not followed"
    );
}

#[test]
fn a_body_is_archived_as_it_came_but_for_its_chunks() {
    let crawl = Crawl::new();
    let site = Site::new();
    let head = "HTTP/1.1 200 Fine\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n";
    site.put(
        "/",
        [
            head.as_bytes(),
            b"3\r\n<p>\r\n5\r\n\xff\r\n\r\n\r\n0\r\n\r\n",
        ]
        .concat(),
    );
    crawl.run(&[&site.url("/")]);
    let records = crawl.records();
    assert!(records[0].0.contains("WARC-Type: warcinfo"));
    let target = format!("WARC-Target-URI: {}\r\n", site.url("/"));
    let [(request, _), (response, block)] = records
        .iter()
        .filter(|(head, _)| head.contains(&target))
        .collect::<Vec<_>>()[..]
    else {
        panic!("not one request and one response");
    };
    assert!(request.contains("WARC-Type: request") && request.contains("Crawlhost-Depth: 0"));
    assert!(response.contains("WARC-Payload-Digest: sha1:"));
    let stored = "HTTP/1.1 200 Fine\r\ncontent-type: text/html\r\nx-crawlhost-transfer-encoding: chunked\r\n\r\n";
    assert_eq!(*block, [stored.as_bytes(), b"<p>\xff\r\n\r\n"].concat());
}

#[test]
fn a_row_has_every_field_in_either_compression() {
    for compression in ["gzip", "zstd"] {
        let crawl = Crawl::new();
        let site = Site::new();
        let body = "<title>Fish &amp; chips</title><meta name=robots content=NoIndex><p>Served daily.<script>x</script>";
        let headers = [
            "Content-Type: text/html; charset=utf-8",
            "X-Robots-Tag: noai",
        ];
        site.put("/", page(&["/menu", "/gone"]))
            .put("/menu", reply(200, &headers, body));
        crawl.run(&["--compression", compression, &site.url("/")]);
        let mut rows = crawl.rows();
        assert_eq!(
            (rows.len(), &rows[&site.url("/gone")]["status"]),
            (3, &json!(404))
        );
        let row = rows.get_mut(&site.url("/menu")).unwrap();
        assert_eq!(row["changed_at"].take(), row["fetched_at"]);
        assert!(humantime::parse_rfc3339(row["fetched_at"].take().as_str().unwrap()).is_ok());
        assert_eq!(row["handler"]["hash"].take().as_str().unwrap().len(), 64);
        let digest = data_encoding::BASE32.encode(&<sha1::Sha1 as sha1::Digest>::digest(body));
        let expected = json!({
            "url": site.url("/menu"), "status": 200, "mime": "text/html", "depth": 1, "change": null, "changed_at": null, "title": "Fish & chips",
            "text": "Served daily.", "fetched_at": null, "digest": format!("sha1:{digest}"), "duplicate_of": null,
            "near_duplicate_of": null,
            "view_of": null, "view_kind": null, "kept_share": 1.0, "referrer": site.url("/"), "error": null, "directives": ["noindex", "noai"],
            "handler": { "name": "html", "hash": null }, "fields": { "quality": 0.4, "spam": ["near-empty"] },
        });
        assert_eq!(*row, expected);
    }
}

#[test]
fn a_closed_pipe_ends_an_export_quietly() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&crate::support::paths("p", 30));
    site.otherwise(|hit| html(format!("{} {}", hit.path, "word ".repeat(20_000))));
    crawl.run(&[&site.url("/")]);
    let script = "set -o pipefail; \"$0\" export | head -n 1";
    let outcome = crawl
        .spawn("bash", &["-c", script, Crawl::BINARY])
        .finish()
        .expect(0);
    assert_eq!(outcome.stderr, "");
    assert_eq!(
        serde_json::from_str::<Value>(&outcome.stdout).unwrap()["url"],
        site.url("/")
    );
}
