//! Runs a plugin natively, in `cargo test`, against a fake host.
//!
//! [`start`] makes the plugin. Give it a [`FakePage`] or a [`FakeUrl`], and assert on the answer.
//! Logs and [`state`](crate::state) belong to the thread, so each test has its own.

mod evidence;
mod page;
pub(crate) mod sys;
#[cfg(test)]
mod tests;
mod url;

pub use evidence::FakeEvidence;
pub use page::FakePage;
pub use sys::Found;
pub use url::FakeUrl;

use crate::{Plugin, Result, Settings};

/// Makes a plugin as the host would: defaults are filled in, and an undeclared setting is an error.
pub fn start<P: Plugin>(settings: &[(&str, &str)]) -> Result<P> {
    let declared = P::manifest().settings;
    let mut values = Vec::new();
    for &(name, value) in settings {
        if !declared.iter().any(|setting| setting.name == name) {
            return Err(format!("the manifest declares no setting `{name}`").into());
        }
        values.push((name.to_owned(), value.to_owned()));
    }
    for setting in declared {
        let is_given = settings.iter().any(|(name, _)| *name == setting.name);
        if !is_given && let Some(default) = setting.default {
            values.push((setting.name, default));
        }
    }
    P::new(&Settings(values))
}

/// Takes what has been logged since the last call, as lines such as `warning: no events`.
pub fn logs() -> Vec<String> {
    sys::LOGS.take()
}
