//! `import`, on records laid out as each tool writes them.

use std::io::Write;

use data_encoding::BASE32;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha1::{Digest, Sha1};
use zip::write::SimpleFileOptions;

use crate::NONE;
use crate::support::{Crawl, Outcome, Site, html, page, prose, redirect, reply, wait_for};

const A: &str = "http://a.test/";

type Packing = fn(&[u8]) -> Vec<u8>;

/// A WARC 1.0 record of the given day in January 2020. `fields` are whole lines.
fn record(kind: &str, url: &str, day: u8, fields: &[&str], block: impl AsRef<[u8]>) -> Vec<u8> {
    let fields: String = fields.iter().map(|line| format!("{line}\r\n")).collect();
    let head = format!(
        "WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2020-01-{day:02}T00:00:00Z\r\n{fields}Content-Length: {}\r\n\r\n",
        block.as_ref().len()
    );
    [head.as_bytes(), block.as_ref(), b"\r\n\r\n"].concat()
}

fn response(url: &str, day: u8, text: &str) -> Vec<u8> {
    let block = html(text);
    let digest = BASE32.encode(&Sha1::digest(&block));
    let digest = format!("WARC-Block-Digest: sha1:{digest}");
    record("response", url, day, &[&digest], block)
}

fn at(path: impl std::fmt::Display) -> String {
    format!("{A}{path}")
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    zstd.include_checksum(true).unwrap();
    zstd.write_all(bytes).unwrap();
    zstd.finish().unwrap()
}

fn package(name: &str, content: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file(name, SimpleFileOptions::default()).unwrap();
    zip.write_all(content).unwrap();
    zip.finish().unwrap().into_inner()
}

#[track_caller]
fn import(crawl: &Crawl, files: &[&[u8]]) -> Outcome {
    let names: Vec<_> = (0..files.len()).map(|n| format!("{n}.warc")).collect();
    let mut args = vec!["import", "--dir", "crawl"];
    for (name, content) in names.iter().zip(files) {
        crawl.write(name, content);
        args.push(name);
    }
    crawl.command(&args).expect(0)
}

/// The path and the text of each row.
fn texts(crawl: &Crawl) -> Vec<String> {
    let describe = |(url, row): (String, serde_json::Value)| {
        let text = row["text"].as_str().unwrap_or_default();
        format!("{}: {}", url.trim_start_matches(A), text.trim())
    };
    crawl.rows().into_iter().map(describe).collect()
}

#[test]
fn every_packing_gives_the_same_captures() {
    let records = [response(&at("a"), 1, "one"), response(&at("b"), 1, "two")];
    let plain = records.concat();
    let by_record = records.each_ref().map(|it| gzip(it)).concat();
    let dictionary = zstd(&plain);
    let mut with_dictionary = b"\x5d\x2a\x4d\x18".to_vec();
    with_dictionary.extend((dictionary.len() as u32).to_le_bytes());
    with_dictionary.extend(dictionary);
    let mut compressor = zstd::bulk::Compressor::with_dictionary(3, &plain).unwrap();
    with_dictionary.extend(compressor.compress(&plain).unwrap());
    let wacz = package("archive/data.warc.gz", &by_record);

    let crawl = Crawl::new();
    let files: [&[u8]; 8] = [
        &plain,
        &by_record,
        &gzip(&plain),
        &plain.chunks(50).flat_map(gzip).collect::<Vec<_>>(),
        &records.each_ref().map(|it| zstd(it)).concat(),
        &with_dictionary,
        &wacz,
        &package("first.wacz", &wacz),
    ];
    let outcome = import(&crawl, &files).says(&["Imported 2 captures", "14  in the crawl already"]);
    assert!(!outcome.stderr.contains("damaged"), "{}", outcome.stderr);
    assert_eq!(texts(&crawl), ["a: one", "b: two"]);
}

