//! Reads a page's JSON-LD as plain JSON: contexts are not fetched, and terms are taken to be
//! schema.org's.

use std::slice;

use serde_json::Value;

/// The most JSON-LD that is read from one page. It is half of what the host allows for lists and objects.
const MAX_BYTES: usize = 512 << 10;
const MAX_AUTHORS: usize = 32;

/// The JSON-LD of all of a page's scripts.
#[derive(Default)]
pub struct JsonLd {
    /// The top-level objects.
    items: Vec<Value>,
    /// The size of the scripts that were read.
    bytes: usize,
    /// Whether a script was left out for its size.
    is_truncated: bool,
}

impl JsonLd {
    /// Adds the text of a script, unless it is invalid or too large.
    pub fn add(&mut self, script: &str) {
        if self.bytes + script.len() > MAX_BYTES {
            self.is_truncated = true;
            return;
        }
        self.bytes += script.len();
        let Some(json) = strip_wrapper(script) else {
            return;
        };
        // Raw line breaks in strings are invalid, but common.
        let json = json.replace(['\n', '\r', '\t'], " ");
        // The host will parse it inside a list. Doing the same here gives the same limit on
        // nesting.
        let Ok(Value::Array(values)) = serde_json::from_str(&format!("[{json}]")) else {
            return;
        };
        for item in values.iter().flat_map(as_list) {
            if item.is_object() {
                self.items.push(item.clone());
            }
        }
    }

    /// Returns a notice for the user, if a script was left out for its size.
    pub fn truncation_notice(&self) -> Option<String> {
        if !self.is_truncated {
            return None;
        }
        Some(format!(
            "its JSON-LD is over {} KiB; some was left out",
            MAX_BYTES >> 10
        ))
    }

    /// Returns the top-level objects as a JSON list, if there are any.
    pub fn to_json(&self) -> Option<String> {
        if self.items.is_empty() {
            return None;
        }
        serde_json::to_string(&self.items).ok()
    }

    /// Returns the entities that are described: each top-level object, or the members of its
    /// `@graph`.
    pub fn entities(&self) -> impl Iterator<Item = &Value> {
        self.items
            .iter()
            .flat_map(|item| as_list(item.get("@graph").unwrap_or(item)))
    }

    /// Returns every `@type` of every entity.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.entities().flat_map(types_of)
    }

    /// Returns a property of the page's subject, rather than of its site, its publisher or its
    /// picture.
    pub fn property(&self, name: &str) -> Option<&Value> {
        self.entities()
            .filter(|entity| !types_of(entity).any(is_supporting_type))
            .filter_map(|entity| entity.get(name))
            .find(|value| !value.is_null() && *value != "")
    }

    /// Returns the names of the authors, separated by commas.
    pub fn authors(&self) -> Option<String> {
        let names: Vec<_> = as_list(self.property("author")?)
            .iter()
            .take(MAX_AUTHORS)
            .filter_map(|author| self.author_name(author))
            .collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    /// Returns the name of an author, who may be an object, a reference to one, or a string.
    fn author_name<'a>(&'a self, author: &'a Value) -> Option<&'a str> {
        let name = author
            .get("name")
            .or_else(|| self.resolve(author)?.get("name"))
            .unwrap_or(author);
        name.as_str()
            .filter(|name| !name.trim().is_empty() && !name.starts_with("http"))
    }

    /// Returns the first entity that has the `@id` of `reference`.
    fn resolve(&self, reference: &Value) -> Option<&Value> {
        let id = reference.get("@id")?;
        self.entities().find(|entity| entity.get("@id") == Some(id))
    }
}

/// Returns a script's JSON without the comment or the CDATA section that often wraps it for old
/// browsers.
fn strip_wrapper(script: &str) -> Option<&str> {
    let start = script.find(['{', '['])?;
    let end = script.rfind(['}', ']'])?;
    let json = if script[start..].starts_with("[CDATA[")
        && let Some((_, rest)) = script.split_once("<![CDATA[")
        && let Some((content, _)) = rest.rsplit_once("]]>")
    {
        content
    } else {
        script.get(start..=end)?
    };
    Some(json.trim_matches(['/', '*']))
}

/// Views a value as a list, since JSON-LD allows a list wherever it allows one value.
pub fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Array(values) => values,
        _ => slice::from_ref(value),
    }
}

fn types_of(entity: &Value) -> impl Iterator<Item = &str> {
    as_list(&entity["@type"]).iter().filter_map(Value::as_str)
}

/// Whether entities of this type describe what surrounds a page's subject.
fn is_supporting_type(name: &str) -> bool {
    matches!(name, "WebSite" | "Person" | "ImageObject" | "Comment")
        || name.ends_with("Organization")
}
