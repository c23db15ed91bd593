//! The fields `meta` and `favicon`, which pass on what a page declares without interpreting it.

use crawlhost_sdk::Output;
use serde_json::{Map, Value};

use crate::base_url::BaseUrl;
use crate::metadata::set_url_field;
use crate::microsyntax::has_token;
use crate::tree::{Node, Tree};

/// The most JSON in `meta`. With `json_ld` and `images`, it fits in the host's limit on fields.
const MAX_BYTES: usize = 128 << 10;
/// The brackets, colon and comma around a name and its value.
const PUNCTUATION_BYTES: usize = 4;
/// A page may declare icons without end, and each takes time to resolve.
const MAX_ICONS_TRIED: usize = 16;

pub fn write(tree: &Tree, base: &BaseUrl, out: &mut Output) {
    let named = |name| (tree.root().live_elements()).filter(move |element| element.name() == name);
    let mut tags = MetaTags::default();
    named("meta").for_each(|meta| tags.read(meta));
    out.set_field_json("meta", &Value::from(tags.values).to_string());
    if tags.is_truncated {
        let limit = MAX_BYTES >> 10;
        let notice = format!("its <meta> elements are over {limit} KiB; some were left out");
        out.set_field("incomplete", notice);
    }

    let mut icons = named("link").filter_map(icon_href).take(MAX_ICONS_TRIED);
    let icon = icons.find_map(|href| base.resolve_http(&href));
    set_url_field(out, "favicon", icon.as_deref(), base);
}

fn icon_href(link: Node) -> Option<String> {
    let [rel, href] = link.attributes(["rel", "href"]);
    has_token(&rel?, "icon").then(|| href.unwrap_or_default().into())
}

#[derive(Default)]
struct MetaTags {
    /// A string for each name, or a list of them if the name is repeated.
    values: Map<String, Value>,
    bytes: usize,
    is_truncated: bool,
}

impl MetaTags {
    fn read(&mut self, meta: Node) {
        let [content, names @ ..] = meta.attributes(["content", "name", "property", "itemprop"]);
        let Some(content) = content else { return };
        let mut names: Vec<_> = (names.iter().flatten())
            .map(|name| name.trim().to_lowercase())
            .filter(|name| !name.is_empty())
            .collect();
        // An element that has one name in two attributes does not repeat it.
        names.sort();
        names.dedup();
        for name in names {
            self.add(name, &content);
        }
    }

    fn add(&mut self, name: String, content: &str) {
        let json_size = |text: &str| Value::from(text).to_string().len();
        let bytes = self.bytes + json_size(&name) + json_size(content) + PUNCTUATION_BYTES;
        if bytes > MAX_BYTES {
            self.is_truncated = true;
            return;
        }
        self.bytes = bytes;
        match self.values.entry(name).or_insert(Value::Null) {
            vacant @ Value::Null => *vacant = content.into(),
            Value::Array(list) => list.push(content.into()),
            single => *single = Value::Array(vec![single.take(), content.into()]),
        }
    }
}
