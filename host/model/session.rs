//! What the `login` plugin reads from a response in a crawl that is signed in.

use serde::Deserialize;

/// Whether a response was made for a visitor who is signed in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// The page offers to sign out.
    In,
    #[default]
    Unknown,
    /// A stranger would get this response, but so might a member.
    Doubtful,
    /// The response is a demand to sign in, and not the page.
    Out,
}

/// Which session a request was sent in.
#[derive(Clone, Copy, Default)]
pub struct SessionTag {
    /// Grows each time that the session is opened or checked.
    pub number: u32,
    /// True for the first page after that, which is sent alone.
    pub is_first: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub standing: Standing,
    /// The forms that have a password field.
    pub forms: Vec<Form>,
    /// An error that the page shows.
    pub notice: Option<String>,
    #[serde(skip)]
    pub status: u16,
    /// A redirect's target, as written.
    #[serde(skip)]
    pub location: Option<String>,
    /// The page's base URL, as written.
    #[serde(skip)]
    pub base: Option<String>,
    /// Why the plugin could not read the response.
    #[serde(skip)]
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Form {
    /// As written, and empty for the page's own URL.
    pub action: String,
    pub is_post: bool,
    pub fields: Vec<Field>,
}

impl Form {
    pub fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name)
    }
}

#[derive(Deserialize)]
pub struct Field {
    pub name: String,
    /// `None` if a browser would leave the field out.
    pub value: Option<String>,
    pub kind: FieldKind,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    Password,
    /// One that a person types in.
    Text,
    Other,
}