#[test]
fn bodies_are_read_as_each_tool_stores_them() {
    let head = |lines| format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{lines}\r\n\r\n");
    let packed = gzip(b"packed");
    let chunked = [
        head("Transfer-Encoding: chunked\r\nContent-Encoding: gzip").as_bytes(),
        format!("{:x}\r\n", packed.len()).as_bytes(),
        &packed,
        b"\r\n0\r\n\r\n",
    ]
    .concat();
    let rewritten =
        head("X-Crawler-Content-Encoding: gzip\r\nX-Crawler-Transfer-Encoding: chunked");
    let stale = head("Content-Encoding: gzip\r\nTransfer-Encoding: chunked");
    let interim = "HTTP/1.1 100 Continue\n\nHTTP/2 200\ncontent-type:\n text/html\n\nlate";
    let range = reply(206, &["Content-Range: bytes 5-8/100"], "part");
    let records = [
        record("response", &format!("<{A}wget>"), 1, &[], chunked),
        record(
            "response",
            &at("cc"),
            1,
            &["WARC-Truncated: length"],
            rewritten + "cut",
        ),
        record("response", &at("old-cc"), 1, &[], stale + "<p>decoded"),
        record("response", &at("interim"), 1, &[], interim),
        record(
            "resource",
            &at("file"),
            1,
            &["Content-Type: text/html"],
            "bare",
        ),
        record("response", &at("video"), 1, &[], range),
        record(
            "response",
            "dns:a.test",
            1,
            &[],
            "20200101\na.test. 60 IN A 192.0.2.1",
        ),
        record("resource", "urn:pageinfo:http://a.test/", 1, &[], "{}"),
        record("metadata", &at("cc"), 1, &[], "fetchTimeMs: 5"),
    ];
    let crawl = Crawl::new();
    import(&crawl, &[&records.concat()]).says(&[
        "2  not about an HTTP",
        "1  metadata",
        "1  ranges",
    ]);
    assert_eq!(
        texts(&crawl),
        [
            "cc: cut",
            "file: bare",
            "interim: late",
            "old-cc: decoded",
            "wget: packed"
        ]
    );
    let with_error = crawl
        .rows()
        .into_iter()
        .filter(|(_, row)| !row["error"].is_null());
    assert_eq!(
        with_error.map(|(url, _)| url).collect::<Vec<_>>(),
        [at("cc")]
    );
}

#[test]
fn a_revisit_finds_its_original_in_any_file_or_in_the_crawl() {
    let digest = "WARC-Payload-Digest: sha256:00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";
    let original = record(
        "response",
        &at("a"),
        1,
        &["WARC-Record-ID: <urn:x:1>", digest],
        html("same"),
    );
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n";
    let dated = [
        "WARC-Refers-To-Target-URI: http://a.test/a",
        "WARC-Refers-To-Date: 2020-01-01T00:00:00Z",
    ];
    let not_modified = "WARC-Profile: http://netpreserve.org/warc/1.0/revisit/server-not-modified";
    let revisits = [
        record("revisit", &at("by-digest"), 2, &[digest], head),
        record(
            "revisit",
            &at("by-id"),
            2,
            &["WARC-Refers-To: <urn:x:1>"],
            head,
        ),
        record("revisit", &at("by-date"), 2, &dated, ""),
        record("revisit", &at("a"), 3, &[not_modified], ""),
        record("response", &at("a"), 4, &[], reply(304, &[], "")),
    ]
    .concat();

    let together = Crawl::new();
    import(&together, &[&revisits, &original]).says(&["Imported 6 captures"]);
    let apart = Crawl::new();
    import(&apart, &[&revisits]).says(&["5  revisits whose original is missing", &at("by-id")]);
    import(&apart, &[&original]);
    import(&apart, &[&revisits]).says(&["Imported 5 captures"]);
    import(&apart, &[&revisits]).says(&["Imported 0 captures"]);
    for crawl in [together, apart] {
        assert_eq!(
            texts(&crawl),
            ["a: same", "by-date: same", "by-digest: same", "by-id: same"]
        );
        let rows = crawl.rows();
        assert_eq!(rows[&at("by-id")]["duplicate_of"], at("a"));
        assert_eq!(rows[&at("a")]["fetched_at"], "2020-01-04T00:00:00.000Z");
        assert_eq!(rows[&at("a")]["changed_at"], "2020-01-01T00:00:00.000Z");
    }
}

