//! Pictures of pages, and the flags that say when to take a page.

use crate::support::{Crawl, Site, html, reply};

/// Returns the width and the height that a PNG states.
fn size_of(png: &[u8]) -> [u32; 2] {
    assert!(png.starts_with(b"\x89PNG"));
    [16, 20].map(|at| u32::from_be_bytes(png[at..at + 4].try_into().unwrap()))
}

/// Returns the block of the archive's last record for a URI.
fn resource(crawl: &Crawl, uri: &str) -> Vec<u8> {
    let field = format!("WARC-Target-URI: {uri}\r\n");
    let mut records = crawl.records().into_iter();
    records.rfind(|(head, _)| head.contains(&field)).unwrap().1
}

#[test]
#[ignore = "needs chromium"]
fn a_screenshot_is_of_the_whole_page_with_its_images_up_to_a_height() {
    let crawl = Crawl::new();
    let site = Site::new();
    let of_height = |height: u32| {
        html(format!(
            "<!doctype html><body style='margin:0;height:{height}px'><img src=/a.svg><a href=/long>Long</a>"
        ))
    };
    let image = "<svg xmlns='http://www.w3.org/2000/svg'/>";
    site.put("/", of_height(3000))
        .put("/long", of_height(100_000))
        .put(
            "/a.svg",
            reply(200, &["Content-Type: image/svg+xml"], image),
        );
    let (home, long) = (site.url("/"), site.url("/long"));
    crawl.run(&["--viewport", "400x300", "--screenshots", &home]);

    assert!(site.asked().contains(&"/a.svg".into()));
    let full_size = |url| size_of(&resource(&crawl, &format!("urn:fullPage:{url}")));
    assert_eq!([&home, &long].map(full_size), [[400, 3000], [400, 16_384]]);
    assert!(resource(&crawl, &format!("urn:thumbnail:{home}")).starts_with(b"\xff\xd8"));
    let rows = crawl.rows();
    assert_eq!(rows.len(), 2);
    assert_eq!(
        rows[&long]["fields"]["render_warnings"][0],
        "the screenshot has only the top 16384 of 100000 pixels"
    );

    let name = rows[&home]["fields"]["screenshot"].as_str().unwrap();
    crawl
        .command(&["export", "--format", "screenshots", "--out", "shots"])
        .expect(0)
        .says(&["2 screenshots"]);
    assert_eq!(
        size_of(&std::fs::read(crawl.path("shots").join(name)).unwrap()),
        [400, 3000]
    );
    let to_file = [
        "-c",
        r#""$0" get --screenshot "$1" > got.png"#,
        env!("CARGO_BIN_EXE_crawlhost"),
        &long,
    ];
    crawl.spawn("sh", &to_file).finish().expect(0);
    assert_eq!(
        size_of(&std::fs::read(crawl.path("got.png")).unwrap()),
        [400, 16_384]
    );
    let index = crawl
        .command(&["export", "--format", "cdxj"])
        .expect(0)
        .stdout;
    assert!(
        index.contains(&format!("\nurn:thumbnail:{home} ")),
        "{index}"
    );

    crawl.run(&["--screenshots", "viewport", "--refresh"]);
    let viewport = resource(&crawl, &format!("urn:view:{home}"));
    assert_eq!(size_of(&viewport), [400, 300]);
}

#[test]
#[ignore = "needs chromium"]
fn a_page_is_kept_until_the_selector_matches_and_its_row_says_if_it_never_did() {
    let crawl = Crawl::new();
    let site = Site::new();
    let late = "setTimeout(() => document.body.innerHTML += '<p id=late>Late news</p>', 2000)";
    site.put(
        "/",
        html(format!("<a href=/never>.</a><script>{late}</script>")),
    )
    .put("/never", html("<a href=/>Home</a>"));
    crawl
        .command(&["--wait-for", "p >> a", &site.url("/")])
        .expect(2)
        .says(&["'p >> a' is not a CSS selector"]);
    assert!(site.hits().is_empty());

    let seeds = [site.url("/"), site.url("/never")];
    crawl.run(&[
        "--wait-for",
        "#late",
        "--render-timeout",
        "5",
        &seeds[0],
        &seeds[1],
    ]);
    let rows = crawl.rows();
    assert!(rows[&seeds[0]]["text"].to_string().contains("Late news"));
    assert_eq!(
        rows[&seeds[1]]["fields"]["render_warnings"][0],
        "--wait-for #late matched nothing within --render-timeout"
    );

    let crawl = Crawl::new();
    crawl.run(&["--render-wait", "2", "--max-pages", "1", &seeds[0]]);
    assert!(
        crawl.rows()[&seeds[0]]["text"]
            .to_string()
            .contains("Late news")
    );
}
