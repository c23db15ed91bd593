//! Runs a plugin natively, in `cargo test`, against a fake host.
//!
//! [`start`] makes the plugin. Give it a [`FakePage`] or a [`FakeUrl`], and assert on the answer.
//! Logs and [`state`](crate::state) belong to the thread, so each test has its own.

mod page;
pub(crate) mod sys;
#[cfg(test)]
mod tests;
mod url;

pub use page::{FakePage, Found};
pub use url::FakeUrl;

use crate::{Plugin, Result, Settings};

/// Makes a plugin as the host would: defaults are filled in, and an undeclared setting is an error.
pub fn start<P: Plugin>(settings: &[(&str, &str)]) -> Result<P> {
    let declared = P::manifest().settings;
    if let Some((name, _)) = settings
        .iter()
        .find(|(name, _)| declared.iter().all(|(known, ..)| known != name))
    {
        return Err(format!("the manifest declares no setting `{name}`").into());
    }
    let mut values: Vec<(String, String)> = settings
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect();
    for (name, _, default) in declared {
        if let Some(default) = default.filter(|_| settings.iter().all(|(given, _)| *given != name))
        {
            values.push((name, default));
        }
    }
    P::new(&Settings(values))
}

/// Takes what has been logged since the last call, as lines such as `warning: no events`.
pub fn logs() -> Vec<String> {
    sys::LOGS.take()
}
