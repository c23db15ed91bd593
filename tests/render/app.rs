//! A single-page app as people build them: Vite, React and React Router, with a route that loads lazily.

use std::path::Path;

use serde_json::json;

use crate::support::{Crawl, Site, prose, reply};

#[test]
#[ignore = "needs chromium and npm"]
fn a_react_app_is_crawled_whole() {
    let crawl = Crawl::new();
    let site = Site::new();
    for file in Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/render/shop")
        .read_dir()
        .unwrap()
        .flatten()
    {
        crawl.write(
            file.file_name().to_str().unwrap(),
            std::fs::read(file.path()).unwrap(),
        );
    }
    crawl
        .spawn(
            "npm",
            &["install", "--no-package-lock", "--no-audit", "--no-fund"],
        )
        .finish()
        .expect(0);
    crawl.spawn("npm", &["run", "build"]).finish().expect(0);
    let built = crawl.path("dist");
    site.otherwise(move |hit| {
        let data = |value: serde_json::Value| {
            reply(200, &["Content-Type: application/json"], value.to_string())
        };
        let file = |name: &str, mime| reply(200, &[mime], std::fs::read(built.join(name)).unwrap());
        match hit.path.split('/').collect::<Vec<_>>()[1..] {
            ["api", "shelves", shelf] => data(json!([0, 1, 2, 3].map(|n| format!("{shelf}{n}")))),
            ["api", "items", item] => data(json!({"story": prose(item.parse().unwrap(), 60)})),
            ["assets", _] => file(&hit.path[1..], "Content-Type: text/javascript"),
            _ => file("index.html", "Content-Type: text/html"),
        }
    });
    crawl.run(&["--render", "auto", &site.url("/")]);

    let rows = crawl.rows();
    let mut asked = site.asked();
    assert_eq!(rows.len(), 1 + 3 + 12);
    for item in (1..=3).flat_map(|shelf| 10 * shelf..10 * shelf + 4) {
        let row = &rows[&site.url(&format!("/items/{item}"))];
        assert!(
            row["title"] == format!("Item {item}")
                && row["text"].as_str().unwrap().contains(&prose(item, 60)),
            "{row}"
        );
    }
    asked.sort();
    assert!(asked.windows(2).all(|pair| pair[0] != pair[1]), "{asked:?}");
}