#[test]
fn the_latest_good_version_wins_in_any_order_and_after_a_repair() {
    let crawl = Crawl::new();
    let outage = record("response", A, 9, &[], reply(503, &[], "down"));
    import(
        &crawl,
        &[&[response(A, 5, "new"), outage, response(A, 3, "old")].concat()],
    );
    import(&crawl, &[&response(A, 1, "oldest")]).says(&["1  kept only for replay"]);
    crawl.command(&["repair"]).expect(0);
    assert_eq!(texts(&crawl), [": new"]);
    let stdout = |args: &[&str]| crawl.command(args).expect(0).stdout;
    assert_eq!(stdout(&["get", A]), "new");
    assert_eq!(stdout(&["get", "--back", "1", A]), "old");
    assert_eq!(stdout(&["export", "--format", "cdxj"]).lines().count(), 4);
    assert_eq!(stdout(&["export", "--follow"]).lines().count(), 2);
}

#[test]
fn neither_a_post_nor_a_secret_is_carried_over() {
    let get = "GET / HTTP/1.1\r\nCookie: a=hunter2\r\nAuthorization: Basic hunter2\r\nX-Token: hunter2\r\nUser-Agent: theirs\r\n\r\n";
    let headers = [
        "Content-Type: text/html",
        "Set-Cookie: b=hunter2",
        "X-Archive-Orig-Set-Cookie: c=hunter2",
        "X-Token: hunter2",
    ];
    let post = "POST / HTTP/1.1\r\n\r\npassword=hunter2";
    let records = [
        record("request", A, 1, &["WARC-Record-ID: <urn:x:1>"], get),
        record(
            "response",
            "http://me:hunter2@a.test/",
            1,
            &["WARC-Concurrent-To: <urn:x:1>"],
            reply(200, &headers, "form"),
        ),
        record(
            "response",
            A,
            2,
            &["WARC-Record-ID: <urn:x:2>"],
            html("thanks"),
        ),
        record("request", A, 3, &[], post),
        response(A, 3, "thanks again"),
        record("request", A, 2, &["WARC-Concurrent-To: <urn:x:2>"], post),
    ];
    let crawl = Crawl::new();
    import(&crawl, &[&records.concat()]).says(&["2  answers to POST"]);
    assert_eq!(texts(&crawl), [": form"]);
    let stored = crawl.records().into_iter();
    let stored: String = stored
        .map(|(head, block)| head + &String::from_utf8_lossy(&block))
        .collect();
    assert!(
        stored.contains("user-agent: theirs") && !stored.contains("hunter2"),
        "{stored}"
    );
}

#[test]
fn damage_costs_only_its_own_record() {
    let mut files = Vec::new();
    let packings: [Packing; 3] = [<[u8]>::to_vec, gzip, zstd];
    let harms: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes[1] ^= 0x55,
        |bytes| *bytes.iter_mut().nth_back(20).unwrap() ^= 0x55,
        |bytes| bytes.truncate(bytes.len() - 60),
    ];
    let mut add = |pack: Packing, damaged: Vec<u8>| {
        let n = files.len();
        let good = |side| pack(&response(&at(format!("{n}{side}")), 1, &prose(1, 40)));
        files.push([good("a"), damaged, good("b")].concat());
    };
    let victim = response(&at("victim"), 1, &prose(2, 40));
    for pack in packings {
        for harm in harms {
            let mut damaged = pack(&victim);
            harm(&mut damaged);
            add(pack, damaged);
        }
        // The head ends within a line, and runs into that of the next record.
        let field = String::from_utf8_lossy(&victim)
            .find("Content-Length")
            .unwrap();
        add(pack, pack(&victim[..field + 3]));
        for length in ["9", "150", "18446744073709551615", "many"] {
            let field = format!("Content-Length: {length}");
            add(
                pack,
                pack(&record(
                    "response",
                    &at("victim"),
                    1,
                    &[&field],
                    html("short"),
                )),
            );
        }
    }
    let crawl = Crawl::new();
    let files: Vec<_> = files.iter().map(Vec::as_slice).collect();
    import(&crawl, &files).says(&[
        "Imported 48 captures",
        "24  damaged",
        "0.warc: the record at byte",
    ]);
    assert!(!crawl.rows().contains_key(&at("victim")));
}

