//! Holds the plugin under test, and measures its calls.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crawlhost_plugin::{CallError, Instance, Plugin, Role};
use crawlhost_util::format::size;

use super::context::TestContext;
use crate::cli::authoring::report::{heading, row};
use crate::cli::authoring::roles::role_name;

/// A plugin under test, and the one instance that all its roles are called on.
pub struct TestRun {
    pub(super) plugin: Plugin,
    pub(super) instance: Instance,
    pub(super) context: TestContext,
    startup_time: Duration,
}

impl TestRun {
    pub(super) fn start(plugin: Plugin, context: TestContext) -> Result<Self> {
        let started = Instant::now();
        let instance = plugin
            .start()
            .map_err(|error| anyhow!("{} failed in init: {error}", plugin.name()))?;
        Ok(Self {
            plugin,
            instance,
            context,
            startup_time: started.elapsed(),
        })
    }

    /// Prints the heading of the report on a role, and makes its call. Returns the call's result
    /// and how long it took.
    pub(super) fn begin_role<T>(
        &mut self,
        role: Role,
        input_name: &str,
        call: impl FnOnce(&mut Instance) -> T,
    ) -> Result<(T, Duration)> {
        heading(format_args!(
            "{} as {}, on {input_name}",
            self.plugin.name(),
            role_name(role)
        ))?;
        let started = Instant::now();
        let result = call(&mut self.instance);
        Ok((result, started.elapsed()))
    }

    /// Ends the report on a role with its time and memory, and then fails if there is an `error`.
    pub(super) fn end_role(
        &self,
        role: Role,
        call_time: Duration,
        error: Option<CallError>,
    ) -> Result<()> {
        let call_ms = call_time.as_secs_f64() * 1e3;
        let startup_ms = self.startup_time.as_secs_f64() * 1e3;
        row(
            "time",
            format_args!("{call_ms:.2} ms, after {startup_ms:.2} ms to start"),
        )?;
        row("memory", size(self.instance.memory() as u64))?;
        match error {
            Some(error) => Err(anyhow!(
                "{} failed as {}: {error}",
                self.plugin.name(),
                role_name(role)
            )),
            None => Ok(()),
        }
    }
}
