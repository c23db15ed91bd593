//! Runs the README's `sh` blocks in order, against a site on loopback. `.ci/run` has the `cargo` commands.
//!
//! A block that is followed by "While that runs" or "Kill it" is left running, or killed.

use crate::support::{Crawl, Site, html, paths, prose, wait_for};
use crate::workshop::{Prints, command, finish};

const README: &str = include_str!("../../README.md");

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn the_readmes_commands_work_as_written() {
    let home = Crawl::new();
    let site = Site::linking_to(&paths("docs", 3));
    site.put(
        "/docs/",
        html(format!(
            "<h1>Guide</h1><p>{}</p><a href=0>Next</a>",
            prose(1, 50)
        )),
    );
    let parts: Vec<_> = README.split("\n```").collect();
    let mut background = Vec::new();
    for pair in parts[1..].chunks_exact(2) {
        let after = pair[1].trim_start();
        let Some(block) = pair[0].strip_prefix("sh\n") else {
            continue;
        };
        let lines = block.lines().filter(|line| !line.starts_with("cargo "));
        let script = lines
            .map(|line| line.replace("https://example.com", &site.url("")) + "\n")
            .collect::<String>();
        let before = site.asked().len();
        let stays = after.starts_with("While that runs");
        if stays || after.starts_with("Kill it") {
            let mut child = command(&home.path(""), "bash", &["-ec", &format!("exec {script}")])
                .spawn()
                .unwrap();
            let folder = script
                .split("--dir ")
                .nth(1)
                .unwrap()
                .split(' ')
                .next()
                .unwrap();
            wait_for("a crawl to start", || {
                home.path(folder).join("control/socket").exists()
            });
            if !stays {
                wait_for("a page", || site.asked().len() > before);
                child.kill().unwrap();
                child.wait().unwrap();
            }
            background.extend(stays.then_some(child));
        } else {
            finish(&mut command(&home.path(""), "bash", &["-ec", &script])).prints(&[]);
        }
    }
    for child in background.iter_mut() {
        assert!(child.wait().unwrap().success());
    }
    let shell = |script| finish(&mut command(&home.path(""), "bash", &["-ec", script]));
    shell("grep -r '^# Guide' pages").prints(&[".md"]);
    shell("crawlhost export --dir harbour").prints(&[r#""handler":{"name":"tables""#]);
    shell("crawlhost status --dir harbour").prints(&["keywords"]);
    shell("crawlhost export --dir site | wc -l; test -s site.wacz").prints(&["4"]);
}