#[test]
fn a_killed_import_is_completed_without_duplicates() {
    let records =
        (0..1000).flat_map(|n| response(&at(n % 900), 1 + (n / 900) as u8, &prose(n, 50)));
    let records: Vec<_> = records.collect();
    let crawl = Crawl::new();
    crawl.write("first.warc", &records);
    let running = crawl.spawn(Crawl::BINARY, &["import", "first.warc"]);
    let archive = crawl.path("crawl/archive/crawl-00001.warc.gz");
    wait_for("some captures", || {
        archive.metadata().is_ok_and(|file| file.len() > 0)
    });
    drop(running);
    import(&crawl, &[&records]).says(&["in the crawl already"]);
    let requests = crawl
        .records()
        .into_iter()
        .filter(|(head, _)| head.contains("Type: request"));
    assert_eq!((requests.count(), crawl.rows().len()), (1000, 900));
}

#[test]
fn a_refresh_visits_what_was_imported_and_only_a_seed_opens_its_site() {
    let site = Site::new();
    site.put("/", page(&["/new"]))
        .put("/same", reply(304, &[], ""));
    site.put("/old", redirect(301, "/moved"))
        .otherwise(|_| page(NONE));
    let tagged = reply(200, &["Content-Type: text/html", "ETag: \"v1\""], "same");
    let records = [
        record(
            "response",
            &site.url("/robots.txt"),
            1,
            &[],
            reply(200, &[], "User-agent: *\nDisallow: /"),
        ),
        response(&site.url("/"), 1, "home"),
        response(&site.url("/old"), 1, "old"),
        record("response", &site.url("/same"), 1, &[], tagged),
    ];
    let crawl = Crawl::new();
    import(&crawl, &[&records.concat()]).says(&[&format!("--refresh {}", site.url("/"))]);
    crawl.run(&["--refresh"]).says(&["--allow-private"]);
    assert!(site.hits().is_empty());

    crawl.run(&["--allow-private", "--header", "X-Token: secret"]);
    site.assert_crawled(&["/same", "/old", "/moved"]);
    for hit in site.hits() {
        assert_eq!(hit.header("x-token"), "");
        assert_eq!(hit.header("if-none-match") == "\"v1\"", hit.path == "/same");
    }
    assert_eq!(crawl.rows()[&site.url("/same")]["status"], 200);
    let why = crawl.command(&["why", &site.url("/new")]).expect(0).stdout;
    assert!(why.contains("outside the scope"), "{why}");

    crawl.run(&["--header", "X-Token: secret", &site.url("/")]);
    site.assert_crawled(&["/same", "/old", "/moved", "/new"]);
}

#[test]
fn a_crawls_own_package_adds_nothing_to_it_and_copies_it_elsewhere() {
    let site = Site::linking_to(&["/a", "/b"]);
    site.put("/a", redirect(302, "/b"));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    crawl.run(&["--refresh"]);
    crawl.command(&["export", "--out", "own.wacz"]).expect(0);
    let wacz = std::fs::read(crawl.path("own.wacz")).unwrap();
    crawl
        .command(&["import", "own.wacz"])
        .expect(2)
        .says(&["--dir crawl"]);
    import(&crawl, &[&wacz]).says(&["Imported 0 captures"]);
    let copy = Crawl::new();
    import(&copy, &[&wacz]);
    assert_eq!(texts(&copy), texts(&crawl));
}

#[test]
fn a_file_that_is_no_archive_is_named_before_anything_is_made() {
    let crawl = Crawl::new();
    let good = response(A, 1, "text");
    crawl.write("good.warc", &good);
    crawl.write("notes.txt", "Some notes.\n");
    crawl.write("photos.zip", package("a.jpg", b"..."));
    crawl.write("cut.wacz", &package("archive/a.warc", &good)[..100]);
    for (name, cause) in [
        ("missing.warc", "No such file"),
        ("notes.txt", "no WARC record"),
        ("photos.zip", "no WARC file"),
        ("cut.wacz", "cut short"),
        (".", "a folder"),
    ] {
        let outcome = crawl.command(&["import", "good.warc", name]);
        outcome.expect(2).says(&[name, cause]);
    }
    assert!(!crawl.path("crawl").exists());
}
