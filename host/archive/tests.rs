use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{CaptureLocation, Link, LinkKind, Provenance};
use crawlhost_model::page::Annotations;
use crawlhost_model::response::{Exchange, Response};

use crate::codec::{Codec, Compressor};
use crate::encode::EncodedCapture;
use crate::files::{Archive, file_name};
use crate::journal::{self, Frame, JournalEncoder, JournalReader, JournalWriter};
use crate::members::Damage;
use crate::reader::read_capture;
use crate::scan::{Scan, Scanned};
use crate::writer::WarcWriter;

fn local(folder: &Path) -> Archive {
    Archive::new(folder, None)
}

fn link(n: usize) -> Link {
    let provenance = Provenance {
        depth: 3,
        hops: 1,
        ..Provenance::default()
    };
    Link {
        provenance,
        referrer: Some("http://a.test/".into()),
        ..Link::new(format!("http://a.test/{n}"), LinkKind::Page)
    }
}

fn response(body: &[u8]) -> Response {
    let headers = [("link", "<a>"), ("link", "<b>"), ("x-empty", "")];
    let headers = headers
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    Response {
        status: 200,
        headers,
        body: body.to_vec().into(),
        ..Response::default()
    }
}

fn append_unflushed(
    writer: &mut WarcWriter,
    codec: Codec,
    n: usize,
    body: &[u8],
    mut annotations: Annotations,
) -> CaptureLocation {
    let exchange = Exchange {
        started: SystemTime::now(),
        request_head: b"GET / HTTP/1.1\r\n\r\n".to_vec(),
        version: http::Version::HTTP_2,
        reason: Vec::new(),
        peer: None,
        response: response(body),
    };
    let mut compressor = Compressor::new(codec).unwrap();
    let capture = EncodedCapture::new(&link(n), exchange, None, true, &mut compressor).unwrap();
    let (location, _) = writer.append(&link(n), capture, &mut annotations).unwrap();
    location
}

fn append(
    writer: &mut WarcWriter,
    codec: Codec,
    n: usize,
    body: &[u8],
    annotations: Annotations,
) -> CaptureLocation {
    let location = append_unflushed(writer, codec, n, body, annotations);
    writer.flush().unwrap();
    location
}

#[test]
fn large_and_small_writes_keep_their_order_and_each_is_announced_once_it_can_be_read() {
    let folder = tempfile::tempdir().unwrap();
    let archive = local(folder.path());
    let mut writer = WarcWriter::open(&archive, Codec::Gzip, CaptureLocation::default()).unwrap();
    let (announce, announced) = std::sync::mpsc::channel();
    let mut state = 1_u32;
    let mut noise = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    for n in 0..30 {
        let length = if n % 3 == 0 { 100 } else { 100_000 };
        let body: Vec<u8> = (0..length).map(|_| noise()).collect();
        let location = append_unflushed(&mut writer, Codec::Gzip, n, &body, Annotations::default());
        let (archive, announce) = (archive.clone(), announce.clone());
        let on_written = move || {
            let is_readable = read_capture(&archive, location).is_ok();
            announce.send((n, is_readable)).unwrap();
        };
        writer.flush_in_background(on_written).unwrap();
    }
    writer.flush().unwrap();
    assert!(announced.try_iter().eq((0..30).map(|n| (n, true))));
}

/// Writes a capture for each body, and returns the file and where each capture starts.
fn write(folder: &Path, codec: Codec, bodies: &[&[u8]]) -> (PathBuf, Vec<CaptureLocation>) {
    let mut writer = WarcWriter::open(&local(folder), codec, CaptureLocation::default()).unwrap();
    let mut locations = Vec::new();
    for (n, body) in bodies.iter().enumerate() {
        locations.push(append(&mut writer, codec, n, body, Annotations::default()));
    }
    (folder.join(file_name(1, codec)), locations)
}

