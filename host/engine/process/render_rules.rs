//! The settings that say which hosts' pages may be rendered in a browser.

use std::collections::BTreeMap;
use std::sync::Arc;

use crawlhost_model::link::{Link, with_parents};
use serde::{Deserialize, Serialize};

/// Which pages to render. The order matters: each mode renders all that the one before it does.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, PartialOrd, clap::ValueEnum, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum RenderMode {
    #[default]
    Off,
    /// Pages that look like an empty shell, on hosts where that adds text or links
    Auto,
    /// Every HTML page
    Always,
}

/// The render mode of each host.
#[derive(Clone, Default)]
pub struct RenderRules {
    /// The mode of the hosts that have no override.
    // RENAME: default_mode
    pub general: RenderMode,
    /// Overrides, by host or domain.
    // RENAME: overrides
    pub own: Arc<BTreeMap<String, RenderMode>>,
}

impl RenderRules {
    /// Returns whether any host's pages may be rendered.
    // RENAME: needs_browser
    pub fn need_a_browser(&self) -> bool {
        self.general != RenderMode::Off || self.own.values().any(|mode| *mode != RenderMode::Off)
    }

    /// Returns the mode for a link, which is `Off` unless it leads to a page.
    pub(super) fn mode_for(&self, link: &Link) -> RenderMode {
        if !link.kind.is_page() || !self.need_a_browser() {
            return RenderMode::Off;
        }
        self.mode_for_host(link.parts().host)
    }

    fn mode_for_host(&self, host: &str) -> RenderMode {
        let nearest_override = with_parents(host).find_map(|name| self.own.get(name));
        *nearest_override.unwrap_or(&self.general)
    }

    /// Returns whether these rules might render a page that the `previous` ones did not.
    // RENAME: renders_more_than
    pub fn reach_beyond(&self, previous: &Self) -> bool {
        let mut hosts = self.own.keys().chain(previous.own.keys());
        self.general > previous.general
            || hosts.any(|host| self.mode_for_host(host) > previous.mode_for_host(host))
    }
}
