//! Writes a new plugin project, which needs nothing from crawlhost's own source.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_plugin::{Role, is_shipped};

use super::{role_names, sdk, template};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
}

const RUST: &[(&str, &str)] = &[
    (".gitignore", include_str!("templates/rust/gitignore.in")),
    ("Cargo.toml", include_str!("templates/rust/Cargo.toml.in")),
    ("src/lib.rs", include_str!("templates/rust/lib.rs.in")),
    ("src/tests.rs", include_str!("templates/rust/tests.rs.in")),
];

const PYTHON: &[(&str, &str)] = &[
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

pub struct Scaffold {
    name: String,
    roles: Vec<Role>,
    language: Language,
}

impl Scaffold {
    /// Makes the project's folder, which must be new, in the working directory.
    pub fn claim(name: String, roles: &[Role], language: Language) -> Result<Self> {
        // Narrower than what the host allows, since it also names a package and a type.
        let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        ensure!(
            name.starts_with(|first: char| first.is_ascii_lowercase())
                && name.len() <= 64
                && name.bytes().all(allowed),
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

    pub fn write(&self) -> Result<()> {
        let root = Path::new(&self.name);
        let write = |(path, text): (String, String)| {
            let path = root.join(path);
            let written = fs::create_dir_all(path.parent().unwrap_or(root))
                .and_then(|()| fs::write(&path, text));
            written.with_context(|| format!("cannot write {}", path.display()))
        };
        // Half a project would stand in the way of the next try.
        self.files()
            .into_iter()
            .try_for_each(write)
            .inspect_err(|_| drop(fs::remove_dir_all(root)))?;
        self.advise();
        Ok(())
    }

    fn files(&self) -> Vec<(String, String)> {
        let (templates, mut files): (_, Vec<_>) = match self.language {
            Language::Rust => (
                RUST,
                sdk::files()
                    .into_iter()
                    .map(|(path, text)| (format!("sdk/{path}"), text))
                    .collect(),
            ),
            Language::Python => (PYTHON, vec![("wit/plugin.wit".into(), sdk::WIT.into())]),
        };
        for (path, text) in templates.iter().copied().chain(self.samples()) {
            files.push((path.into(), template::render(text, &self.name, &self.roles)));
        }
        files
    }

    /// Something for `plugin test` to give to each role.
    fn samples(&self) -> Vec<(&'static str, &'static str)> {
        let sample = |role: &Role| match role {
            Role::Handler => ("sample.csv", include_str!("templates/samples/sample.csv")),
            Role::Analyser => ("sample.html", include_str!("templates/samples/sample.html")),
            _ => ("urls.txt", include_str!("templates/samples/urls.txt")),
        };
        let mut samples: Vec<_> = self.roles.iter().map(sample).collect();
        samples.dedup();
        samples
    }

    fn advise(&self) {
        let Self {
            name,
            roles,
            language,
        } = self;
        let (source, unit_test) = match language {
            Language::Rust => ("src/lib.rs", "cargo test"),
            Language::Python => ("app.py", "python3 -m unittest"),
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
