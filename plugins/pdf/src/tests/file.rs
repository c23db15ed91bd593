//! Tests of a file as a whole: its metadata, its limits and its faults.

use crawlhost_sdk::testing::FakePage;
use crawlhost_sdk::{Handler, Kind};
use hayro_interpret::hayro_syntax as syntax;

use super::support::{BOLD, CODE, File, PLAIN, at, export, file, prose, with_text};
use crate::{DAMAGED, MIME, Pdf, glyphs, strings};

const IMAGE: &str = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q";

fn error(body: &[u8]) -> String {
    export(body).unwrap_err().message().into()
}

#[test]
fn a_crawl_gets_words_links_title_and_pages() {
    let file = File {
        pages: &[at(72, 72, PLAIN, "Harbour  survey")],
        objects: &[
            "<</Type/Annot/Subtype/Link/Rect[72 700 200 730]/A<</S/URI/URI(http://a.test/cited)>>>>",
            "<</Title(Caf\\351 \\204 menu)>>",
        ],
        page: "/Annots[null 3 0 R 3 0 R]",
        trailer: "/Info 4 0 R",
        ..File::default()
    }
    .bytes();
    let found = FakePage::new(MIME, &file).handle(&mut Pdf).unwrap();
    assert_eq!(found.words, "Harbour survey");
    assert_eq!(found.content, None);
    assert_eq!(found.title, "Café — menu");
    assert_eq!(found.fields["pages"], "1");
    assert_eq!(found.hrefs(Kind::Page), ["http://a.test/cited"]);
    assert_eq!(Pdf.sniff(&file, Kind::Page), Some(MIME));
    assert_eq!(Pdf.sniff(b"about %PDF-1.4", Kind::Page), None);
}

#[test]
fn text_is_truncated_only_if_some_is_left_out() {
    let file = syntax::Pdf::new(with_text("(Tide tables ) Tj")).unwrap();
    let part = glyphs::read(&file, 4);
    assert_eq!(part.pages[0].pieces[0].text, "Tide");
    assert!(part.is_truncated);
    let whole = glyphs::read(&file, "Tide tables".len());
    assert_eq!(whole.pages[0].pieces[0].text, "Tide tables");
    assert!(!whole.is_truncated);
}

#[test]
fn strings_decode_by_their_byte_order_mark() {
    assert_eq!(strings::decode(b"\xfe\xff\x04\x2f"), "Я");
    assert_eq!(strings::decode(b"\xa0\xa1\x9e"), "€¡ž");
}

#[test]
fn a_scan_says_that_it_has_no_text() {
    assert_eq!(
        error(&file(&[IMAGE.into()])),
        "the PDF has no text: its pages are images, as in a scan; save it with 'crawlhost get' and run an OCR program on it"
    );
    assert!(error(&file(&[String::new()])).contains("are blank"));
    assert!(error(&with_text("(\\002\\003) Tj")).contains("its fonts do not say"));
}

#[test]
fn a_scan_with_some_text_keeps_it() {
    let recognised = export(file(&[format!(
        "{IMAGE} 3 Tr {}",
        at(72, 300, PLAIN, "Tides")
    )]))
    .unwrap();
    assert_eq!(recognised.words, "Tides");
    assert!(!recognised.fields.contains_key("incomplete"));
    let with_cover = export(file(&[
        at(72, 300, PLAIN, "Tides"),
        IMAGE.into(),
        IMAGE.into(),
    ]))
    .unwrap();
    assert_eq!(with_cover.words, "Tides");
    assert!(with_cover.fields["incomplete"].contains("only images on 2 of 3 pages"));
}

#[test]
fn damaged_and_locked_files_are_errors() {
    assert_eq!(
        [error(b""), error(b"<html>"), error(&with_text("")[..40])],
        [DAMAGED; 3]
    );
    let key = "41".repeat(32);
    let locked = File {
        pages: &[String::new()],
        trailer: &format!(
            "/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>"
        ),
        ..File::default()
    };
    assert_eq!(error(&locked.bytes()), "the PDF needs a password");
}

#[test]
fn damaged_input_never_panics() {
    let original = file(&[at(72, 72, BOLD, "1 Tides") + &at(72, 90, PLAIN, &prose("a", 3))]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut readable = 0;
    for _ in 0..300 {
        let mut body = original.clone();
        for _ in 0..3 {
            body.swap(
                random.usize(..original.len()),
                random.usize(..original.len()),
            );
        }
        readable += usize::from(export(body).is_ok());
    }
    assert!(readable > 0);
}

#[test]
fn no_word_is_lost_wherever_it_is_drawn() {
    let mut random = fastrand::Rng::with_seed(1);
    let fonts = [PLAIN, PLAIN, BOLD, CODE, "F2 18", "F1 6"];
    let starts = [
        "",
        "",
        "\\225 ",
        "1. ",
        "- ",
        "Figure 1: ",
        "\\351 ",
        "..... ",
    ];
    let ends = [
        "",
        ".",
        " pre-",
        " and so the line goes on and on",
        " http://a.test/",
    ];
    for _ in 0..200 {
        let mut pages = vec![String::new(); 3];
        for word in 0..90 {
            let text = format!(
                "{}w{word}x{}",
                random.choice(starts).unwrap(),
                random.choice(ends).unwrap()
            );
            let (x, y) = (
                random.choice([72, 84, 320]).unwrap(),
                60 + 12 * random.i32(0..40),
            );
            pages[word / 30] += &at(x, y, random.choice(fonts).unwrap(), &text);
        }
        let found = export(file(&pages)).unwrap();
        for output in [found.content.unwrap(), found.markdown.unwrap()] {
            let lost = (0..90).find(|word| !output.contains(&format!("w{word}x")));
            assert_eq!(lost, None, "{pages:?}");
        }
    }
}