fn scan(folder: &Path) -> (Vec<CaptureLocation>, Vec<Damage>) {
    let mut scan = Scan::starting_at(&local(folder), CaptureLocation::default()).unwrap();
    let mut locations = Vec::new();
    let mut damages = Vec::new();
    while let Some(item) = scan.next_item().unwrap() {
        match item {
            Scanned::Capture(capture) => locations.push(capture.location),
            Scanned::Damage(damage) => damages.push(damage),
        }
    }
    (locations, damages)
}

#[test]
fn a_capture_and_its_revisit_read_back_as_written() {
    for codec in Codec::ALL {
        let folder = tempfile::tempdir().unwrap();
        let mut writer =
            WarcWriter::open(&local(folder.path()), codec, CaptureLocation::default()).unwrap();
        let body = b"one\r\n\r\n\xff";
        let first = append(&mut writer, codec, 1, body, Annotations::default());
        let error = Some("line\r\nWARC-Type: forged".into());
        let second = append(
            &mut writer,
            codec,
            2,
            body,
            Annotations {
                original: Some(first),
                error,
                ..Default::default()
            },
        );
        let copy = read_capture(&local(folder.path()), second).unwrap();
        assert_eq!(copy.link, link(2));
        assert_eq!(copy.response, response(body));
        assert_eq!(copy.duplicate_of, Some(link(1).url));
        assert_eq!(copy.annotations.error.unwrap(), "line  WARC-Type: forged");
    }
}

#[test]
fn a_file_cut_anywhere_keeps_its_whole_captures() {
    for codec in Codec::ALL {
        let folder = tempfile::tempdir().unwrap();
        let (path, locations) = write(folder.path(), codec, &[b"one", b"two"]);
        let whole = fs::read(&path).unwrap();
        for length in locations[1].offset as usize + 1..whole.len() {
            fs::write(&path, &whole[..length]).unwrap();
            let (found, damages) = scan(folder.path());
            assert!(
                found == locations[..1] && damages[0].at_end && damages[0].torn,
                "{codec:?} {length}: {damages:?}"
            );
            damages[0].cut_off().unwrap();
            assert_eq!(
                fs::read(&path).unwrap(),
                whole[..locations[1].offset as usize]
            );
        }
    }
}

#[test]
fn damage_costs_one_capture_even_if_its_body_is_an_archive() {
    for codec in Codec::ALL {
        let inner = tempfile::tempdir().unwrap();
        let folder = tempfile::tempdir().unwrap();
        let nested = fs::read(write(inner.path(), codec, &[b"nested"]).0).unwrap();
        let (path, locations) = write(folder.path(), codec, &[b"one", &nested, b"three"]);
        let whole = fs::read(&path).unwrap();
        let start = locations[1].offset as usize;
        let end = locations[2].offset as usize;
        for at in (start + 12..end).step_by(41) {
            let mut damaged = whole.clone();
            for byte in &mut damaged[at..end.min(at + 12)] {
                *byte ^= 0x55;
            }
            fs::write(&path, damaged).unwrap();
            let (found, damages) = scan(folder.path());
            assert_eq!(found, [locations[0], locations[2]], "{codec:?} {at}");
            assert_eq!(damages.len(), 1, "{codec:?} {at}");
        }
    }
}

#[test]
fn a_torn_journal_is_mended_and_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    let frame = |url: &str| {
        let mut encoder = JournalEncoder::new(0).unwrap();
        encoder.push("now", JournalEvent::Seed(url.into())).unwrap();
        encoder.take().unwrap().0
    };
    fs::write(&path, [frame("a"), frame("b")[..20].to_vec()].concat()).unwrap();
    journal::truncate_torn_end(&path).unwrap();
    JournalWriter::open(&path)
        .unwrap()
        .append(&frame("c"))
        .unwrap();
    let mut reader = JournalReader::open_at(&path, 0).unwrap();
    let mut events = Vec::new();
    while let Some(Frame::Entries(entries)) = reader.next_frame().unwrap() {
        events.extend(entries.into_iter().map(|entry| entry.event));
    }
    assert_eq!(
        events,
        [
            JournalEvent::Seed("a".into()),
            JournalEvent::Seed("c".into())
        ]
    );
}
