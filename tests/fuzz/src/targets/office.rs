//! The handler for office documents. A checksum would stop nearly every change to a real archive,
//! so an input is the parts of one, each after a line `@name`.

use std::io::{Cursor, Write};

use crawlhost_sdk::testing::FakePage;
use crawlhost_sdk::{Handler, Kind};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub fn office(data: &[u8]) {
    let mut handler = office::handler();
    handler.sniff(data, Kind::Page);
    let file = if data.starts_with(b"@") {
        archive(data)
    } else {
        data.to_vec()
    };
    let page = || FakePage::new("application/epub+zip", &file);
    let Ok(exported) = page().exporting().handle(&mut handler) else {
        return;
    };
    let crawled = page().handle(&mut handler).expect("a crawl does less");
    assert_eq!(
        (&crawled.words, &crawled.links),
        (&exported.words, &exported.links)
    );
    assert!(!crawled.words.contains("  ") && !crawled.words.contains("\n\n"));
    assert_eq!(exported.markdown.is_some(), !crawled.words.is_empty());
}

fn archive(data: &[u8]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for line in data.split_inclusive(|&byte| byte == b'\n') {
        // A name that is taken is refused, and its lines then join the part before.
        let _ = match line.strip_prefix(b"@") {
            Some(name) => {
                let name = String::from_utf8_lossy(name.trim_ascii());
                writer
                    .start_file(name, SimpleFileOptions::default())
                    .is_ok()
            }
            None => writer.write_all(line).is_ok(),
        };
    }
    writer.finish().map(Cursor::into_inner).unwrap_or_default()
}
