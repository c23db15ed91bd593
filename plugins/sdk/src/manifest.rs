//! A plugin's description of itself.

/// What a plugin says about itself: its name, its settings and the types that it handles.
#[derive(Clone, Debug)]
#[must_use]
// Natively, nothing reads the parts that only the host needs.
#[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
pub struct Manifest {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) about: String,
    pub(crate) settings: Vec<DeclaredSetting>,
    pub(crate) types: Vec<HandledType>,
    pub(crate) only_on_request: bool,
    pub(crate) url_patterns: Vec<String>,
}

/// A setting that a plugin accepts.
#[derive(Clone, Debug)]
#[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
pub(crate) struct DeclaredSetting {
    pub name: String,
    pub help: String,
    pub default: Option<String>,
}

/// A media type that a handler reads, with the file extensions that suggest it.
#[derive(Clone, Debug)]
#[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
pub(crate) struct HandledType {
    pub mime: String,
    pub extensions: Vec<String>,
}

impl Manifest {
    /// Makes a manifest with no settings or types.
    ///
    /// A name has lower-case letters, digits, `-` and `_`. A plugin replaces one of the same name.
    pub fn new(name: &str, version: &str, about: &str) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            about: about.into(),
            settings: Vec::new(),
            types: Vec::new(),
            only_on_request: false,
            url_patterns: Vec::new(),
        }
    }

    /// Declares a setting, which users give as `--set PLUGIN.NAME=VALUE`.
    pub fn setting(mut self, name: &str, help: &str) -> Self {
        self.settings.push(DeclaredSetting {
            name: name.into(),
            help: help.into(),
            default: None,
        });
        self
    }

    /// Declares a setting that has the value `default` unless the user gives another.
    pub fn setting_with_default(mut self, name: &str, help: &str, default: impl ToString) -> Self {
        self.settings.push(DeclaredSetting {
            name: name.into(),
            help: help.into(),
            default: Some(default.to_string()),
        });
        self
    }

    /// Declares a handler's type, such as `application/pdf` or `image/*`, with the file extensions
    /// (no dot) that suggest it.
    pub fn handles(mut self, mime: &str, extensions: &[&str]) -> Self {
        self.types.push(HandledType {
            mime: mime.into(),
            extensions: extensions.iter().copied().map(String::from).collect(),
        });
        self
    }

    /// Has the handler's types fetched only when `--types` names the plugin.
    pub fn only_on_request(mut self) -> Self {
        self.only_on_request = true;
        self
    }

    /// Has the handler and the analyser called only for URLs in which this regular expression is
    /// found, or another that is given. Other pages cost the plugin nothing.
    pub fn for_urls(mut self, pattern: &str) -> Self {
        self.url_patterns.push(pattern.into());
        self
    }
}
