//! Writes PDF files and runs the handler on them.

use crawlhost_sdk::Result;
use crawlhost_sdk::testing::{FakePage, Found};

use crate::{MIME, Pdf};

pub const PLAIN: &str = "F1 10";
pub const BOLD: &str = "F2 10";
pub const CODE: &str = "F3 10";
pub const SMALL: &str = "F1 8";

/// The parts of a file. Its pages are the objects from 20 on, with their contents between them.
#[derive(Default)]
pub struct File<'a> {
    pub pages: &'a [String],
    /// The objects from 3 on.
    pub objects: &'a [&'a str],
    // Entries to add to these dictionaries.
    pub catalog: &'a str,
    pub page: &'a str,
    pub trailer: &'a str,
}

impl File<'_> {
    pub fn bytes(&self) -> Vec<u8> {
        let count = self.pages.len();
        let kids: String = (0..count).map(|n| format!("{} 0 R ", 20 + 2 * n)).collect();
        let mut objects = vec![
            format!("<</Type/Catalog/Pages 2 0 R{}>>", self.catalog),
            format!("<</Type/Pages/Kids[{kids}]/Count {count}>>"),
        ];
        objects.extend(self.objects.iter().map(|&object| object.into()));
        objects.resize(19, "null".into());
        let fonts: String = (1..)
            .zip(["Helvetica", "Helvetica-Bold", "Courier"])
            .map(|(n, name)| format!("/F{n}<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[1/fi]>>>>"))
            .collect();
        for content in self.pages {
            objects.push(format!(
                "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {} 0 R/Resources<</Font<<{fonts}>>>>{}>>",
                objects.len() + 2,
                self.page
            ));
            objects.push(format!(
                "<</Length {}>>\nstream\n{content}\nendstream",
                content.len()
            ));
        }
        let size = objects.len() + 1;
        let mut file = String::from("%PDF-1.4\n");
        let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
        for (index, object) in objects.iter().enumerate() {
            table += &format!("{:010} 00000 n \n", file.len());
            file += &format!("{} 0 obj\n{object}\nendobj\n", index + 1);
        }
        let (trailer, start) = (self.trailer, file.len());
        format!("{file}{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{start}\n%%EOF\n").into()
    }
}

/// Draws the lines of `text` 12 points apart, from `y` points under the page's top.
pub fn at(x: i32, y: i32, font: &str, text: &str) -> String {
    let lines: String = text
        .lines()
        .map(|line| format!("({line}) Tj T* "))
        .collect();
    format!("BT /{font} Tf 12 TL {x} {} Td {lines}ET\n", 792 - y)
}

/// A file of one page, with `operators` in a text object.
pub fn with_text(operators: &str) -> Vec<u8> {
    file(&[format!("BT /{PLAIN} Tf 72 500 Td {operators} ET")])
}

pub fn file(pages: &[String]) -> Vec<u8> {
    File {
        pages,
        ..File::default()
    }
    .bytes()
}

pub fn export(body: impl AsRef<[u8]>) -> Result<Found> {
    FakePage::new(MIME, body).exporting().handle(&mut Pdf)
}

pub fn text(pages: &[String]) -> String {
    export(file(pages)).unwrap().content.unwrap()
}

pub fn markdown(pages: &[String]) -> String {
    export(file(pages)).unwrap().markdown.unwrap()
}

/// Returns full lines of one unfinished sentence, each of which starts with `name` and its number.
pub fn prose(name: &str, lines: usize) -> String {
    (0..lines)
        .map(|n| format!("{name}{n} and the tide ran on over the flats until\n"))
        .collect()
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
