//! The binary, in a scratch folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// A working folder. Its crawl is in `crawl`, the default.
pub struct Crawl {
    home: TempDir,
    /// For every program that is started.
    pub env: Vec<(&'static str, String)>,
}

pub struct Running {
    child: Child,
    command: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Outcome {
    pub command: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Crawl {
    pub const BINARY: &str = env!("CARGO_BIN_EXE_crawlhost");

    pub fn new() -> Self {
        Self {
            home: tempfile::tempdir().unwrap(),
            env: Vec::new(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    /// Starts any program in the folder.
    pub fn spawn(&self, program: &str, args: &[&str]) -> Running {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let mut command = Command::new(program);
        for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        // Nobody's own AWS profile may reach a test.
        command
            .env_remove("AWS_PROFILE")
            .env("AWS_CONFIG_FILE", self.path("aws/config"))
            .env("AWS_SHARED_CREDENTIALS_FILE", self.path("aws/credentials"));
        command.env("NETRC", "");
        command
            .args(args)
            .current_dir(self.home.path())
            .stdin(Stdio::null())
            .envs(self.env.clone());
        command
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap());
        command.env(
            "XDG_CACHE_HOME",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
        );
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        Running {
            child,
            command: format!("{program} {}", args.join(" ")),
            stdout,
            stderr,
        }
    }

    /// Runs crawlhost with exactly these arguments.
    pub fn command(&self, args: &[&str]) -> Outcome {
        self.spawn(Self::BINARY, args).finish()
    }

    /// Starts a crawl with no delay, unless the arguments give one.
    pub fn start(&self, args: &[&str]) -> Running {
        self.spawn(Self::BINARY, &[&["--delay", "0"], args].concat())
    }

    /// Crawls to the end, which must be a success.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.start(args).finish().expect(0)
    }

    /// The export by URL. No URL may come twice.
    #[track_caller]
    pub fn rows(&self) -> BTreeMap<String, Value> {
        let mut rows = BTreeMap::new();
        for line in self.command(&["export"]).expect(0).stdout.lines() {
            let row: Value = serde_json::from_str(line).unwrap();
            assert!(
                rows.insert(row["url"].as_str().unwrap().to_owned(), row)
                    .is_none(),
                "exported twice: {line}"
            );
        }
        rows
    }

    /// Every file below a folder, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        let mut folders = vec![self.path(folder)];
        while let Some(next) = folders.pop() {
            for path in next.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else if path.is_file() {
                    let name = path
                        .strip_prefix(self.path(folder))
                        .unwrap()
                        .to_str()
                        .unwrap()
                        .to_owned();
                    files.insert(name, fs::read(&path).unwrap());
                }
            }
        }
        files
    }

    /// Replaces the folder `to`.
    pub fn copy_folder(&self, from: &str, to: &str) {
        let _ = fs::remove_dir_all(self.path(to));
        self.spawn("cp", &["-r", from, to]).finish().expect(0);
    }

    pub fn journal(&self) -> Vec<Value> {
        let lines =
            zstd::decode_all(File::open(self.path("crawl/journal.jsonl.zst")).unwrap()).unwrap();
        serde_json::Deserializer::from_slice(&lines)
            .into_iter()
            .map(Result::unwrap)
            .collect()
    }

    pub fn archives(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self
            .path("crawl/archive")
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        files.sort();
        files
    }

    pub fn records(&self) -> Vec<(String, Vec<u8>)> {
        self.archives()
            .iter()
            .flat_map(|path| Self::records_in(path))
            .collect()
    }

    /// Each WARC record's head and block, read strictly and without the crawler's own reader.
    pub fn records_in(path: &Path) -> Vec<(String, Vec<u8>)> {
        let bytes = fs::read(path).unwrap();
        let mut records = Vec::new();
        let mut rest = bytes.as_slice();
        while !rest.is_empty() {
            let mut member = Vec::new();
            flate2::bufread::GzDecoder::new(&mut rest)
                .read_to_end(&mut member)
                .unwrap();
            let (head, block) =
                member.split_at(memchr::memmem::find(&member, b"\r\n\r\n").unwrap() + 4);
            let head = String::from_utf8(head.into()).unwrap();
            let block = block.strip_suffix(b"\r\n\r\n").unwrap();
            assert!(
                head.starts_with("WARC/1.1\r\n")
                    && head.contains(&format!("\nContent-Length: {}\r", block.len()))
            );
            records.push((head, block.to_vec()));
        }
        records
    }
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// So far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.stderr.path()).unwrap()).into_owned()
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.stdout.path()).unwrap()).into_owned()
    }

    /// The most memory that has been resident so far, in bytes. Linux only.
    pub fn peak_memory(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
        kilobytes.unwrap().parse::<u64>().unwrap() << 10
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let command = self.command.clone();
        super::wait_for(&format!("the end of {command}"), || self.has_ended());
        let status = self.child.wait().unwrap().code();
        let stdout = fs::read_to_string(self.stdout.path()).unwrap();
        Outcome {
            command,
            status,
            stdout,
            stderr: self.stderr(),
        }
    }
}

/// Kills it, as `kill -9` does.
impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("{} said:\n{}", self.command, self.stderr());
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(
            self.status,
            Some(status),
            "{} said:\n{}",
            self.command,
            self.stderr
        );
        self
    }

    /// Its stderr has each of these.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        for phrase in phrases {
            assert!(
                self.stderr.contains(phrase),
                "{} did not say '{phrase}':\n{}",
                self.command,
                self.stderr
            );
        }
        self
    }
}
