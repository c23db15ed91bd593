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
    pub default_mode: RenderMode,
    /// Overrides, by host or domain.
    pub overrides: Arc<BTreeMap<String, RenderMode>>,
}

impl RenderRules {
    /// Returns whether any host's pages may be rendered.
    pub fn needs_browser(&self) -> bool {
        self.default_mode != RenderMode::Off
            || self.overrides.values().any(|mode| *mode != RenderMode::Off)
    }

    /// Returns the mode for a link, which is `Off` unless it leads to a page.
    pub(super) fn mode_for(&self, link: &Link) -> RenderMode {
        // The browser would load a plugin's request as a plain GET.
        if !link.kind.is_page() || link.is_request() || !self.needs_browser() {
            return RenderMode::Off;
        }
        let url = link.parts();
        match self.mode_for_host(url.host) {
            // Only the browser can tell a hash route from the app's home page.
            RenderMode::Auto if url.route.is_some() => RenderMode::Always,
            mode => mode,
        }
    }

    /// Returns whether no flag would get a link rendered: it is a plugin's request, or its host has
    /// its own setting of `off`.
    pub(super) fn rules_out(&self, link: &Link) -> bool {
        link.is_request() || self.override_for(link.parts().host) == Some(RenderMode::Off)
    }

    fn override_for(&self, host: &str) -> Option<RenderMode> {
        with_parents(host).find_map(|name| self.overrides.get(name).copied())
    }

    fn mode_for_host(&self, host: &str) -> RenderMode {
        self.override_for(host).unwrap_or(self.default_mode)
    }

    /// Returns whether these rules might render a page that the `previous` ones did not.
    pub fn renders_more_than(&self, previous: &Self) -> bool {
        let mut hosts = self.overrides.keys().chain(previous.overrides.keys());
        self.default_mode > previous.default_mode
            || hosts.any(|host| self.mode_for_host(host) > previous.mode_for_host(host))
    }
}
