//! Runs an external build tool.

use std::io::ErrorKind;
use std::process::{Command, Output, Stdio};

use anyhow::{Result, anyhow};

/// Runs a tool until it exits, capturing its standard output. Its errors go to the user.
/// `install_advice` is shown if the tool is missing.
pub fn run(command: &mut Command, install_advice: &str) -> Result<Output> {
    command.stderr(Stdio::inherit()).output().map_err(|error| {
        let tool = command.get_program().display();
        match error.kind() {
            ErrorKind::NotFound => anyhow!("{tool} is not on the PATH; {install_advice}"),
            _ => anyhow!("cannot run {tool}: {error}"),
        }
    })
}
