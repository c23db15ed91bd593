//! The URLs in a page's own JavaScript: in its inline scripts, its event handlers and its `javascript:` links.

use crawlhost_js_urls::{self as js, Navigation};
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// What a `<script>` holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Classic,
    Module,
    ImportMap,
    /// Data or a template, which a browser does not run.
    Other,
}

impl Language {
    /// By the element's `type`.
    pub fn of(kind: &str) -> Self {
        match kind.trim_ascii().to_ascii_lowercase().as_str() {
            "" => Self::Classic,
            "module" => Self::Module,
            "importmap" => Self::ImportMap,
            mime if ["javascript", "ecmascript", "jscript"]
                .iter()
                .any(|name| mime.contains(name)) =>
            {
                Self::Classic
            }
            _ => Self::Other,
        }
    }

    pub fn is_code(self) -> bool {
        matches!(self, Self::Classic | Self::Module)
    }
}

/// Calls `found` with the URL of each module that an inline script loads.
pub fn imports(language: Language, text: &str, found: impl FnMut(String)) {
    match language {
        Language::Module => js::imports(text, found),
        // A classic script can only import by a call. Few do, and many are long.
        Language::Classic if text.contains("import(") => js::imports(text, found),
        Language::ImportMap => import_map(text, found),
        _ => {}
    }
}

fn import_map(json: &str, mut found: impl FnMut(String)) {
    let Ok(map) = serde_json::from_str::<Value>(json) else {
        return;
    };
    let scopes = map["scopes"]
        .as_object()
        .into_iter()
        .flat_map(|scopes| scopes.values());
    let tables = [&map["imports"]]
        .into_iter()
        .chain(scopes)
        .filter_map(Value::as_object);
    for url in tables
        .flat_map(|table| table.values())
        .filter_map(Value::as_str)
    {
        // One that ends in a slash is a prefix, not a module.
        if js::is_url_specifier(url) && !url.ends_with('/') {
            found(url.into());
        }
    }
}

/// Whether an attribute of this name may hold code.
pub fn may_hold_code(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"href")
        || name
            .get(..2)
            .is_some_and(|start| start.eq_ignore_ascii_case(b"on"))
}

/// Calls `found` with each URL that such an attribute sends the browser to.
pub fn navigations_of_attribute(name: &[u8], value: &str, found: impl FnMut(String, Navigation)) {
    let code = if name.eq_ignore_ascii_case(b"href") {
        let Some((scheme, code)) = value.trim_ascii_start().split_once(':') else {
            return;
        };
        if !scheme.eq_ignore_ascii_case("javascript") {
            return;
        }
        percent_decode_str(code).decode_utf8_lossy()
    } else {
        value.into()
    };
    // A link that first asks "Are you sure?" deletes or orders something.
    if !code.contains("confirm(") {
        js::navigations(&code, found);
    }
}
