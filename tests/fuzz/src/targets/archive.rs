//! Members, records and captures.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use crawlhost_archive::{
    Archive, Capture, Codec, Compressor, EncodedCapture, Scan, Scanned, WarcWriter, read_capture,
};
use crawlhost_model::link::CaptureLocation;
use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::page::Annotations;
use crawlhost_model::response::{Exchange, Response};

pub fn archive(data: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let mut dice = super::dice(data);
    let (codec, name) = [
        (Codec::Gzip, "crawl-00001.warc.gz"),
        (Codec::Zstd, "crawl-00001.warc.zst"),
    ][dice.usize(..2)];
    let path = folder.path().join(name);
    damage_costs_only_what_it_touches(&path, codec, data, &mut dice);

    // Checksums would stop every mutation, so each piece between form feeds that is a record is packed here.
    let pack = |piece: &[u8]| match codec {
        _ if !piece.starts_with(b"WARC") => piece.to_vec(),
        Codec::Gzip => super::gzip(piece),
        Codec::Zstd => zstd::bulk::compress(piece, 1).unwrap(),
    };
    fs::write(
        &path,
        data.split(|byte| *byte == b'\x0c')
            .flat_map(pack)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    for mut capture in scan(folder.path()).0 {
        capture.payload_key();
        let _ = capture.load_payload(&Archive::new(folder.path(), None));
    }
}

/// The captures, and the number of damaged stretches.
fn scan(folder: &Path) -> (Vec<Capture>, usize) {
    let mut scan =
        Scan::starting_at(&Archive::new(folder, None), CaptureLocation::default()).unwrap();
    let mut captures = Vec::new();
    let mut damages = 0;
    loop {
        let before = scan.position();
        match scan.next_item().unwrap() {
            Some(Scanned::Capture(capture)) => captures.push(*capture),
            Some(Scanned::Damage(damage)) => {
                assert!(u64::from(before.offset) <= damage.start && damage.start < damage.end);
                damages += 1;
            }
            None => return (captures, damages),
        }
    }
}

fn damage_costs_only_what_it_touches(
    path: &Path,
    codec: Codec,
    data: &[u8],
    dice: &mut fastrand::Rng,
) {
    let folder = path.parent().unwrap();
    let mut writer = WarcWriter::open(
        &Archive::new(folder, None),
        codec,
        CaptureLocation::default(),
    )
    .unwrap();
    let mut packer = Compressor::new(codec).unwrap();
    let value = http::HeaderValue::from_bytes(super::first_line(data).0.trim_ascii());
    let headers = value
        .into_iter()
        .map(|value| (http::header::SERVER, value))
        .collect();
    let response = Response {
        status: 200,
        headers,
        body: data.to_vec().into(),
        ..Response::default()
    };
    let link = Link::new("http://a.test/".into(), LinkKind::Page);
    let written = [(); 3].map(|()| {
        let exchange = Exchange {
            started: SystemTime::UNIX_EPOCH,
            request_head: b"GET / HTTP/1.1\r\n\r\n".to_vec(),
            version: http::Version::HTTP_11,
            reason: Vec::new(),
            peer: None,
            response: response.clone(),
        };
        let packed = EncodedCapture::new(&link, exchange, None, dice.bool(), &mut packer).unwrap();
        let mut notes = Annotations {
            error: Some(String::from_utf8_lossy(data).into()),
            ..Annotations::default()
        };
        let appended = writer.append(&link, packed, &mut notes).unwrap();
        writer.flush().unwrap();
        appended
    });
    assert_eq!(
        read_capture(&Archive::new(folder, None), written[1].0)
            .unwrap()
            .response,
        response
    );

    let mut bytes = fs::read(path).unwrap();
    let start = dice.usize(..bytes.len());
    let end = bytes.len().min(start + dice.usize(..=data.len()));
    bytes[start..end].copy_from_slice(&data[..end - start]);
    fs::write(path, bytes).unwrap();
    let (captures, damages) = scan(folder);
    assert!(
        captures.len() >= written.len() || damages > 0,
        "a loss went unreported"
    );
    for (location, size) in written {
        let is_untouched =
            end <= location.offset as usize || location.offset as usize + size as usize <= start;
        let found = captures.iter().find(|capture| capture.location == location);
        assert!(
            !is_untouched || found.is_some_and(|capture| capture.response == response),
            "{location} was lost"
        );
    }
}
