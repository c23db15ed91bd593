//! What `plugin new --scraper` writes gives the same records in each language.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Crawl, Site, html};
use crate::workshop::{Prints, run};

/// Runs `plugin new --scraper` and returns the project's folder.
#[track_caller]
pub fn scraper(home: &Crawl, name: &str, language: &str) -> PathBuf {
    home.command(&["plugin", "new", name, "--scraper", "--lang", language])
        .expect(0)
        .says(&["shop.html", "export --records"]);
    home.path(name)
}

/// Crawls a shop of two pages with the built plugin, and checks the records of an export.
pub fn scrape_a_shop(project: &Path, name: &str) {
    let saved = fs::read_to_string(project.join("shop.html")).unwrap();
    let site = Site::linking_to(&["/shop", "/museum"]);
    site.put("/shop", html(&saved));
    site.put(
        "/shop?page=2",
        html(
            "<li class=tool><h2>Rasp\n <b>r&acirc;pe</b> 鑢</h2><i class=price>$1,299.50</i></li>",
        ),
    );
    site.put("/museum", html("<li class=tool><h2>Not picked</h2></li>"));

    // These runs share the build's cache, and so its compiled code.
    let seed = site.url("/");
    let crawl = format!("crawlhost --delay 0 --plugins {name}.wasm {seed}");
    run(project, &crawl).expect(0);
    let export = run(project, "crawlhost export --records tool").expect(0);
    assert!(!export.stderr.contains("warning"), "{}", export.stderr);
    let lines = export.stdout.lines();
    let mut records: Vec<Value> = lines.map(|line| line.parse().unwrap()).collect();
    records.sort_by_key(|record| record["name"].to_string());
    let tool = |path, name, price: Option<f64>, tags: &[&str]| json!({"_type": "tool", "_url": site.url(path), "name": name, "price": price, "tags": tags});
    assert_eq!(
        records,
        [
            tool("/shop", "Awl", Some(4.5), &["steel", "small"]),
            tool("/shop", "Fid & pouch", None, &[]),
            tool("/shop?page=2", "Rasp râpe 鑢", Some(1299.5), &[]),
        ]
    );
}

#[test]
fn a_scraper_takes_no_role() {
    let home = Crawl::new();
    home.command(&["plugin", "new", "shop", "--scraper", "--role", "filter"])
        .expect(2)
        .says(&["--scraper", "--role"]);
    assert!(!home.path("shop").exists());
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn in_rust() {
    let home = Crawl::new();
    let project = scraper(&home, "rust-shop", "rust");
    run(&project, "cargo fmt --check").prints(&[]);
    let tested = run(&project, "cargo test").prints(&["ok. 2 passed"]);
    let built = run(&project, "crawlhost plugin build").expect(0);
    for said in [tested.stderr, built.stderr] {
        assert!(!said.contains("warning"), "{said}");
    }
    scrape_a_shop(&project, "rust-shop");
}

#[test]
#[ignore = "needs componentize-py, ruff, mypy and a package index"]
fn in_python() {
    let home = Crawl::new();
    let project = scraper(&home, "python-shop", "python");
    run(&project, "python3 -m venv .venv").expect(0);
    let python = project.join(".venv/bin/python");
    let python = python.display();
    run(
        &project,
        &format!("{python} -m pip install -r requirements.txt"),
    )
    .expect(0);
    run(&project, &format!("{python} -m unittest"))
        .expect(0)
        .says(&["Ran 2 tests"]);
    run(&project, "crawlhost plugin build").expect(0);
    run(&project, "ruff check").prints(&["All checks passed"]);
    run(&project, "ruff format --diff").prints(&[]);
    run(&project, &format!("mypy --python-executable {python}")).prints(&["no issues found"]);
    scrape_a_shop(&project, "python-shop");
}
