//! A file's title, author, language and dates. All three families take these from Dublin Core.

use crawlhost_markdown::Words;
use crawlhost_sdk::Output;

use crate::xml::Node;

const MAX_VALUE_BYTES: usize = 2_000;
const MAX_AUTHORS: usize = 20;

#[derive(Default)]
pub struct Properties {
    pub title: Option<String>,
    pub language: Option<String>,
    description: Option<String>,
    authors: Vec<String>,
    published: Option<String>,
    modified: Option<String>,
}

impl Properties {
    /// Reads the `coreProperties` of OOXML, the `meta` of ODF or the `metadata` of EPUB.
    pub fn read(list: Node) -> Self {
        let mut properties = Self::default();
        let is_odf = list.name() == "meta";
        let mut first_author = None;
        for node in list.children() {
            let Some(value) = clean(&node.text()) else {
                continue;
            };
            let is_modified =
                node.has("property", "dcterms:modified") || node.has("event", "modification");
            let field = match node.name() {
                "title" => &mut properties.title,
                "language" => &mut properties.language,
                "description" => &mut properties.description,
                "creator" if properties.authors.len() < MAX_AUTHORS => {
                    properties.authors.push(value);
                    continue;
                }
                "initial-creator" => &mut first_author,
                "modified" => &mut properties.modified,
                "date" | "meta" if is_odf || is_modified => &mut properties.modified,
                "created" | "creation-date" | "date" => &mut properties.published,
                _ => continue,
            };
            field.get_or_insert(value);
        }
        // In ODF, the creator is whoever saved the file last.
        if let Some(author) = first_author {
            properties.authors = vec![author];
        }
        properties
    }

    /// Sets the fields, under the names that the `html` plugin uses.
    pub fn set_fields(&self, out: &mut Output) {
        let author = clean(&self.authors.join(", "));
        for (name, value) in [
            ("language", &self.language),
            ("description", &self.description),
            ("author", &author),
            ("published", &self.published),
            ("modified", &self.modified),
        ] {
            if let Some(value) = value {
                out.set_field(name, value);
            }
        }
    }

    /// Takes the language of the default style, if the properties name none.
    pub fn default_language(&mut self, tag: &str) {
        if self.language.is_none() && !matches!(tag, "zxx" | "none" | "x-none") {
            self.language = clean(tag);
        }
    }
}

fn clean(value: &str) -> Option<String> {
    let mut words = Words::default();
    words.push(&value[..value.floor_char_boundary(MAX_VALUE_BYTES)]);
    Some(words.text().to_owned()).filter(|value| !value.is_empty())
}
