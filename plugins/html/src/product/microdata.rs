//! Reads microdata and RDFa into the shape of JSON-LD, so that one reader serves all three.

use serde_json::{Map, Value};

use crate::tree::{Node, Tree};
use crate::words::truncate;

const MAX_VALUES: usize = 4_096;
const MAX_VALUE_BYTES: usize = 400;
/// The most nodes that are read for a value. Properties may nest, so this keeps the time linear.
const MAX_VALUE_NODES: usize = 64;

/// Whether a page's source may have RDFa. Searching it is cheaper than reading every tag.
pub fn may_have_rdfa(source: &str) -> bool {
    source.contains("typeof=")
}

/// Returns the items that are no property of another.
pub fn items(tree: &Tree) -> Vec<Value> {
    let mut reader = Reader::default();
    let mut loose = Map::new();
    reader.read_children(tree.root(), &mut loose);
    // Misnested markup leaves an offer outside its product.
    if let Some(offers) = loose.remove("offers") {
        reader
            .items
            .extend(offers.as_array().into_iter().flatten().cloned());
    }
    reader.items
}

#[derive(Default)]
struct Reader {
    items: Vec<Value>,
    value_count: usize,
}

impl Reader {
    fn read_children(&mut self, parent: Node, item: &mut Map<String, Value>) {
        for child in parent.children() {
            if !child.is_text() && child.name() != "template" && self.value_count < MAX_VALUES {
                self.read(child, item);
            }
        }
    }

    fn read(&mut self, element: Node, item: &mut Map<String, Value>) {
        let [itemprop, property, itemtype, type_of] =
            element.attributes(["itemprop", "property", "itemtype", "typeof"]);
        let names = itemprop.or(property);
        let name = names.as_deref().and_then(|n| n.split_whitespace().next());
        let value = if let Some(kind) = itemtype.or(type_of) {
            self.value_count += 1;
            let mut inner = Map::from_iter([("@type".into(), local_name(&kind).into())]);
            self.read_children(element, &mut inner);
            Value::Object(inner)
        } else {
            self.read_children(element, item);
            if name.is_none() {
                return;
            }
            self.value_count += 1;
            value_of(element).into()
        };
        // A page's own product is sometimes given a property that has no item to belong to.
        let is_stray = value.is_object() && name.is_some_and(|name| name.starts_with("mainEntity"));
        let Some(name) = name.filter(|_| !is_stray) else {
            return self.items.push(value);
        };
        if let Value::Array(values) = item.entry(local_name(name)).or_insert(Value::Array(vec![])) {
            values.push(value);
        }
    }
}

/// Returns a term without its vocabulary's URL or prefix.
pub fn local_name(term: &str) -> &str {
    let term = term.trim().trim_end_matches('/');
    term.rsplit(['/', ':', '#']).next().unwrap_or(term)
}

fn value_of(element: Node) -> String {
    let [content, value, href, resource] =
        element.attributes(["content", "value", "href", "resource"]);
    let link = href.filter(|_| element.name() != "a");
    if let Some(value) = content.or(value).or(link).or(resource) {
        return truncate(&value, MAX_VALUE_BYTES).into();
    }
    let mut text = String::new();
    for node in element.descendants().take(MAX_VALUE_NODES) {
        if node.is_text() && !node.is_blank_text() && text.len() < MAX_VALUE_BYTES {
            text += truncate(node.text().trim(), MAX_VALUE_BYTES);
            text.push(super::amount::SEAM);
        }
    }
    text
}
