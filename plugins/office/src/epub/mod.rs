//! Reads an EPUB's chapters in the order of its spine.

mod xhtml;

use std::collections::{HashMap, HashSet};

use crate::document::{Blocks, Document};
use crate::package::{self, NO_DOCUMENT, Package};
use crate::properties::Properties;
use crate::xml::Node;

const MAX_ITEMS: usize = 200_000;

pub fn read(package: &mut Package, document: &mut Document) {
    let path = package
        .required("META-INF/container.xml")
        .and_then(|container| {
            let file = container.root().descendants_named("rootfile").next()?;
            Some(package::resolve("", &file.attribute("full-path")?))
        });
    let Some((tree, path)) = path.and_then(|path| Some((package.required(&path)?, path))) else {
        return package.fail(NO_DOCUMENT);
    };
    if let Some(metadata) = tree.root().child("metadata") {
        document.properties = Properties::read(metadata);
    }
    let encrypted = encrypted_paths(package);
    let mut body = Blocks::default();
    let mut notes = HashMap::new();
    let mut seen = HashSet::new();
    for href in spine(tree.root()) {
        // Some books list each section of a chapter.
        let path = package::resolve(&path, href.split('#').next().unwrap_or_default());
        if document.is_full() || package.is_spent() {
            break;
        } else if !seen.insert(path.clone()) {
            continue;
        } else if encrypted.contains(&path) {
            package.fail("the book is encrypted (DRM)");
        } else if let Some(chapter) = package.required(&path) {
            body.append(xhtml::read(chapter.root(), &path, &mut notes, document));
        }
    }
    document.body = body;
}

/// The address of each chapter, once. The table of contents only repeats their headings.
fn spine(root: Node) -> Vec<String> {
    let list = |name| root.child(name).into_iter().flat_map(Node::children);
    let is_chapter = |item: &Node| {
        let properties = item.attribute("properties").unwrap_or_default();
        let media_type = item.attribute("media-type").unwrap_or_default();
        !properties.split(' ').any(|property| property == "nav")
            && !media_type.starts_with("image/")
    };
    let mut chapters: HashMap<_, _> = list("manifest")
        .filter(is_chapter)
        .take(MAX_ITEMS)
        .filter_map(|item| item.attribute("id").zip(item.attribute("href")))
        .collect();
    list("spine")
        .filter_map(|item| Some(chapters.remove(&item.attribute("idref")?)?.into()))
        .collect()
}

/// Books without DRM list their fonts here, so only a chapter counts.
fn encrypted_paths(package: &mut Package) -> HashSet<String> {
    let tree = package.optional("META-INF/encryption.xml");
    tree.iter()
        .flat_map(|tree| tree.root().descendants_named("CipherReference"))
        .filter_map(|reference| Some(package::resolve("", &reference.attribute("URI")?)))
        .collect()
}
