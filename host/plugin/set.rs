//! The plugins in use at one moment. A swap makes a new lineup; none is ever changed.

use std::sync::Arc;

use crawlhost_model::link::UrlParts;
use xxhash_rust::xxh3::Xxh3;

use crate::version::{Plugin, Role};

#[derive(Clone)]
pub struct PluginSlot {
    pub plugin: Arc<Plugin>,
    /// The versions that it replaced, newest first. They are asked in turn whenever it fails.
    pub understudies: Vec<Arc<Plugin>>,
}

impl PluginSlot {
    pub(super) fn versions(&self, role: Role) -> impl Iterator<Item = &Arc<Plugin>> {
        [&self.plugin]
            .into_iter()
            .chain(&self.understudies)
            .filter(move |plugin| plugin.has(role))
    }
}

#[derive(Default)]
pub struct PluginSet {
    /// The user's first, then ours.
    pub(super) members: Vec<PluginSlot>,
    /// The extensions that the handlers name.
    pub claimed: Arc<[String]>,
}

pub(super) fn claims(extensions: &[String], url: &str) -> bool {
    UrlParts::of(url).extension().is_some_and(|found| {
        extensions
            .iter()
            .any(|known| known.eq_ignore_ascii_case(found))
    })
}

impl PluginSet {
    pub(super) fn new(mut members: Vec<PluginSlot>) -> Self {
        members.sort_by_key(|member| member.plugin.shipped);
        let mut lineup = Self {
            members,
            claimed: Arc::default(),
        };
        lineup.claimed = lineup
            .types()
            .flat_map(|(_, extensions)| extensions.iter().cloned())
            .collect();
        lineup
    }

    pub fn plugins(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.members.iter().map(|member| &member.plugin)
    }

    pub(super) fn in_role(&self, role: Role) -> impl Iterator<Item = &PluginSlot> {
        self.members
            .iter()
            .filter(move |member| member.plugin.has(role))
    }

    fn types(&self) -> impl Iterator<Item = &(String, Vec<String>)> {
        self.in_role(Role::Handler)
            .flat_map(|member| &member.plugin.manifest.types)
    }

    /// Best first: the most specific type, then the user's over ours. Understudies follow their plugin.
    pub(super) fn handlers_for(&self, mime: &str) -> Vec<&Arc<Plugin>> {
        let mut members: Vec<_> = self
            .in_role(Role::Handler)
            .filter(|member| member.plugin.fit(mime).is_some())
            .collect();
        members.sort_by_key(|member| std::cmp::Reverse(member.plugin.fit(mime)));
        let versions = members
            .into_iter()
            .flat_map(|member| member.versions(Role::Handler));
        versions
            .filter(|plugin| plugin.fit(mime).is_some())
            .collect()
    }

    pub fn handles(&self, mime: &str) -> bool {
        self.in_role(Role::Handler)
            .any(|member| member.plugin.fit(mime).is_some())
    }

    /// Whether a handler takes some type such as `image/png`, given `image`.
    pub fn handles_any(&self, major: &str) -> bool {
        self.types()
            .any(|(pattern, _)| pattern.split('/').next() == Some(major))
    }

    pub fn claims(&self, url: &str) -> bool {
        claims(&self.claimed, url)
    }

    /// Changes whenever a plugin in one of these roles might answer differently.
    pub fn digest(&self, roles: &[Role]) -> u64 {
        let mut digest = Xxh3::new();
        for plugin in self
            .plugins()
            .filter(|plugin| roles.iter().any(|role| plugin.has(*role)))
        {
            // What it failed on for want of time or memory is worth another try with more.
            digest.update(&plugin.limits.time.as_millis().to_le_bytes());
            digest.update(&(plugin.limits.memory as u64).to_le_bytes());
            let settings = plugin.settings.iter().flat_map(|(key, value)| [key, value]);
            for text in settings.chain([&plugin.hash]).chain(self.claimed.iter()) {
                digest.update(text.as_bytes());
                digest.update(&[0xff]);
            }
        }
        digest.digest()
    }
}
