//! Follows docs/writing-plugins.md to the letter, in one shell.
//!
//! An `sh` block is run. A `text` block lists lines that the one before it prints, in order. Any other
//! block is a file, whose name ends the paragraph above it.

use crate::support::Crawl;
use crate::workshop::{Prints, command, finish};

const TUTORIAL: &str = include_str!("../../docs/writing-plugins.md");
const NEXT: &str = "=== next block ===";

/// The script, and the expected output of each of its `sh` blocks.
fn steps() -> (String, Vec<&'static str>) {
    let mut script = String::from("exec 2>&1\n");
    let mut outputs = Vec::new();
    for pair in TUTORIAL.split("\n```").collect::<Vec<_>>().chunks_exact(2) {
        let prose = pair[0].trim_end();
        let (language, body) = pair[1].split_once('\n').unwrap();
        match language {
            "sh" => {
                script += &format!("echo '{NEXT}'\n{body}\n");
                outputs.push("");
            }
            "text" => *outputs.last_mut().unwrap() = body,
            _ => {
                let name = prose
                    .strip_suffix("`:")
                    .and_then(|rest| rest.rsplit('`').next());
                let name =
                    name.unwrap_or_else(|| panic!("no file is named for the block after:{prose}"));
                script += &format!("cat >{name} <<'END_OF_FILE'\n{body}\nEND_OF_FILE\n");
            }
        }
    }
    (script, outputs)
}

/// `…` stands for any text.
fn matches(pattern: &str, line: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('…') else {
        return pattern == line;
    };
    let Some(rest) = line.strip_prefix(start) else {
        return false;
    };
    (0..=rest.len())
        .filter_map(|skipped| rest.get(skipped..))
        .any(|rest| matches(pattern, rest))
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target, componentize-py and Node.js"]
fn the_tutorial_works_as_written() {
    let home = Crawl::new();
    let (script, outputs) = steps();
    home.write("tutorial.sh", script);
    let printed = finish(&mut command(
        &home.path(""),
        "bash",
        &["-e", "-o", "pipefail", "tutorial.sh"],
    ))
    .prints(&[]);
    let blocks: Vec<_> = printed.stdout.split(NEXT).skip(1).collect();
    assert_eq!(blocks.len(), TUTORIAL.matches("```sh").count());
    for (expected, block) in outputs.into_iter().zip(blocks) {
        let mut lines = block.lines();
        for pattern in expected.lines() {
            assert!(
                lines.any(|line| matches(pattern, line)),
                "no line like '{pattern}' in:{block}"
            );
        }
    }
}
