//! One version of one plugin: compiled, described and configured.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_util::format::suggestion;
use sha2::{Digest, Sha256};
use wasmtime::component::InstancePre;

use crate::bindings::PACKAGE;
use crate::error::CallError;
use crate::health::Health;
use crate::imports::Imports;
use crate::instance::Instance;
use crate::kv::KvStore;
use crate::limits::Limits;
use crate::log::Log;
use crate::manifest::Manifest;
use crate::role::Role;
use crate::runtime::Runtime;
use crate::sandbox::Sandbox;
use crate::shipped;
use crate::usage::Usage;

/// A compiled version of a plugin, from which any thread can start an [`Instance`].
pub struct Plugin {
    pub manifest: Manifest,
    /// The SHA-256 of the component, in hex.
    pub hash: String,
    pub roles: Vec<Role>,
    /// The file that it was loaded from, or `None` if it came from our binary.
    pub file: Option<PathBuf>,
    /// Whether its bytes are those of a shipped plugin, wherever they were loaded from.
    pub shipped: bool,
    pub usage: Usage,
    pub(crate) code: InstancePre<Sandbox>,
    pub(crate) limits: Limits,
    /// The keys and values for `init`.
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) kv_store: Arc<KvStore>,
    pub(crate) log: Arc<Log>,
    pub(crate) health: Mutex<Health>,
    /// The component's bytes, until the crawl's directory has a copy.
    pub(crate) bytes_to_store: Mutex<Option<Cow<'static, [u8]>>>,
}

impl Plugin {
    /// Compiles a component and reads its manifest. The result has its default settings, and a
    /// key-value store that is only in memory.
    pub fn compile(runtime: &Runtime, bytes: &[u8], file: Option<PathBuf>) -> Result<Self> {
        let code = runtime.compile(bytes)?;
        let roles = exported_roles(&code)?;
        let manifest = read_manifest(runtime, &code, &roles, file.as_deref())?;
        let mut plugin = Self {
            log: Arc::new(Log::new(&manifest.name, runtime.shows_debug)),
            manifest,
            hash: sha256_hex(bytes),
            roles,
            file,
            shipped: shipped::find_by_bytes(bytes).is_some(),
            usage: Usage::default(),
            code,
            limits: runtime.limits,
            settings: Vec::new(),
            kv_store: Arc::default(),
            health: Mutex::default(),
            bytes_to_store: Mutex::default(),
        };
        plugin.configure(&[])?;
        Ok(plugin)
    }

    /// Takes this plugin's settings from `(PLUGIN.KEY, VALUE)` pairs, and adds its defaults for the
    /// rest. Fails on a key that it does not declare.
    pub fn configure(&mut self, all_settings: &[(String, String)]) -> Result<()> {
        let prefix = format!("{}.", self.name());
        let mut settings = Vec::new();
        for (key, value) in all_settings {
            if let Some(key) = key.strip_prefix(&prefix) {
                self.check_setting_exists(key)?;
                settings.push((key.to_owned(), value.clone()));
            }
        }
        for declared in &self.manifest.settings {
            let is_set = settings.iter().any(|(key, _)| *key == declared.name);
            if !is_set && let Some(default) = &declared.default {
                settings.push((declared.name.clone(), default.clone()));
            }
        }
        self.settings = settings;
        Ok(())
    }

    /// Returns a plugin with the same code and key-value store, and a record of failures of its own.
    /// Each key in `all_settings` replaces the values that this one has for it.
    pub(crate) fn fork(&self, all_settings: &[(String, String)]) -> Result<Self> {
        let mut fork = Self {
            manifest: self.manifest.clone(),
            hash: self.hash.clone(),
            roles: self.roles.clone(),
            file: self.file.clone(),
            shipped: self.shipped,
            usage: Usage::default(),
            code: self.code.clone(),
            limits: self.limits,
            settings: Vec::new(),
            kv_store: self.kv_store.clone(),
            log: self.log.clone(),
            health: Mutex::default(),
            bytes_to_store: Mutex::default(),
        };
        let own = self.settings.iter();
        let mut settings: Vec<_> = own
            .map(|(key, value)| (format!("{}.{key}", self.name()), value.clone()))
            .filter(|(key, _)| all_settings.iter().all(|(given, _)| given != key))
            .collect();
        settings.extend_from_slice(all_settings);
        fork.configure(&settings)?;
        Ok(fork)
    }

    fn check_setting_exists(&self, key: &str) -> Result<()> {
        let declared = &self.manifest.settings;
        let known: Vec<_> = declared
            .iter()
            .map(|setting| setting.name.as_str())
            .collect();
        if known.contains(&key) {
            return Ok(());
        }
        let list = if known.is_empty() {
            "none".into()
        } else {
            known.join(", ")
        };
        bail!(
            "{} has no setting '{key}' (it has {list}){}",
            self.name(),
            suggestion(key, known)
        );
    }

    /// Starts an instance, and calls its `init`.
    pub fn start(&self) -> Result<Instance, CallError> {
        let imports = Imports::new(self.log.clone(), self.kv_store.clone());
        let mut instance = Instance::new(&self.code, &self.roles, imports, self.limits)?;
        instance.init(&self.settings)?;
        Ok(instance)
    }

    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    /// Returns the name and the start of the hash, which identify this version in messages.
    pub fn label(&self) -> String {
        format!("{}@{}", self.name(), &self.hash[..12])
    }

    /// Returns the names of the interfaces that the component imports.
    pub fn imports(&self) -> Vec<String> {
        self.code
            .component()
            .component_type()
            .imports(self.code.engine())
            .map(|(name, _)| name.into())
            .collect()
    }
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(bytes))
}

/// Returns the roles whose interfaces a component exports. Fails if it is not a plugin.
fn exported_roles(code: &InstancePre<Sandbox>) -> Result<Vec<Role>> {
    let component_type = code.component().component_type();
    let exports = |interface: &str| {
        let prefix = format!("{PACKAGE}{interface}@");
        component_type
            .exports(code.engine())
            .any(|(name, _)| name.starts_with(&prefix))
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
    Ok(roles)
}

/// Gets the manifest from a temporary instance, and checks the name in it.
fn read_manifest(
    runtime: &Runtime,
    code: &InstancePre<Sandbox>,
    roles: &[Role],
    file: Option<&Path>,
) -> Result<Manifest> {
    // The plugin's name is not known yet, so its messages are logged under that of its file.
    let log_name = match file.and_then(Path::file_name) {
        Some(name) => name.to_string_lossy(),
        None => "(built in)".into(),
    };
    let log = Log::new(&log_name, runtime.shows_debug);
    let imports = Imports::new(Arc::new(log), Arc::default());
    let instance = Instance::new(code, roles, imports, runtime.limits)?;
    let mut manifest = instance.describe().context("describe failed")?;
    manifest.urls.compile()?;

    let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    ensure!(
        (1..=64).contains(&manifest.name.len()) && manifest.name.bytes().all(is_allowed),
        "its name is '{}'; give it one of up to 64 lower-case letters, digits, '-' and '_'",
        manifest.name
    );
    Ok(manifest)
}
