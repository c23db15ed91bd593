//! The table by which one part refers to others, and to URLs.

use std::collections::BTreeMap;

use crate::package::{self, Package};
use crate::xml::{Node, Tree};

/// As many as the host takes links from a page.
const MAX_RELATIONSHIPS: usize = 100_000;

struct Relationship {
    /// The last segment of its type, such as `styles`.
    kind: String,
    target: String,
    is_external: bool,
}

pub struct Relationships {
    part: String,
    by_id: BTreeMap<String, Relationship>,
}

impl Relationships {
    /// Reads those of a part. Those of the package belong to the empty path.
    pub fn of(package: &mut Package, part: &str) -> Self {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |at| at + 1));
        let tree = package.optional(&format!("{folder}_rels/{name}.rels"));
        let nodes = tree.iter().flat_map(|tree| tree.root().children());
        let entries = nodes.filter_map(|node| {
            let relationship = Relationship {
                kind: node.attribute("Type")?.rsplit('/').next()?.into(),
                target: node.attribute("Target")?.into(),
                is_external: node.has("TargetMode", "External"),
            };
            Some((node.attribute("Id")?.into(), relationship))
        });
        Self {
            part: part.into(),
            by_id: entries.take(MAX_RELATIONSHIPS).collect(),
        }
    }

    /// The URL that an element's `r:id` stands for.
    pub fn url(&self, node: Node) -> Option<&str> {
        let relationship = self.by_id.get(&*node.prefixed_attribute("id")?)?;
        relationship.is_external.then_some(&relationship.target)
    }

    /// The path of the part that an attribute such as `r:id` stands for.
    pub fn path(&self, node: Node, attribute: &str) -> Option<String> {
        self.resolve(self.by_id.get(&*node.prefixed_attribute(attribute)?)?)
    }

    pub fn path_of_kind(&self, kind: &str) -> Option<String> {
        self.resolve(self.by_id.values().find(|related| related.kind == kind)?)
    }

    pub fn read_kind(&self, package: &mut Package, kind: &str) -> Option<Tree> {
        package.optional(&self.path_of_kind(kind)?)
    }

    fn resolve(&self, relationship: &Relationship) -> Option<String> {
        (!relationship.is_external).then(|| package::resolve(&self.part, &relationship.target))
    }
}
