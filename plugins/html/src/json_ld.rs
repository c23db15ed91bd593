//! A page's JSON-LD, read as plain JSON: contexts are not fetched, and terms are taken to be schema.org's.

use std::slice;

use serde_json::Value;

/// Half of what the host allows for all fields.
const MAX_BYTES: usize = 512 << 10;
const MAX_AUTHORS: usize = 32;

#[derive(Default)]
pub struct JsonLd {
    items: Vec<Value>,
    bytes: usize,
    is_cut: bool,
}

impl JsonLd {
    /// Adds the text of a script, unless it is invalid or too large.
    pub fn add(&mut self, script: &str) {
        if self.bytes + script.len() > MAX_BYTES {
            self.is_cut = true;
            return;
        }
        self.bytes += script.len();
        // Wrappers for old browsers, and raw line breaks in strings, are common.
        let Some((start, end)) = script.find(['{', '[']).zip(script.rfind(['}', ']'])) else {
            return;
        };
        let unwrapped = script
            .split_once("<![CDATA[")
            .and_then(|(_, rest)| Some(rest.rsplit_once("]]>")?.0));
        let json = unwrapped
            .filter(|_| script[start..].starts_with("[CDATA["))
            .or(script.get(start..=end));
        let json = json
            .unwrap_or_default()
            .trim_matches(['/', '*'])
            .replace(['\n', '\r', '\t'], " ");
        // Parsed inside a list, as the host will, so that the limit on nesting is the same.
        if let Ok(Value::Array(values)) = serde_json::from_str(&format!("[{json}]")) {
            self.items.extend(
                values
                    .iter()
                    .flat_map(each)
                    .filter(|item| item.is_object())
                    .cloned(),
            );
        }
    }

    /// Says so if a script was left out for its size.
    pub fn shortfall(&self) -> Option<String> {
        self.is_cut.then(|| {
            format!(
                "its JSON-LD is over {} KiB; some was left out",
                MAX_BYTES >> 10
            )
        })
    }

    pub fn to_json(&self) -> Option<String> {
        serde_json::to_string(&self.items)
            .ok()
            .filter(|_| !self.items.is_empty())
    }

    fn things(&self) -> impl Iterator<Item = &Value> {
        self.items
            .iter()
            .flat_map(|item| each(item.get("@graph").unwrap_or(item)))
    }

    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.things().flat_map(types_of)
    }

    /// Of the page's subject, rather than of its site, its publisher or its picture.
    pub fn property(&self, name: &str) -> Option<&Value> {
        let is_setting = |kind: &str| {
            matches!(kind, "WebSite" | "Person" | "ImageObject" | "Comment")
                || kind.ends_with("Organization")
        };
        let values = self
            .things()
            .filter(|thing| !types_of(thing).any(is_setting))
            .filter_map(|thing| thing.get(name));
        values
            .into_iter()
            .find(|value| !value.is_null() && *value != "")
    }

    pub fn authors(&self) -> Option<String> {
        let authors = each(self.property("author")?).iter().take(MAX_AUTHORS);
        let names: Vec<_> = authors.filter_map(|author| self.name_of(author)).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    fn name_of<'a>(&'a self, author: &'a Value) -> Option<&'a str> {
        let by_reference = || {
            let id = author.get("@id")?;
            self.things()
                .find(|thing| thing.get("@id") == Some(id))?
                .get("name")
        };
        let name = author.get("name").or_else(by_reference).unwrap_or(author);
        name.as_str()
            .filter(|name| !name.trim().is_empty() && !name.starts_with("http"))
    }
}

/// JSON-LD allows a list wherever it allows one value.
fn each(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(slice::from_ref(value), Vec::as_slice)
}

fn types_of(thing: &Value) -> impl Iterator<Item = &str> {
    each(&thing["@type"]).iter().filter_map(Value::as_str)
}
