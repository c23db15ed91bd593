//! The journal's frames and lines.

use std::fs;
use std::path::Path;

use crawlhost_archive::journal::{Frame, JournalEncoder, JournalReader, truncate_torn_end};
use crawlhost_model::journal::JournalEvent;

fn events(path: &Path) -> Vec<JournalEvent> {
    let mut reader = JournalReader::open_at(path, 0).unwrap();
    let mut events = Vec::new();
    let mut position = 0;
    while let Some(frame) = reader.next_frame().unwrap() {
        assert!(reader.position() > position);
        position = reader.position();
        if let Frame::Entries(entries) = frame {
            events.extend(entries.into_iter().map(|entry| entry.event));
        }
    }
    events
}

fn frame(events: &[JournalEvent]) -> Vec<u8> {
    let mut encoder = JournalEncoder::new(0).unwrap();
    for event in events {
        encoder.push("now", event.clone()).unwrap();
    }
    encoder.take().unwrap().0
}

pub fn journal(data: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path();
    let read = |bytes: &[u8]| {
        fs::write(path, bytes).unwrap();
        events(path)
    };

    // As lines: what is understood is written back the same.
    let mut understood = read(&zstd::bulk::compress(data, 1).unwrap());
    understood.push(JournalEvent::Seed(String::from_utf8_lossy(data).into()));
    let whole = frame(&understood);
    assert_eq!(read(&whole), understood);

    // As a write that a kill cut short: mending removes just that.
    fs::write(
        path,
        [&whole, &whole[..super::dice(data).usize(..whole.len())]].concat(),
    )
    .unwrap();
    truncate_torn_end(path).unwrap();
    assert_eq!(fs::read(path).unwrap(), whole);

    // As rubbish between frames: both survive, and mending loses nothing.
    let found = read(&[&whole, data, &whole].concat());
    assert!(
        found.starts_with(&understood)
            && found.ends_with(&understood)
            && found.len() >= 2 * understood.len()
    );
    truncate_torn_end(path).unwrap();
    assert_eq!(events(path), found);
}
