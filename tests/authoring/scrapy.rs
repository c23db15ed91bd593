//! Runs our side of docs/scrapy.md against a shop of the test's own.

use std::fs;

use crate::CHECKOUT;
use crate::shop::{assert_has_each_tool_once, shop};
use crate::support::Crawl;
use crate::workshop::{Prints, command, finish};

const PAGE: &str = include_str!("../../docs/scrapy.md");

fn blocks(language: &str) -> Vec<&'static str> {
    let blocks = PAGE.split("\n```").skip(1).step_by(2);
    blocks
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// Runs an `sh` block, and returns a file that it wrote.
fn run(script: &str, output: &str) -> String {
    let (site, home) = (shop(Some("opensesame")), Crawl::new());
    home.write("rules.toml", blocks("toml")[0]);
    std::os::unix::fs::symlink(format!("{CHECKOUT}/examples"), home.path("examples")).unwrap();
    let script = script.replace("https://shop.example", &site.url(""));
    let mut shell = command(&home.path(""), "bash", &["-e", "-c", &script]);
    finish(shell.env("PASSWORD", "opensesame").env("NETRC", "")).prints(&[]);
    fs::read_to_string(home.path(output)).unwrap()
}

#[test]
fn the_rules_give_the_offers_behind_the_login() {
    let csv = run(blocks("sh")[0], "offers.csv");
    let cells = |line: &str| line.splitn(3, ',').last().unwrap().to_owned();
    let rows: Vec<_> = csv.lines().map(cells).collect();
    assert_eq!(rows, ["name,price", "Awl,4.5", "Saw,12"]);
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn the_plugin_gives_the_tools_behind_the_login() {
    assert_has_each_tool_once(&run(blocks("sh")[1], "tools.jsonl"));
}

#[test]
fn the_code_is_that_of_the_example() {
    let example = include_str!("../../examples/rust/catalogue/src/lib.rs");
    for piece in blocks("rust")[0].split("\n\n") {
        assert!(example.contains(piece), "the example lacks:\n{piece}");
    }
}
