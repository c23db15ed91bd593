//! The commands for plugin authors: write a project, build it, test it and inspect it.
//!
//! They load and run plugins with the code that a crawl uses, so what works here works there.

mod build;
mod declarations;
mod error;
mod inspect;
mod language;
mod load;
mod names;
mod report;
mod roles;
mod scaffold;
mod sdk;
mod template;
mod test_run;

pub use build::{Project, Target};
pub use error::UsageError;
pub use inspect::inspect;
pub use language::Language;
pub use roles::role_parser;
pub use scaffold::{Purpose, Scaffold};
pub use test_run::{TestContext, TestRun};
