//! Runs an author's commands, with an author's tools on the PATH.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{Crawl, Outcome};

/// Unlike the harness, it sets no deadline, since a build may wait for all the others.
pub fn command(folder: &Path, program: &str, args: &[&str]) -> Command {
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let ours = Path::new(Crawl::BINARY).parent().map(PathBuf::from);
    let toolchain = env::var_os("WASM_TOOLCHAIN").map(PathBuf::from);
    let inherited = env::var_os("PATH").unwrap();
    let path = ours
        .into_iter()
        .chain(toolchain)
        .chain(env::split_paths(&inherited));
    let mut command = Command::new(program);
    command
        .args(args)
        .current_dir(folder)
        .stdin(Stdio::null())
        .env("PATH", env::join_paths(path).unwrap());
    command
        .env("XDG_CACHE_HOME", shared.join("cache"))
        .env("PYTHONDONTWRITEBYTECODE", "1");
    // Most of a build is the SDK's macros. With one folder and the scaffold's profile, they are built once.
    // Projects must therefore differ in name.
    command.env("CARGO_TARGET_DIR", shared.join("authoring"));
    command
        .env("CARGO_PROFILE_RELEASE_LTO", "true")
        .env("CARGO_PROFILE_RELEASE_STRIP", "true");
    command
}

pub fn finish(command: &mut Command) -> Outcome {
    let ended = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let [stdout, stderr] =
        [ended.stdout, ended.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let command = words
        .map(|word| word.to_string_lossy())
        .collect::<Vec<_>>()
        .join(" ");
    Outcome {
        command,
        status: ended.status.code(),
        stdout,
        stderr,
    }
}

/// Runs a line that has no spaces but those between its words.
pub fn run(folder: &Path, line: &str) -> Outcome {
    let words: Vec<_> = line.split(' ').collect();
    finish(&mut command(folder, words[0], &words[1..]))
}

/// Runs `plugin new` and returns the project's folder.
#[track_caller]
pub fn scaffold(home: &Crawl, name: &str, roles: &str, language: &str) -> PathBuf {
    home.command(&["plugin", "new", name, "--role", roles, "--lang", language])
        .expect(0);
    home.path(name)
}

pub trait Prints {
    /// It succeeded, and its stdout has each of these.
    fn prints(self, phrases: &[&str]) -> Self;
}

impl Prints for Outcome {
    #[track_caller]
    fn prints(self, phrases: &[&str]) -> Self {
        let Outcome {
            command,
            status,
            stdout,
            stderr,
        } = &self;
        assert_eq!(*status, Some(0), "{command} failed:\n{stdout}{stderr}");
        for phrase in phrases {
            assert!(
                stdout.contains(phrase),
                "{command} did not print '{phrase}':\n{stdout}{stderr}"
            );
        }
        self
    }
}
