//! The settings that say what revisits are for, and how many of them may be made.

use crawlhost_sdk::{Result, Settings};

use crate::budget::Budget;

pub const GOAL: &str = "goal";
pub const BUDGET: &str = "visits-per-day";

#[derive(Clone, Copy)]
pub enum Goal {
    /// Keep the stored copies current for as much of the time as possible.
    Freshness(Option<Budget>),
    /// Catch as many versions of each page as possible.
    Versions,
}

impl Goal {
    pub fn from_settings(settings: &Settings) -> Result<Self> {
        // `none` lifts a remembered budget, as it does the host's own limits.
        let budget = match settings.all(BUDGET).last() {
            None | Some("none") => None,
            Some(_) => settings.get(BUDGET)?,
        };
        match (settings.require::<String>(GOAL)?.as_str(), budget) {
            ("freshness", _) => Ok(Self::Freshness(budget)),
            ("versions", None) => Ok(Self::Versions),
            ("versions", Some(_)) => Err(format!(
                "setting `{BUDGET}` cannot go with `{GOAL}=versions`, which visits a page as often \
                 as it changes; set `{BUDGET}=none`, and limit the visits with --recrawl-min"
            )
            .into()),
            (other, _) => Err(format!(
                "setting `{GOAL}` cannot be `{other}`: there is no such goal; write `freshness` to \
                 keep copies current, or `versions` to catch every change"
            )
            .into()),
        }
    }
}
