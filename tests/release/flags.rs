//! docs/flags.md is what `--help` prints.

use std::path::Path;

use crate::CHECKOUT;
use crate::support::Crawl;

/// Each command with its help, parents first.
pub fn helps(command: &str) -> Vec<(String, String)> {
    let args: Vec<_> = command.split(' ').skip(1).chain(["-h"]).collect();
    let mut crawl = Crawl::new();
    crawl.env.push(("COLUMNS", "120".into()));
    let help = crawl.command(&args).expect(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|it| !["", "help"].contains(it));
    let below: Vec<_> = names
        .flat_map(|name| helps(&format!("{command} {name}")))
        .collect();
    [vec![(command.into(), help)], below].concat()
}

#[test]
fn the_flag_reference_is_the_help() {
    let mut page = "# Commands and flags\n\nThis page is made from `--help`.\n".to_owned();
    for (command, help) in helps("crawlhost") {
        // These are the same for each action, and stand under `ctl` itself.
        let is_repeated = |line: &&str| {
            let flags = [
                "--dir",
                "--store",
                "--cluster",
                "--ca-file",
                "--json",
                "-h,",
            ];
            command.contains("ctl ") && flags.iter().any(|flag| line.trim_start().starts_with(flag))
        };
        let lines: Vec<_> = help
            .lines()
            .filter(|line| !is_repeated(line))
            .map(str::trim_end)
            .collect();
        page += &format!(
            "\n## {command}\n\n```text\n{}\n```\n",
            lines.join("\n").trim_end_matches("Options:").trim_end()
        );
    }
    let path = Path::new(CHECKOUT).join("docs/flags.md");
    if std::env::var_os("REWRITE").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "docs/flags.md is out of date; run: REWRITE=1 cargo test --workspace --test release flag_reference"
    );
}
