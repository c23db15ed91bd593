//! Finds the URLs in a page's own JavaScript: in its inline scripts, its event handlers and its
//! `javascript:` links.

use std::borrow::Cow;

use crawlhost_js_urls::{self as js, Navigation, Place};
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// What a `<script>` contains.
#[derive(Clone, Copy, PartialEq)]
pub enum ScriptType {
    Classic,
    Module,
    ImportMap,
    /// Data or a template, which a browser does not run.
    Other,
}

impl ScriptType {
    /// Parses the element's `type` attribute, which is empty if it has none.
    pub fn parse(attribute: &str) -> Self {
        match attribute.trim_ascii().to_ascii_lowercase().as_str() {
            "" => Self::Classic,
            "module" => Self::Module,
            "importmap" => Self::ImportMap,
            mime if is_javascript(mime) => Self::Classic,
            _ => Self::Other,
        }
    }

    pub fn is_code(self) -> bool {
        matches!(self, Self::Classic | Self::Module)
    }
}

fn is_javascript(mime: &str) -> bool {
    ["javascript", "ecmascript", "jscript"]
        .iter()
        .any(|name| mime.contains(name))
}

/// Calls `on_url` with the URL of each module that an inline script loads.
pub fn imports(script_type: ScriptType, text: &str, on_url: impl FnMut(String)) {
    match script_type {
        ScriptType::Module => js::imports(text, on_url),
        // A classic script can only import by a call. Few do, and many are long.
        ScriptType::Classic if text.contains("import(") => js::imports(text, on_url),
        ScriptType::ImportMap => import_map_urls(text, on_url),
        _ => {}
    }
}

/// Calls `on_url` with the URL and the destination of each file that an inline script names.
pub fn files(
    script_type: ScriptType,
    id: Option<&str>,
    text: &str,
    mut on_url: impl FnMut(String, &'static str),
) {
    if script_type.is_code() {
        js::files(text, Place::Page, |url, destination| {
            // A page's data often lists hundreds of pictures that it does not show.
            if destination != "image" {
                on_url(url, destination);
            }
        });
    } else if id == Some("__config") {
        mkdocs_material_files(text, on_url);
    }
}

/// Material for MkDocs puts together the URLs of its search from the settings in each page.
fn mkdocs_material_files(json: &str, mut on_url: impl FnMut(String, &'static str)) {
    let settings = serde_json::from_str::<Value>(json).unwrap_or_default();
    if let (Some(base), Some(worker)) = (settings["base"].as_str(), settings["search"].as_str()) {
        let base = base.trim_end_matches('/');
        on_url(worker.into(), "script");
        on_url(format!("{base}/search/search_index.json"), "fetch");
    }
}

fn import_map_urls(json: &str, mut on_url: impl FnMut(String)) {
    let Ok(map) = serde_json::from_str::<Value>(json) else {
        return;
    };
    specifier_map_urls(&map["imports"], &mut on_url);
    if let Some(scopes) = map["scopes"].as_object() {
        for specifiers in scopes.values() {
            specifier_map_urls(specifiers, &mut on_url);
        }
    }
}

/// Calls `on_url` with each module in one of an import map's tables.
fn specifier_map_urls(specifiers: &Value, on_url: &mut impl FnMut(String)) {
    let Some(specifiers) = specifiers.as_object() else {
        return;
    };
    for url in specifiers.values().filter_map(Value::as_str) {
        // A URL that ends with a slash is a prefix, not a module.
        if js::is_url_specifier(url) && !url.ends_with('/') {
            on_url(url.into());
        }
    }
}

/// Whether an attribute of this name may contain code: it is an `href` or an event handler.
pub fn may_contain_code(name: &[u8]) -> bool {
    let is_event_handler = name
        .get(..2)
        .is_some_and(|start| start.eq_ignore_ascii_case(b"on"));
    is_event_handler || name.eq_ignore_ascii_case(b"href")
}

/// Calls `on_url` with each URL that an `href`'s or an event handler's code navigates to.
pub fn attribute_navigations(name: &[u8], value: &str, on_url: impl FnMut(String, Navigation)) {
    let code = if name.eq_ignore_ascii_case(b"href") {
        javascript_url_code(value)
    } else {
        Some(value.into())
    };
    // A link that first asks "Are you sure?" deletes or orders something.
    if let Some(code) = code
        && !code.contains("confirm(")
    {
        js::navigations(&code, on_url);
    }
}

/// Returns the decoded code of a `javascript:` URL.
fn javascript_url_code(url: &str) -> Option<Cow<'_, str>> {
    let (scheme, code) = url.trim_ascii_start().split_once(':')?;
    if !scheme.eq_ignore_ascii_case("javascript") {
        return None;
    }
    Some(percent_decode_str(code).decode_utf8_lossy())
}
