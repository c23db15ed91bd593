//! What a scraper makes of a page: records, and word of what it did not find.

use crate::Field;

/// One thing that a page describes, such as a product, for
/// [`Output::add_record`](crate::Output::add_record). Its fields keep their order.
#[derive(Clone, Debug)]
#[must_use]
pub struct Record {
    pub(crate) kind: String,
    /// The members of a JSON object, without its braces.
    members: String,
}

impl Record {
    /// Starts a record of the type that `export --records TYPE` asks for.
    pub fn new(kind: &str) -> Self {
        Self {
            kind: kind.into(),
            members: String::new(),
        }
    }

    /// Adds a field. The names `_type` and `_url` are the host's.
    pub fn field(mut self, name: &str, value: impl Field) -> Self {
        self.start_field(name);
        value.write_json(&mut self.members);
        self
    }

    /// Like [`field`](Self::field), for a value that is already JSON.
    pub fn field_json(mut self, name: &str, json: &str) -> Self {
        self.start_field(name);
        self.members.push_str(json);
        self
    }

    fn start_field(&mut self, name: &str) {
        if !self.members.is_empty() {
            self.members.push(',');
        }
        name.write_json(&mut self.members);
        self.members.push(':');
    }

    pub(crate) fn json(&self) -> String {
        format!("{{{}}}", self.members)
    }
}

/// On which pages an [`Output::check`](crate::Output::check) should pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    /// The user is warned if it passes on no page.
    Somewhere,
    /// The user is warned if it fails on any page.
    Everywhere,
}
