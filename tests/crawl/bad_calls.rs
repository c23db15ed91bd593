//! A wrong call is named, with the next step, before any request is sent.

use crate::support::{Crawl, Site};

#[test]
fn each_mistake_is_explained_and_leaves_nothing_behind() {
    let crawl = Crawl::new();
    let site = Site::linking_to(crate::NONE);
    crawl.write("core.wasm", b"\0asm\x01\0\0\0");
    crawl.write("empty.txt", "# nothing\n");
    crawl.write("book.xlsx", b"PK\x03\x04");
    crawl.write("typo.toml", "delay = 1\nmax-page = 5\n");
    crawl.write("photos/a.jpg", "");
    let cases: &[(&[&str], &[&str])] = &[
        (&["exprot"], &["'exprot'", "did you mean 'export'"]),
        (
            &["ftp://a.test/"],
            &["ftp://a.test/", "only http and https"],
        ),
        (&["empty.txt"], &["is a file", "--seeds empty.txt"]),
        (&["--dealy", "1"], &["--dealy", "--delay"]),
        (&["--delay", "-1"], &["'-1' is not a length of time"]),
        (&["--max-size", "big"], &["'big'", "10MB"]),
        (&["--per-host", "0"], &["--per-host", "at least 1"]),
        (
            &["--seeds", "missing.txt"],
            &["missing.txt", "No such file"],
        ),
        (&["--seeds", "empty.txt"], &["empty.txt holds no URL"]),
        (&["--seeds", "book.xlsx"], &["book.xlsx", "save it as CSV"]),
        (
            &["--config", "typo.toml"],
            &["typo.toml:2", "did you mean 'max-pages'"],
        ),
        (&["--dir", "photos"], &["photos holds files but no crawl"]),
        (&["--dir", "empty.txt"], &["empty.txt is a file"]),
        (
            &["--plugins", "core.wasm"],
            &["core.wasm", "not a component", "plugin build"],
        ),
        (
            &["--plugins", "missing.wasm"],
            &["missing.wasm", "No such file"],
        ),
        (&["--types", "pfd"], &["--types pfd", "pdf"]),
        (
            &["--set", "filter.inclde=a"],
            &["inclde", "did you mean 'include'"],
        ),
        (&["--include", "("], &["filter", "include"]),
        (&["--header", "opensesame"], &["--header", "Name: value"]),
        (
            &["--ca-file", "empty.txt"],
            &["empty.txt", "no certificate"],
        ),
        (&["--proxy", "ftp://a.test"], &["--proxy", "http://"]),
        (
            &["--dns", "resolver"],
            &["--dns resolver", "not an address"],
        ),
    ];
    for (args, phrases) in cases {
        let outcome = crawl
            .command(&[&[site.url("/").as_str()], *args].concat())
            .expect(2)
            .says(phrases);
        assert!(!outcome.stderr.contains("opensesame"));
    }
    crawl.command(&[]).expect(2).says(&["no crawl", "--demo"]);
    crawl
        .command(&["export"])
        .expect(2)
        .says(&["no crawl", "--dir"]);
    assert!(site.hits().is_empty() && !crawl.path("crawl").exists());
}

#[test]
fn a_bad_seed_line_is_named_and_the_rest_are_crawled() {
    let crawl = Crawl::new();
    let site = Site::linking_to(crate::NONE);
    crawl.write(
        "seeds.txt",
        format!(
            "{}\r\n\r\nhttp://[oops\x1b[2J\r\n{}/b",
            site.url("/"),
            site.address
        ),
    );
    let outcome = crawl.run(&["--seeds", "seeds.txt"]).says(&["seeds.txt:3"]);
    assert!(!outcome.stderr.contains('\x1b'));
    site.assert_crawled(&["/b"]);
}

#[test]
fn a_folder_from_a_newer_version_is_refused() {
    let crawl = Crawl::new();
    crawl.write("crawl/format", "crawlhost crawl, format 99\n");
    for args in [&["export"][..], &["repair"], &[]] {
        crawl
            .command(args)
            .expect(2)
            .says(&["format 99", "upgrade"]);
    }
}

#[test]
fn a_folder_from_before_the_first_release_is_refused() {
    let crawl = Crawl::new();
    crawl.write("crawl/format", "crawlhost crawl, format 1\n");
    crawl
        .command(&[])
        .expect(2)
        .says(&["format 1", "a new --dir"]);
}

#[test]
fn a_folder_in_use_is_left_alone() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    let _first = crawl.start(&["--delay", "600", &site.url("/")]);
    crate::support::wait_for("the first request", || !site.hits().is_empty());
    for args in [&["repair"][..], &[]] {
        crawl.command(args).expect(2).says(&["in use"]);
    }
    assert!(crawl.rows().is_empty());
}
