//! Apps that route by the fragment, as in `/#/about`.

use crate::script;
use crate::support::{Crawl, Site, html, prose, redirect};

#[test]
#[ignore = "needs chromium"]
fn a_hash_route_is_a_page_in_the_frontier_the_archive_and_the_exports() {
    let crawl = Crawl::new();
    let site = Site::new();
    let texts = [1, 2, 3, 4].map(|seed| prose(seed, 60));
    let app = format!(
        r##"const texts = {texts:?}, routes = ["", "#/care", "#!/parts?kind=1", "#/unlinked"];
        document.title = "Manual";
        root.innerHTML = `<nav><a href="#/">Home</a> <a href="#!/parts?kind=1">Parts</a> <a href="#top">Top</a>
            <a href="#/admin">Admin</a> <a rel=nofollow href="#/private">Private</a> <a href="#/care?id=top">Top</a></nav>
          <main id=top><p>${{texts[routes.indexOf(location.hash)]}} See <a href="#/care">the care of it</a> too.</p></main>`;"##
    );
    site.put(
        "/app/",
        html("<div id=root></div><script src=/app.js></script>"),
    )
    .put("/app", redirect(301, "/app/"))
    .put("/app.js", script(&app));
    let seed = site.url("/app#/unlinked");
    crawl.run(&[
        "--render",
        "auto",
        "--tabs",
        "1",
        "--exclude",
        "#/admin",
        &seed,
    ]);

    let pages = ["", "#/care", "#!/parts?kind=1", "#/unlinked"]
        .map(|route| site.url(&format!("/app/{route}")));
    let rows = crawl.rows();
    assert_eq!(rows.len(), 1 + pages.len(), "{:?}", rows.keys());
    for (url, text) in pages.iter().zip(&texts) {
        let row = &rows[url];
        assert!(row["text"].as_str().unwrap().contains(text), "{row}");
        assert!(
            row["view_of"].is_null() && row["duplicate_of"].is_null(),
            "{row}"
        );
    }
    for hit in site.hits() {
        assert!(
            !hit.path.contains('#') && !hit.header("referer").contains('#'),
            "{hit:?}"
        );
    }
    let dom = crawl
        .command(&["get", "--rendered", &seed])
        .expect(0)
        .stdout;
    assert!(dom.contains(&texts[3]));

    // Replay tools look a route up by its address, and open it by the list of pages.
    let index = crawl
        .command(&["export", "--format", "cdxj"])
        .expect(0)
        .stdout;
    assert!(!index.contains('#'), "{index}");
    crawl.command(&["export", "--out", "site.wacz"]).expect(0);
    let package = std::fs::read(crawl.path("site.wacz")).unwrap();
    assert!(String::from_utf8_lossy(&package).contains(&format!(r#""url":"{}""#, pages[1])));

    crawl.command(&["export", "--out", "pages/"]).expect(0);
    let files = crawl.files("pages");
    let care = files
        .keys()
        .find(|name| name.contains("/app/care."))
        .unwrap();
    let link = format!("[the care of it]({})", care.rsplit('/').next().unwrap());
    assert_eq!(files.len(), 4);
    assert!(
        files
            .values()
            .all(|file| String::from_utf8_lossy(file).contains(&link))
    );

    std::fs::remove_dir_all(crawl.path("crawl/state")).unwrap();
    crawl.command(&["repair"]).expect(0);
    let asked = site.hits().len();
    crawl.run(&[]);
    assert!(crawl.rows() == rows && site.hits().len() == asked);
}
