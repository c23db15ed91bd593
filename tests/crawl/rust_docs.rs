//! A real site, checked with other people's tools.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::support::{Crawl, Site, html, reply};

/// The path as the site's own pages link to it, if it is a page that exists.
fn existing_page(root: &std::path::Path, target: &str) -> Option<(String, PathBuf)> {
    let path = target.split('?').next()?;
    let file = root.join(
        percent_encoding::percent_decode_str(&path[1..])
            .decode_utf8()
            .ok()?
            .as_ref(),
    );
    (path.ends_with(".html") && file.is_file()).then(|| (path.into(), file))
}

#[test]
#[ignore = "needs wget, warcio and the toolchain's rust-docs component"]
fn the_std_docs_are_crawled_whole_into_an_archive_that_warcio_accepts() {
    let crawl = Crawl::new();
    let sysroot = crawl
        .spawn("rustc", &["--print", "sysroot"])
        .finish()
        .expect(0)
        .stdout;
    let root = std::env::var_os("RUST_DOCS").map_or(
        PathBuf::from(sysroot.trim()).join("share/doc/rust/html"),
        Into::into,
    );
    let [ours, theirs] = [(); 2].map(|()| Site::new());
    for (site, root) in [(&ours, root.clone()), (&theirs, root.clone())] {
        site.otherwise(move |hit| match existing_page(&root, &hit.path) {
            Some((_, file)) => html(std::fs::read(file).unwrap()),
            None => reply(404, &[], ""),
        });
    }
    let wget = [
        "-q",
        "-r",
        "-l",
        "inf",
        "-np",
        "--no-proxy",
        "--follow-tags=a,area,iframe,meta",
        "--delete-after",
    ];
    crawl
        .spawn(
            "wget",
            &[&wget[..], &[&theirs.url("/std/index.html")]].concat(),
        )
        .finish();
    crawl.run(&[
        "--scope",
        "prefix",
        "--per-host",
        "4",
        &ours.url("/std/index.html"),
    ]);

    // wget also asks for what looks like a link inside a script. None of that exists.
    let pages = |site: &Site| {
        site.asked()
            .iter()
            .filter_map(|target| Some(existing_page(&root, target)?.0))
            .collect()
    };
    let found: BTreeSet<_> = pages(&ours);
    let expected: BTreeSet<_> = pages(&theirs);
    assert!(
        expected.len() > 1000,
        "no Rust docs under {}; set RUST_DOCS",
        root.display()
    );
    assert_eq!(expected.difference(&found).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(crawl.rows().len(), ours.asked().len());

    let report = crawl
        .spawn(
            "warcio",
            &["check", "-v", crawl.archives()[0].to_str().unwrap()],
        )
        .finish()
        .expect(0);
    assert!(
        report.stdout.matches("digest pass").count() >= found.len()
            && !report.stdout.contains("fail")
    );
}
