//! Writes a new plugin project, which needs nothing from crawlhost's own source.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_plugin::{Role, is_shipped};

use super::roles::role_names;
use super::{sdk, template};

/// A language that a new project can be written in.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
}

const RUST_TEMPLATES: &[(&str, &str)] = &[
    (".gitignore", include_str!("templates/rust/gitignore.in")),
    ("Cargo.toml", include_str!("templates/rust/Cargo.toml.in")),
    ("src/lib.rs", include_str!("templates/rust/lib.rs.in")),
    ("src/tests.rs", include_str!("templates/rust/tests.rs.in")),
];

const PYTHON_TEMPLATES: &[(&str, &str)] = &[
    (".gitignore", include_str!("templates/python/gitignore.in")),
    (
        "pyproject.toml",
        include_str!("templates/python/pyproject.toml.in"),
    ),
    ("app.py", include_str!("templates/python/app.py.in")),
    (
        "test_app.py",
        include_str!("templates/python/test_app.py.in"),
    ),
];

/// A new project, whose directory exists but is still empty.
pub struct Scaffold {
    name: String,
    roles: Vec<Role>,
    language: Language,
}

impl Scaffold {
    /// Creates the project's directory, which must not exist yet, in the working directory.
    pub fn create(name: String, roles: &[Role], language: Language) -> Result<Self> {
        // This is stricter than the host's rule, since the name is also a package's and a type's.
        let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        ensure!(
            name.starts_with(|first: char| first.is_ascii_lowercase())
                && name.len() <= 64
                && name.bytes().all(is_allowed),
            "'{name}' cannot name a plugin; use up to 64 lower-case letters, digits, '-' and '_', \
             starting with a letter, as in my-plugin"
        );
        match fs::create_dir(&name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("'{name}' already exists here; choose another name, or move it away")
            }
            other => other.with_context(|| format!("cannot make the folder {name}"))?,
        }
        Ok(Self {
            name,
            roles: Role::ALL
                .into_iter()
                .filter(|role| roles.contains(role))
                .collect(),
            language,
        })
    }

    /// Writes the project's files, and tells the user what to do next.
    pub fn write(&self) -> Result<()> {
        let root = Path::new(&self.name);
        for (path, text) in self.files() {
            let path = root.join(path);
            if let Err(error) = write_with_parents(&path, &text) {
                // Half a project would stand in the way of the next try.
                let _ = fs::remove_dir_all(root);
                return Err(error).with_context(|| format!("cannot write {}", path.display()));
            }
        }
        self.print_next_steps();
        Ok(())
    }

    /// Returns the relative path and the text of each file.
    fn files(&self) -> Vec<(String, String)> {
        let mut files = match self.language {
            Language::Rust => sdk::files()
                .into_iter()
                .map(|(path, text)| (format!("sdk/{path}"), text))
                .collect(),
            Language::Python => vec![("wit/plugin.wit".into(), sdk::WIT.into())],
        };
        let templates = match self.language {
            Language::Rust => RUST_TEMPLATES,
            Language::Python => PYTHON_TEMPLATES,
        };
        for (path, text) in templates.iter().copied().chain(self.samples()) {
            files.push((path.into(), template::render(text, &self.name, &self.roles)));
        }
        files
    }

    /// Returns the name and text of a file for `plugin test` to give to each role.
    fn samples(&self) -> Vec<(&'static str, &'static str)> {
        let sample = |role: &Role| match role {
            Role::Handler => ("sample.csv", include_str!("templates/samples/sample.csv")),
            Role::Analyser | Role::Classifier => {
                ("sample.html", include_str!("templates/samples/sample.html"))
            }
            _ => ("urls.txt", include_str!("templates/samples/urls.txt")),
        };
        let mut samples: Vec<_> = self.roles.iter().map(sample).collect();
        samples.dedup();
        samples
    }

    fn print_next_steps(&self) {
        let Self {
            name,
            roles,
            language,
        } = self;
        let source = match language {
            Language::Rust => "src/lib.rs",
            Language::Python => "app.py",
        };
        let unit_test = match language {
            Language::Rust => "cargo test",
            Language::Python => "python3 -m unittest",
        };
        tracing::info!(
            "Wrote the plugin {name} ({}). Its code is in {name}/{source}. Next:",
            role_names(roles)
        );
        tracing::info!("  cd {name}");
        tracing::info!("  {unit_test}");
        tracing::info!("  crawlhost plugin build");
        for (sample, _) in self.samples() {
            tracing::info!("  crawlhost plugin test {name}.wasm {sample}");
        }
        tracing::info!("  crawlhost --demo --plugins {name}.wasm");
        if is_shipped(name) {
            tracing::info!("note: in a crawl it replaces the shipped plugin of the same name");
        }
        if roles.contains(&Role::Recrawler) {
            tracing::info!("note: a crawl consults recrawlers only with --recrawl");
        }
    }
}

fn write_with_parents(path: &Path, text: &str) -> std::io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::write(path, text)
}
