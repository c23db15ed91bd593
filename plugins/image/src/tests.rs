//! Tests the formats and sizes that the image handler reports.

use crawlhost_sdk::testing::FakePage;

use super::*;

/// Headers of images 31 wide and 17 high.
const SAMPLES: [(&str, &[u8]); 6] = [
    ("png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x1f\0\0\0\x11\x08\0\0\0\0"),
    ("jpeg", b"\xff\xd8\xff\xe0\0\x04\0\0\xff\xc2\0\x0b\x08\0\x11\0\x1f\x01\x01\x11\0"),
    ("gif", b"GIF89a\x1f\0\x11\0\0\0\0"),
    ("webp", b"RIFF\0\0\0\0WEBPVP8X\x0a\0\0\0\0\0\0\0\x1e\0\0\x10\0\0"),
    ("webp", b"RIFF\0\0\0\0WEBPVP8L\x05\0\0\0\x2f\x1e\0\x04\0"),
    ("svg", b"<?xml version='1.0'?><!-- icon --><svg width='31' height='17px'><svg width='1' height='1'/></svg>"),
];

/// The format, width and height, with `-` for one that is absent, or else the error.
fn describe(body: impl AsRef<[u8]>) -> String {
    match FakePage::new("image/png", body).handle(&mut Image) {
        Ok(found) => ["format", "width", "height"]
            .map(|name| found.fields.get(name).map_or("-", String::as_str))
            .join(" "),
        Err(error) => error.message().into(),
    }
}

#[test]
fn the_bytes_give_format_and_size() {
    for (format, body) in SAMPLES {
        assert_eq!(describe(body), format!("\"{format}\" 31 17"));
        let mime = Image.sniff(body, Kind::Asset).unwrap();
        assert!(mime.starts_with(&format!("image/{format}")));
    }
}

#[test]
fn a_jpeg_may_have_long_metadata_first() {
    let segment = [&b"\xff\xe1\xff\xff"[..], &[0; 65_533]].concat();
    let (_, jpeg) = SAMPLES[1];
    let (start_marker, rest) = jpeg.split_at(2);
    let body = [start_marker, &segment, &segment, rest].concat();
    assert_eq!(describe(body), "\"jpeg\" 31 17");
}

#[test]
fn an_svg_is_measured_in_pixels() {
    assert_eq!(
        describe("<svg width='1in' height='25.4mm'/>"),
        "\"svg\" 96 96"
    );
    assert_eq!(
        describe("<svg width='100%' viewBox='0,0, 30 20'/>"),
        "\"svg\" 30 20"
    );
    assert_eq!(
        describe("<svg height='10' viewBox='-1 -1 30 20'/>"),
        "\"svg\" 15 10"
    );
    assert_eq!(
        describe("<svg width='NaN' viewBox='0 0 0 0'/>"),
        "\"svg\" - -"
    );
}

#[test]
fn other_bytes_are_an_error() {
    assert_eq!(
        describe("<html><svg>"),
        "it is not a PNG, JPEG, GIF, WebP or SVG image"
    );
    assert_eq!(
        describe(&SAMPLES[0].1[..18]),
        "its png header is damaged or cut short"
    );
}

#[test]
fn damaged_input_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    for (_, original) in SAMPLES {
        for _ in 0..2_000 {
            let mut body = original.to_vec();
            body[random.usize(..original.len())] = random.u8(..);
            describe(&body[..random.usize(original.len() / 2..=original.len())]);
        }
    }
}
