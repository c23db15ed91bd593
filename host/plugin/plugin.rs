//! One version of one plugin: compiled, described and configured.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_util::format::suggestion;
use sha2::{Digest, Sha256};
use wasmtime::component::InstancePre;

use crate::health::{Health, Usage};
use crate::imports::Imports;
use crate::instance::{Instance, Sandbox};
use crate::kv::KvStore;
use crate::log::Log;
use crate::runtime::{Limits, PACKAGE, Runtime};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Handler,
    Analyser,
    Filter,
    Prioritizer,
    Recrawler,
}

impl Role {
    pub const ALL: [Role; 5] = [
        Role::Handler,
        Role::Analyser,
        Role::Filter,
        Role::Prioritizer,
        Role::Recrawler,
    ];

    pub fn interface(self) -> &'static str {
        [
            "handler",
            "analyser",
            "url-filter",
            "prioritizer",
            "recrawler",
        ][self as usize]
    }
}

#[derive(Default)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    pub about: String,
    pub settings: Vec<Setting>,
    /// MIME types or patterns, each with its extensions.
    pub types: Vec<(String, Vec<String>)>,
    pub only_on_request: bool,
}

pub struct Setting {
    pub name: String,
    pub help: String,
    pub default: Option<String>,
}

pub struct Plugin {
    pub manifest: Manifest,
    /// SHA-256 of the file, in hex.
    pub hash: String,
    pub roles: Vec<Role>,
    /// `None` for a copy that is built in.
    pub file: Option<PathBuf>,
    pub shipped: bool,
    pub(super) code: InstancePre<Sandbox>,
    pub(super) limits: Limits,
    pub(super) settings: Vec<(String, String)>,
    pub(super) saved: Arc<KvStore>,
    pub(super) log: Arc<Log>,
    pub usage: Usage,
    pub(super) health: Mutex<Health>,
    /// The file's bytes, until the crawl has its own copy.
    pub(super) unkept: Mutex<Option<Vec<u8>>>,
}

pub(super) fn hash(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(bytes))
}

/// How closely a handler's pattern fits a type, if at all.
pub fn fit(pattern: &str, mime: &str) -> Option<u8> {
    match pattern.strip_suffix('*') {
        None => (pattern == mime).then_some(2),
        Some("*/" | "") => Some(0),
        Some(major) => mime.starts_with(major).then_some(1),
    }
}

impl Plugin {
    /// The result has its default settings, and saves to nowhere.
    pub fn compile(runtime: &Runtime, bytes: &[u8], file: Option<PathBuf>) -> Result<Self> {
        let code = runtime.compile(bytes)?;
        let kind = code.component().component_type();
        let exports = |interface: &str| {
            kind.exports(code.engine())
                .any(|(name, _)| name.starts_with(&format!("{PACKAGE}{interface}@")))
        };
        let roles: Vec<_> = Role::ALL
            .into_iter()
            .filter(|role| exports(role.interface()))
            .collect();
        ensure!(
            exports("lifecycle") && !roles.is_empty(),
            "it is a component, but not a crawlhost plugin: it must export {PACKAGE}lifecycle and a role; \
             'crawlhost plugin new' writes one that does"
        );
        let file_name = file
            .as_ref()
            .and_then(|path| path.file_name())
            .map(|name| name.to_string_lossy());
        let log = Log::new(file_name.as_deref().unwrap_or("(built in)"), runtime.debug);
        let instance = Instance::blank(
            &code,
            &roles,
            Imports::new(Arc::new(log), Arc::default()),
            runtime.limits,
        )?;
        let manifest = instance.describe().context("describe failed")?;
        let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        ensure!(
            (1..=64).contains(&manifest.name.len()) && manifest.name.bytes().all(allowed),
            "its name is '{}'; give it one of up to 64 lower-case letters, digits, '-' and '_'",
            manifest.name
        );
        let mut plugin = Self {
            log: Arc::new(Log::new(&manifest.name, runtime.debug)),
            manifest,
            hash: hash(bytes),
            roles,
            file,
            shipped: crate::shipped::name_of(bytes).is_some(),
            code,
            limits: runtime.limits,
            settings: Vec::new(),
            saved: Arc::default(),
            usage: Usage::default(),
            health: Mutex::default(),
            unkept: Mutex::default(),
        };
        plugin.configure(&[])?;
        Ok(plugin)
    }

    /// Takes its own from among `(PLUGIN.KEY, VALUE)` pairs.
    pub fn configure(&mut self, all: &[(String, String)]) -> Result<()> {
        let Manifest { name, settings, .. } = &self.manifest;
        let own = |(key, value): &(String, String)| {
            Some((
                key.strip_prefix(name)?.strip_prefix('.')?.into(),
                value.clone(),
            ))
        };
        let mut given: Vec<(String, String)> = all.iter().filter_map(own).collect();
        let known: Vec<_> = settings
            .iter()
            .map(|setting| setting.name.as_str())
            .collect();
        if let Some((key, _)) = given.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            let has = if known.is_empty() {
                "none".into()
            } else {
                known.join(", ")
            };
            bail!(
                "{name} has no setting '{key}' (it has {has}){}",
                suggestion(key, known)
            );
        }
        for Setting { name, default, .. } in settings {
            if !given.iter().any(|(key, _)| key == name) {
                given.extend(default.clone().map(|default| (name.clone(), default)));
            }
        }
        self.settings = given;
        Ok(())
    }

    /// How closely the best of its types fits this one, if any does.
    pub(super) fn fit(&self, mime: &str) -> Option<u8> {
        self.manifest
            .types
            .iter()
            .filter_map(|(pattern, _)| fit(pattern, mime))
            .max()
    }

    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    pub fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    /// Its name and the start of its hash.
    pub fn label(&self) -> String {
        format!("{}@{}", self.name(), &self.hash[..12])
    }

    pub fn imports(&self) -> Vec<String> {
        self.code
            .component()
            .component_type()
            .imports(self.code.engine())
            .map(|(name, _)| name.into())
            .collect()
    }
}
