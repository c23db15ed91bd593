//! Parses a page as a browser does, so that a selector from a browser's inspector works here.

use crawlhost_selector::{Dom, DomBuilder, Node};
use html5ever::ParseOpts;
use html5ever::tendril::TendrilSink;
use markup5ever_rcdom::{Handle, NodeData, RcDom};

/// The longest `<base>` that is honoured, since a base is repeated in every link.
const MAX_BASE_BYTES: usize = 2_048;

pub fn parse(html: &str) -> Dom<'static> {
    let mut options = ParseOpts::default();
    // No script runs, so what is in `<noscript>` is markup.
    options.tree_builder.scripting_enabled = false;
    let parsed = html5ever::parse_document(RcDom::default(), options).one(html);

    let mut builder = DomBuilder::default();
    // `None` ends an element. A page may nest too deeply for recursion.
    let mut pending = Vec::new();
    push_children(&parsed.document, &mut pending);
    while let Some(step) = pending.pop() {
        let Some(node) = step else {
            builder.close();
            continue;
        };
        match &node.data {
            NodeData::Text { contents } => builder.text(contents.borrow().to_string().into()),
            NodeData::Element { name, attrs, .. } => {
                let attributes = attrs.take().into_iter().map(|attribute| {
                    let name = lower_case(&attribute.name.local);
                    (name.into(), attribute.value.to_string().into())
                });
                builder.open(lower_case(&name.local).into(), attributes.collect());
                pending.push(None);
                push_children(&node, &mut pending);
            }
            _ => {}
        }
    }
    builder.finish()
}

/// Takes the children from their parent, so that each is freed once it has been copied.
fn push_children(node: &Handle, pending: &mut Vec<Option<Handle>>) {
    pending.extend(node.children.take().into_iter().rev().map(Some));
}

fn lower_case(name: &str) -> String {
    name.to_ascii_lowercase()
}

/// What a page says about how to read its values.
pub struct PageContext<'a> {
    pub base_url: String,
    /// Its `lang`, or an empty string.
    pub language: &'a str,
}

impl<'a> PageContext<'a> {
    pub fn of(root: Node<'a>, url: &str) -> Self {
        let base_url = root
            .descendants()
            .filter(|node| node.name() == "base")
            .find_map(|node| node.attribute("href"))
            .map(|href| crawlhost_href::absolute(url, href))
            .filter(|base| base.starts_with("http") && base.len() <= MAX_BASE_BYTES);
        Self {
            base_url: base_url.unwrap_or_else(|| url.into()),
            language: root.attribute("lang").unwrap_or_default(),
        }
    }
}
