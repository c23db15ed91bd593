//! A signed-in crawl stays signed in, and stores nothing that would let another sign in.

use std::io::Read;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use crate::NONE;
use crate::support::{Crawl, Site, html, page, paths, prose, reply};

/// All that is stored below a folder, with archives, journals and packages unpacked.
pub fn stored_text(crawl: &Crawl, folder: &str) -> String {
    let mut all = Vec::new();
    for (name, bytes) in crawl.files(folder) {
        if name.ends_with(".gz") {
            flate2::read::MultiGzDecoder::new(bytes.as_slice())
                .read_to_end(&mut all)
                .unwrap();
        } else if name.ends_with(".zst") {
            all.extend(zstd::decode_all(bytes.as_slice()).unwrap());
        } else if !name.ends_with(".wasm") {
            all.extend(bytes);
        }
    }
    String::from_utf8_lossy(&all).into_owned()
}

pub fn package_text(crawl: &Crawl) -> String {
    crawl.command(&["export", "--out", "site.wacz"]).expect(0);
    let mut package =
        zip::ZipArchive::new(std::fs::File::open(crawl.path("site.wacz")).unwrap()).unwrap();
    package.extract(crawl.path("package")).unwrap();
    stored_text(crawl, "package")
}

#[test]
fn a_renewed_session_is_sent_and_never_stored() {
    let site = Site::new();
    let turn = AtomicU32::new(0);
    site.otherwise(move |hit| {
        let current = turn.load(SeqCst);
        if !hit
            .header("cookie")
            .split("; ")
            .eq(["theme=dark", &format!("sid=opensesame{current}")])
        {
            return reply(403, &[], "Sign in");
        }
        turn.store(current + 1, SeqCst);
        let renewal = format!("Set-Cookie: sid=opensesame{}; Path=/", current + 1);
        let links: String = paths("p", 4)
            .iter()
            .map(|path| format!("<a href={path}>on</a>"))
            .collect();
        reply(
            200,
            &["Content-Type: text/html", &renewal],
            prose(current.into(), 30) + &links,
        )
    });
    let crawl = Crawl::new();
    let outcome = crawl.run(&[
        "-v",
        "--header",
        "Cookie: theme=dark; sid=opensesame0",
        &site.url("/"),
    ]);
    let rows = crawl.rows();
    assert!(
        rows.len() == 5 && rows.values().all(|row| row["status"] == 200),
        "{rows:#?}"
    );
    let stored = stored_text(&crawl, "crawl");
    assert!(stored.contains("x-crawlhost-set-cookie: sid\r\n"));
    for text in [stored, package_text(&crawl), outcome.stderr] {
        assert!(!text.contains("opensesame"));
    }
}

#[test]
fn a_package_has_no_cookie_that_an_earlier_release_archived() {
    let site = Site::new();
    site.put(
        "/",
        reply(
            200,
            &[
                "Content-Type: text/html",
                "X-First: cookie",
                "X-Second: cookie",
            ],
            "<p>Hello",
        ),
    );
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    // Each line is replaced by one of the same length, so that the record stays valid.
    let mut archive = Vec::new();
    for (head, block) in crawl.records() {
        let block = String::from_utf8(block)
            .unwrap()
            .replace("x-first: cookie\r\nx-second: cookie", SET_COOKIE);
        let record = format!(
            "{head}{}\r\n\r\n",
            block.replace("accept: */*", "cookie: k=Z")
        );
        flate2::read::GzEncoder::new(record.as_bytes(), Default::default())
            .read_to_end(&mut archive)
            .unwrap();
    }
    std::fs::write(&crawl.archives()[0], archive).unwrap();
    crawl.command(&["repair"]).expect(0);
    let stored = stored_text(&crawl, "crawl");
    assert!(stored.contains("opensesame") && stored.contains("k=Z"));
    let package = package_text(&crawl);
    assert!(
        package.contains("<p>Hello") && !package.contains("opensesame") && !package.contains("k=Z")
    );
}

const SET_COOKIE: &str = "set-cookie: session_id=opensesame";

#[test]
fn a_signed_in_crawl_does_not_follow_the_link_that_signs_it_out() {
    let exits = ["/account/logout", "/index.php?action=sign_out", "/bye"];
    let home = format!(
        "<a href={}>x</a> <a href={}>x</a> <a href={}>Log out</a> <a href=/docs/logging>Logging</a>",
        exits[0], exits[1], exits[2]
    );
    for is_signed_in in [true, false] {
        let site = Site::linking_to(NONE);
        site.put("/", html(&home));
        let header = if is_signed_in {
            "Authorization: Bearer x"
        } else {
            "Accept-Language: de"
        };
        Crawl::new().run(&["--header", header, &site.url("/")]);
        let followed = if is_signed_in { NONE } else { &exits };
        site.assert_crawled(&[followed, &["/docs/logging"]].concat());
    }
}

#[test]
fn a_token_that_the_site_repeats_is_not_stored() {
    let site = Site::new();
    site.on("/", |hit| {
        reply(
            200,
            &[&format!("X-Api-Key: {}", hit.header("x-api-key"))],
            "Hello",
        )
    });
    site.otherwise(|_| page(NONE));
    let crawl = Crawl::new();
    crawl.run(&["--header", "X-Api-Key: opensesame", &site.url("/")]);
    assert!(!stored_text(&crawl, "crawl").contains("opensesame"));
}
