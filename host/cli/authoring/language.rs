//! The languages of `plugin new`: the files that each gets, and its usual commands.

use anyhow::Result;

use super::declarations::{self, Declarations};
use super::sdk;

/// A language that a new project can be written in.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
    #[value(name = "typescript", aliases = ["ts", "javascript", "js"])]
    TypeScript,
}

/// Pairs each path in a project with the text of its file under `templates/`.
macro_rules! templates {
    ($($path:literal: $template:literal,)*) => {
        &[$(($path, include_str!(concat!("templates/", $template, ".in")))),*]
    };
}

type Templates = &'static [(&'static str, &'static str)];

impl Language {
    /// Returns the path and the template of each file that the author is to edit.
    pub(super) fn templates(self, is_scraper: bool) -> Vec<(&'static str, &'static str)> {
        let project: Templates = match self {
            Self::Rust => templates![
                ".gitignore": "rust/gitignore",
                "Cargo.toml": "rust/Cargo.toml",
            ],
            Self::Python => templates![
                ".gitignore": "python/gitignore",
                "pyproject.toml": "python/pyproject.toml",
            ],
            Self::TypeScript => templates![
                ".gitignore": "typescript/gitignore",
                ".prettierignore": "typescript/prettierignore",
                "eslint.config.js": "typescript/eslint.config.js",
                "package.json": "typescript/package.json",
                "tsconfig.json": "typescript/tsconfig.json",
            ],
        };
        let code: Templates = match (self, is_scraper) {
            (Self::Rust, false) => templates![
                "src/lib.rs": "rust/lib.rs",
                "src/tests.rs": "rust/tests.rs",
            ],
            (Self::Rust, true) => templates![
                "src/lib.rs": "rust/scraper.rs",
                "src/tests.rs": "rust/scraper_tests.rs",
            ],
            (Self::Python, false) => templates![
                "app.py": "python/app.py",
                "test_app.py": "python/test_app.py",
            ],
            (Self::Python, true) => templates![
                "app.py": "python/scraper.py",
                "test_app.py": "python/test_scraper.py",
                "requirements.txt": "python/requirements.txt",
            ],
            (Self::TypeScript, false) => templates![
                "src/plugin.ts": "typescript/plugin.ts",
                "src/plugin.test.ts": "typescript/plugin.test.ts",
            ],
            (Self::TypeScript, true) => templates![
                "src/plugin.ts": "typescript/scraper.ts",
                "src/plugin.test.ts": "typescript/scraper.test.ts",
            ],
        };
        [project, code].concat()
    }

    /// Returns the path and the text of each file that describes the host: the SDK, or the WIT.
    pub(super) fn interface_files(self) -> Result<Vec<(String, String)>> {
        let wit = ("wit/plugin.wit".into(), sdk::WIT.into());
        Ok(match self {
            Self::Rust => sdk::files()
                .into_iter()
                .map(|(path, text)| (format!("sdk/{path}"), text))
                .collect(),
            Self::Python => vec![wit],
            Self::TypeScript => {
                let types = Declarations::parse(sdk::WIT)?.to_string();
                vec![wit, (declarations::PATH.into(), types)]
            }
        })
    }

    pub(super) fn source_file(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "app.py",
            Self::TypeScript => "src/plugin.ts",
        }
    }

    /// Returns the commands that install a new project's libraries and run its tests.
    pub(super) fn test_commands(self, is_scraper: bool) -> &'static [&'static str] {
        match self {
            Self::Rust => &["cargo test"],
            Self::Python if is_scraper => &[
                "python3 -m venv .venv",
                ".venv/bin/pip install -r requirements.txt",
                ".venv/bin/python -m unittest",
            ],
            Self::Python => &["python3 -m unittest"],
            Self::TypeScript => &["npm install", "npm test"],
        }
    }
}
