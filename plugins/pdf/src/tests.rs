//! Tests the PDF handler on small generated files.

use crawlhost_sdk::testing::{FakePage, Found};

use super::*;

/// A file of one page, with `content` as its text operators and `trailer` added to its trailer.
fn pdf(content: &str, trailer: &str) -> Vec<u8> {
    let content = format!("BT /F1 10 Tf 72 720 Td {content} ET");
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>/Annots[null 6 0 R 6 0 R]>>",
        &format!(
            "<</Length {}>>\nstream\n{content}\nendstream",
            content.len()
        ),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        "<</Type/Annot/Subtype/Link/Rect[72 700 200 730]/A<</S/URI/URI(http://a.test/cited)>>>>",
        "<</Title(Caf\\351 \\204 menu)>>",
    ];
    let mut file = String::from("%PDF-1.4\n");
    let mut table = String::from("xref\n0 8\n0000000000 65535 f \n");
    for (index, object) in objects.iter().enumerate() {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{} 0 obj\n{object}\nendobj\n", index + 1);
    }
    format!(
        "{file}{table}trailer\n<</Size 8/Root 1 0 R/Info 7 0 R{trailer}>>\nstartxref\n{}\n%%EOF\n",
        file.len()
    )
    .into()
}

fn handle(body: impl AsRef<[u8]>) -> Result<Found> {
    FakePage::new(MIME, body).handle(&mut Pdf)
}

#[test]
fn a_file_gives_words_links_title_and_pages() {
    let file = pdf("(Harbour  survey) Tj", "");
    let found = handle(&file).unwrap();
    assert_eq!(found.words, "Harbour survey");
    assert_eq!(found.title, "Café — menu");
    assert_eq!(found.fields["pages"], "1");
    assert_eq!(found.hrefs(Kind::Page), ["http://a.test/cited"]);
    assert_eq!(Pdf.sniff(&file, Kind::Page), Some(MIME));
    assert_eq!(Pdf.sniff(b"about %PDF-1.4", Kind::Page), None);
}

#[test]
fn gaps_separate_words_and_paragraphs() {
    let words = |content| handle(pdf(content, "")).unwrap().words;
    assert_eq!(words("[(W) 80 (ide) -300 (gap)] TJ"), "Wide gap");
    assert_eq!(
        words("(one hy-) Tj 0 -12 Td (phen) Tj 0 -12 Td (two) Tj 0 -30 Td (Next) Tj"),
        "one hyphen two\nNext"
    );
    assert_eq!(
        words("2 Tr (outlined) Tj 3 Tr ( scanned) Tj"),
        "outlined scanned"
    );
}

#[test]
fn text_is_truncated_only_if_some_is_left_out() {
    let file = syntax::Pdf::new(pdf("(Tide tables ) Tj", "")).unwrap();
    let part = words::extract(&file, 4);
    assert_eq!(part.words, "Tide");
    assert_eq!(part.truncated_on_page, Some(1));
    let whole = words::extract(&file, "Tide tables".len());
    assert_eq!(whole.words, "Tide tables");
    assert_eq!(whole.truncated_on_page, None);
}

#[test]
fn strings_decode_by_their_byte_order_mark() {
    assert_eq!(strings::decode(b"\xfe\xff\x04\x2f"), "Я");
    assert_eq!(strings::decode(b"\xa0\xa1\x9e"), "€¡ž");
}

#[test]
fn damaged_and_locked_files_are_errors() {
    let error = |body: &[u8]| handle(body).unwrap_err().message().to_owned();
    assert_eq!(
        [error(b""), error(b"<html>"), error(&pdf("", "")[..40])],
        [DAMAGED; 3]
    );
    let key = "41".repeat(32);
    let locked = pdf(
        "",
        &format!("/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>"),
    );
    assert_eq!(error(&locked), "the PDF needs a password");
}

#[test]
fn damaged_input_never_panics() {
    let original = pdf("[(a) -300 (b)] TJ 0 -12 Td (c) Tj", "");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut body = original.clone();
        for _ in 0..3 {
            let first = random.usize(..original.len());
            let second = random.usize(..original.len());
            body.swap(first, second);
        }
        let _ = handle(body);
    }
}
