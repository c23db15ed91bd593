//! The field `images`: one URL for each of a page's `<img>` elements.

use crawlhost_sdk::Output;
use foldhash::HashSet;
use serde_json::Value;

use crate::base_url::BaseUrl;
use crate::microsyntax::srcset_urls;
use crate::tree::{Node, Tree};

/// The attributes that may have an image's URL, best first. An image that loads lazily has a
/// placeholder as its `src`.
pub const SOURCE_ATTRIBUTES: [&str; 4] = ["data-src", "data-lazy-src", "data-original", "src"];
/// The most JSON in `images`. With `json_ld` and `meta`, it fits in the host's limit on fields.
const MAX_BYTES: usize = 256 << 10;
/// Repeats add nothing to the field, but each takes time to resolve.
const MAX_ELEMENTS: usize = 20_000;

pub fn write(tree: &Tree, base: &BaseUrl, out: &mut Output) {
    let images = (tree.root().live_elements()).filter(|element| element.name() == "img");
    let mut seen = HashSet::default();
    let mut urls = Vec::new();
    let mut bytes = 0;
    for (index, image) in images.enumerate() {
        let url = source(image, base).filter(|url| seen.insert(url.clone()));
        let url = url.map(Value::from);
        bytes += url
            .as_ref()
            .map_or(0, |url| url.to_string().len() + ",".len());
        if bytes > MAX_BYTES || index >= MAX_ELEMENTS {
            out.set_field("incomplete", "it has too many images; some were left out");
            break;
        }
        urls.extend(url);
    }
    out.set_field_json("images", &Value::from(urls).to_string());
}

fn source(image: Node, base: &BaseUrl) -> Option<String> {
    let sources = image.attributes(SOURCE_ATTRIBUTES);
    let sets = image.attributes(["data-srcset", "srcset"]);
    let first_of_each_set = (sets.iter().flatten()).filter_map(|set| srcset_urls(set).next());
    (sources.iter().flatten())
        .map(|href| &**href)
        .chain(first_of_each_set)
        .find_map(|href| base.resolve_http(href))
}
