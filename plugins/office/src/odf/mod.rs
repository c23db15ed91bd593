//! Reads OpenDocument: ODT, ODS and ODP, which share their paragraphs, lists and tables.

mod body;
mod lists;
mod slides;
mod styles;
mod tables;

use self::body::Reader;
use self::styles::Stylesheet;
use crate::document::Document;
use crate::package::{NEEDS_PASSWORD, NO_DOCUMENT, Package};
use crate::properties::Properties;

fn is_encrypted(package: &mut Package) -> bool {
    let manifest = package.optional("META-INF/manifest.xml");
    manifest.is_some_and(|tree| {
        tree.root()
            .descendants_named("encryption-data")
            .next()
            .is_some()
    })
}

pub fn read(package: &mut Package, document: &mut Document) {
    if is_encrypted(package) {
        return package.fail(NEEDS_PASSWORD);
    }
    if let Some(tree) = package.optional("meta.xml")
        && let Some(meta) = tree.root().child("meta")
    {
        document.properties = Properties::read(meta);
    }
    let mut styles = Stylesheet::default();
    if let Some(tree) = package.optional("styles.xml")
        && let Some(named) = tree.root().child("styles")
    {
        styles.read(named);
        if let Some(tag) = styles::default_language(named) {
            document.properties.default_language(&tag);
        }
    }
    let Some(content) = package.required("content.xml") else {
        return;
    };
    if let Some(automatic) = content.root().child("automatic-styles") {
        styles.read(automatic);
    }
    let part = |name| content.root().at(&["body", name]);
    let mut reader = Reader {
        package,
        document,
        styles: &styles,
        lists: Default::default(),
    };
    if let Some(text) = part("text") {
        reader.document.body = reader.blocks(text);
    } else if let Some(spreadsheet) = part("spreadsheet") {
        reader.document.body = reader.sheets(spreadsheet);
    } else if let Some(presentation) = part("presentation") {
        reader.document.body = reader.slides(presentation);
    } else {
        package.fail(NO_DOCUMENT);
    }
}
