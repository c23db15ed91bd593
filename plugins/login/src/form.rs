//! A form, with the values that a browser would send if Enter were pressed in it.

use html5gum::StartTag;
use serde_json::{Value, json};

const MAX_FIELDS: usize = 256;

pub type Tag = StartTag<()>;

pub fn attribute(tag: &Tag, name: &str) -> Option<String> {
    let value = tag.attributes.get(name.as_bytes())?;
    Some(String::from_utf8_lossy(value).into_owned())
}

#[derive(Clone, Copy, PartialEq)]
pub enum FieldKind {
    Password,
    /// One that a person types in.
    Text,
    Other,
}

pub struct Field {
    pub name: String,
    /// `None` if it is not sent, as with a box that is not ticked.
    pub value: Option<String>,
    pub kind: FieldKind,
}

#[derive(Default)]
pub struct Form {
    pub id: Option<String>,
    action: String,
    is_post: bool,
    pub fields: Vec<Field>,
    has_button: bool,
}

impl Form {
    pub fn new(tag: &Tag) -> Self {
        Self {
            id: attribute(tag, "id"),
            action: attribute(tag, "action").unwrap_or_default(),
            is_post: attribute(tag, "method").is_some_and(|name| name.eq_ignore_ascii_case("post")),
            ..Self::default()
        }
    }

    pub fn has_password(&self) -> bool {
        (self.fields.iter()).any(|field| field.kind == FieldKind::Password)
    }

    /// Adds an `input`, `button`, `select` or `textarea`. Returns whether that made a field.
    pub fn add(&mut self, tag: &Tag) -> bool {
        let value = attribute(tag, "value");
        let default_type = match tag.name.as_slice() {
            b"button" => "submit",
            b"input" => "text",
            _ => "other",
        };
        let control = attribute(tag, "type").unwrap_or(default_type.into());
        let (kind, value) = match control.to_ascii_lowercase().as_str() {
            "submit" if !self.has_button => {
                self.press(tag);
                (FieldKind::Other, Some(value.unwrap_or_default()))
            }
            "submit" | "button" | "reset" | "image" | "file" => return false,
            // Scripts often enable the button, so only here does `disabled` count.
            _ if attribute(tag, "disabled").is_some() => return false,
            "checkbox" | "radio" => {
                let value = attribute(tag, "checked").map(|_| value.unwrap_or("on".into()));
                (FieldKind::Other, value)
            }
            "password" => (FieldKind::Password, Some(String::new())),
            "hidden" => (FieldKind::Other, Some(value.unwrap_or_default())),
            "other" => (FieldKind::Other, None),
            _ => (FieldKind::Text, Some(value.unwrap_or_default())),
        };
        let name = attribute(tag, "name").unwrap_or_default();
        let is_added = !name.is_empty() && self.fields.len() < MAX_FIELDS;
        if is_added {
            self.fields.push(Field { name, value, kind });
        }
        is_added
    }

    fn press(&mut self, button: &Tag) {
        self.has_button = true;
        if let Some(action) = attribute(button, "formaction") {
            self.action = action;
        }
        if let Some(method) = attribute(button, "formmethod") {
            self.is_post = method.eq_ignore_ascii_case("post");
        }
    }

    pub fn to_json(&self) -> Value {
        let fields = self.fields.iter().map(|field| {
            let kind = match field.kind {
                FieldKind::Password => "password",
                FieldKind::Text => "text",
                FieldKind::Other => "other",
            };
            json!({"name": field.name, "value": field.value, "kind": kind})
        });
        json!({"action": self.action, "is_post": self.is_post, "fields": Value::from_iter(fields)})
    }
}
