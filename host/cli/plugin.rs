//! `crawlhost plugin`.

use std::path::PathBuf;

use crawlhost_engine::config::ResolvedConfig;
use crawlhost_plugin::Role;

use super::authoring::{
    Language, Project, Purpose, Scaffold, Target, TestContext, TestRun, UsageError, inspect,
};
use super::error::CliError;

pub const EXAMPLES: &str = "\
Examples:
  crawlhost plugin new tables --role handler       write a project in ./tables
  crawlhost plugin new shop --scraper --lang ts    write a scraper in TypeScript
  crawlhost plugin build tables                    make tables/tables.wasm
  crawlhost plugin test html https://example.com/  see what a plugin finds
  crawlhost plugin inspect keywords                see a plugin's settings";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a project that builds and passes its tests as it stands
    New {
        /// Of the plugin and its folder: lower-case letters, digits, - and _
        name: String,
        /// What it does; may be repeated
        #[arg(long, required_unless_present = "scraper", value_delimiter = ',', value_parser = super::authoring::role_parser())]
        role: Vec<Role>,
        /// Write an analyser that picks its URLs and makes records with CSS selectors
        #[arg(long, conflicts_with = "role")]
        scraper: bool,
        /// What it is written in
        #[arg(long, default_value = "rust")]
        lang: Language,
    },
    /// Build a project into NAME.wasm, and check that it loads
    Build {
        /// The project's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Write to this file, or into this folder [default: DIR]
        #[arg(long, value_name = "PATH")]
        out: Option<PathBuf>,
        /// For Rust [default: the first that is installed]
        #[arg(long)]
        target: Option<Target>,
    },
    /// Run a plugin in the sandbox, and print what it finds, its logs, time and memory
    Test {
        /// A .wasm file, or the name of a shipped plugin
        plugin: PathBuf,
        /// A page; for a filter, prioritizer or recrawler, a URL or a file of URLs
        #[arg(value_name = "FILE|URL")]
        subject: String,
        #[command(flatten)]
        context: Box<TestContext>,
    },
    /// Print a plugin's name, hash, roles, types, settings and imports
    Inspect {
        /// A .wasm file, or the name of a shipped plugin
        plugin: PathBuf,
    },
}

pub fn run(command: Command) -> Result<(), CliError> {
    let limits = ResolvedConfig::default().plugin_limits;
    match command {
        Command::New {
            name,
            role,
            scraper,
            lang,
        } => {
            let purpose = if scraper {
                Purpose::Scraper
            } else {
                Purpose::Roles(role)
            };
            let scaffold = Scaffold::create(name, purpose, lang).map_err(CliError::Usage)?;
            scaffold.write()?;
        }
        Command::Build { dir, out, target } => {
            let project = Project::open(dir, target).map_err(CliError::Usage)?;
            project.build(out, limits)?;
        }
        Command::Test {
            plugin,
            subject,
            context,
        } => TestRun::run(&plugin, &subject, *context).map_err(classify)?,
        Command::Inspect { plugin } => inspect(&plugin, limits).map_err(classify)?,
    }
    Ok(())
}

fn classify(error: anyhow::Error) -> CliError {
    match error.downcast() {
        Ok(UsageError(error)) => CliError::Usage(error),
        Err(error) => CliError::Failure(error),
    }
}
