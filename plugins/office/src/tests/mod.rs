mod docx;
mod epub;
mod fixtures;
mod hostile;
mod markup;
mod odf;
mod pptx;
mod xlsx;

use std::io::{Cursor, Write};

use crawlhost_sdk::testing::{FakePage, Found};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::Office;
use crate::format::TYPES;

const URL: &str = "https://example.test/files/report";

fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        writer
            .start_file(*name, SimpleFileOptions::default())
            .unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A table of relationships, from kinds and targets. Each one's ID is its target.
fn relationships(targets: &[(&str, &str)]) -> String {
    let entry = |(kind, target): &(&str, &str)| {
        let mode = if *kind == "hyperlink" {
            "External"
        } else {
            "Internal"
        };
        format!(
            "<Relationship Id='{target}' Type='x/{kind}' Target='{target}' TargetMode='{mode}'/>"
        )
    };
    format!(
        "<Relationships>{}</Relationships>",
        targets.iter().map(entry).collect::<String>()
    )
}

/// An OOXML file with this main part, which refers to other parts by kind, path and content.
fn ooxml(main: &str, related: &[(&str, &str, &str)]) -> Vec<u8> {
    let top = relationships(&[("officeDocument", "main.xml")]);
    let targets: Vec<_> = related
        .iter()
        .map(|&(kind, path, _)| (kind, path))
        .collect();
    let own = relationships(&targets);
    let mut parts = vec![
        ("_rels/.rels", &*top),
        ("main.xml", main),
        ("_rels/main.xml.rels", &own),
    ];
    parts.extend(related.iter().map(|&(_, path, content)| (path, content)));
    zip(&parts)
}

fn page(file: &[u8]) -> FakePage {
    FakePage::new(TYPES[0].0, file).url(URL)
}

#[track_caller]
fn export(file: &[u8]) -> Found {
    page(file).exporting().handle(&mut Office).unwrap()
}

#[track_caller]
fn markdown(file: &[u8]) -> String {
    export(file).markdown.unwrap_or_default().trim_end().into()
}

#[track_caller]
fn error(file: &[u8]) -> String {
    let result = page(file).exporting().handle(&mut Office);
    result.expect_err("the file has an error").message().into()
}
