use super::docx::docx;
use super::fixtures::fixture;
use super::odf::odf;
use super::xlsx::xlsx;
use super::{error, markdown, ooxml, page, zip};
use crate::Office;
use crate::document::Document;
use crate::package::Package;

#[test]
fn a_part_that_is_read_over_and_over_uses_up_the_budget() {
    let slide = format!("<sld>{}</sld>", " ".repeat(1 << 20));
    let list = "<sldId r:id='1.xml'/>".repeat(1_000);
    let file = ooxml(
        &format!("<presentation><sldIdLst>{list}</sldIdLst></presentation>"),
        &[("slide", "1.xml", &slide)],
    );
    assert_eq!(
        error(&file),
        "the file unpacks to over 40 MiB, and was cut in 1.xml"
    );
}

#[test]
fn entities_are_not_expanded() {
    let main = "<!DOCTYPE d [<!ENTITY a 'tide'><!ENTITY b '&a;&a;'><!ENTITY c SYSTEM 'other.xml'>]>\
        <document><p><t>&b; &c;</t></p></document>";
    assert_eq!(markdown(&ooxml(main, &[])), r"\&b; \&c;");
}

#[test]
fn repetition_is_cut() {
    let body = "<spreadsheet><table><table-row number-rows-repeated='1048576'>\
        <table-cell number-columns-repeated='16384'><p>a</p></table-cell></table-row></table></spreadsheet>";
    assert_eq!(
        error(&odf("", body)),
        "the text has over 500000 cells or runs, and was cut"
    );

    let strings = format!("<sst><si><t>{}</t></si></sst>", "a".repeat(1 << 20));
    let rows = "<row><c t='s'><v>0</v></c></row>".repeat(10_000);
    let file = xlsx("", &rows, &[("sharedStrings", "t.xml", &strings)]);
    assert_eq!(error(&file), "the text is over 8 MiB, and was cut");
}

#[test]
fn deep_nesting_is_cut_and_what_came_before_is_kept() {
    let file = docx(
        &format!("<p><t>Tides</t></p>{}", "<tbl><tr><tc>".repeat(10_000)),
        &[],
    );
    assert_eq!(
        error(&file),
        "main.xml cannot be read to its end: its elements nest more than 128 deep"
    );
    let mut document = Document::default();
    crate::ooxml::read(&mut Package::open(file).unwrap(), &mut document);
    assert_eq!(document.body.flatten().to_line(), "Tides");
}

#[test]
fn stray_end_tags_are_borne_only_so_far() {
    let file = |count| docx(&format!("{}<p><t>Tides</t></p>", "</b>".repeat(count)), &[]);
    assert_eq!(markdown(&file(100)), "Tides");
    assert!(error(&file(20_000)).ends_with("it is not well formed"));
}

#[test]
fn loops_and_chains_end() {
    let styles = "<style name='A' family='paragraph' parent-style-name='A'/>";
    let framed =
        "<p style-name='A'><text-box><list><list-item><p>a</p></list-item></list></text-box></p>";
    let body = format!(
        "<text><list><list-item>{}</list-item></list></text>",
        framed.repeat(20_000)
    );
    assert_eq!(markdown(&odf(styles, &body)).matches("- a").count(), 20_000);
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let whole = docx("<p><t>Tides</t></p>", &[]);
    let mut altered = whole.clone();
    altered[whole.windows(5).position(|it| it == b"Tides").unwrap()] = b'S';
    let mut compound = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec();
    compound.resize(1024, 0);
    let stream_name = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes);
    let encrypted: Vec<_> = compound.iter().copied().chain(stream_name).collect();
    let manifest = "<manifest><file-entry><encryption-data/></file-entry></manifest>";
    for (file, expected) in [
        (whole[..whole.len() / 2].to_vec(), "damaged or cut short"),
        (
            altered,
            "main.xml cannot be unpacked: its checksum is wrong",
        ),
        (b"<html>Sign in</html>".to_vec(), "not an office document"),
        (zip(&[("a.txt", "")]), "holds no document"),
        (compound, "binary format"),
        (encrypted, "needs a password"),
        (
            zip(&[("META-INF/manifest.xml", manifest)]),
            "needs a password",
        ),
    ] {
        let error = error(&file);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn damage_anywhere_gives_an_error_or_the_same_text() {
    let mut random = fastrand::Rng::with_seed(1);
    let whole = fixture("pandoc.epub");
    let words = page(&whole).handle(&mut Office).unwrap().words;
    for _ in 0..500 {
        let mut file = whole.clone();
        file[random.usize(..whole.len())] = random.u8(..);
        if let Ok(found) = page(&file).handle(&mut Office) {
            assert_eq!(found.words, words);
        }
    }
}
