//! Reads Office Open XML: DOCX, XLSX and PPTX.

mod docx;
mod pptx;
mod relationships;
mod xlsx;

use self::relationships::Relationships;
use crate::document::Document;
use crate::package::{NO_DOCUMENT, Package};
use crate::properties::Properties;

pub fn read(package: &mut Package, document: &mut Document) {
    let top = Relationships::of(package, "");
    if let Some(core) = top.read_kind(package, "core-properties") {
        document.properties = Properties::read(core.root());
    }
    let Some(path) = top.path_of_kind("officeDocument") else {
        return package.fail(NO_DOCUMENT);
    };
    if path.ends_with(".bin") {
        return package.fail("the file is in a binary format (XLSB), which is not read");
    }
    let related = Relationships::of(package, &path);
    let Some(main) = package.required(&path) else {
        return;
    };
    match main.root().name() {
        "document" => docx::read(package, &related, main, document),
        "workbook" => xlsx::read(package, &related, main.root(), document),
        "presentation" => pptx::read(package, &related, main.root(), document),
        _ => package.fail(NO_DOCUMENT),
    }
}
