//! Writes a new plugin project, which needs nothing from crawlhost's own source.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_plugin::{Role, is_shipped};

use super::language::Language;
use super::roles::role_names;
use super::template;

/// What a new project does.
pub enum Purpose {
    /// It shows each of these roles.
    Roles(Vec<Role>),
    /// It is an analyser that picks its URLs, and makes records with a selector library.
    Scraper,
}

/// A new project, whose directory exists but is still empty.
pub struct Scaffold {
    name: String,
    roles: Vec<Role>,
    is_scraper: bool,
    language: Language,
}

impl Scaffold {
    /// Creates the project's directory, which must not exist yet, in the working directory.
    pub fn create(name: String, purpose: Purpose, language: Language) -> Result<Self> {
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
        let (roles, is_scraper) = match purpose {
            Purpose::Roles(roles) => (roles, false),
            Purpose::Scraper => (vec![Role::Analyser], true),
        };
        Ok(Self {
            name,
            is_scraper,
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
        for (path, text) in self.files()? {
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
    fn files(&self) -> Result<Vec<(String, String)>> {
        let mut files = self.language.interface_files()?;
        let templates = self.language.templates(self.is_scraper);
        for (path, text) in templates.into_iter().chain(self.samples()) {
            let text = template::render(text, &self.name, &self.roles, self.is_scraper);
            files.push((path.into(), text));
        }
        Ok(files)
    }

    /// Returns the name and text of a file for `plugin test` to give to each role.
    fn samples(&self) -> Vec<(&'static str, &'static str)> {
        if self.is_scraper {
            return vec![("shop.html", include_str!("templates/samples/shop.html"))];
        }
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
            is_scraper,
            language,
        } = self;
        let source = language.source_file();
        tracing::info!(
            "Wrote the plugin {name} ({}). Its code is in {name}/{source}. Next:",
            role_names(roles)
        );
        tracing::info!("  cd {name}");
        for command in language.test_commands(*is_scraper) {
            tracing::info!("  {command}");
        }
        tracing::info!("  crawlhost plugin build");
        for (sample, _) in self.samples() {
            tracing::info!("  crawlhost plugin test {name}.wasm {sample}");
        }
        if *is_scraper {
            tracing::info!(
                "Then give it your site's URL pattern and selectors, build it again, and:"
            );
            tracing::info!("  crawlhost --plugins {name}.wasm https://example.com/shop");
            tracing::info!("  crawlhost export --records");
        } else {
            tracing::info!("  crawlhost --demo --plugins {name}.wasm");
        }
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
