//! A handler that knows its type by the first bytes, for servers that mislabel it: M3U playlists.

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};

const M3U: &str = "audio/x-mpegurl";

struct Playlist;

impl Plugin for Playlist {
    fn manifest() -> Manifest {
        Manifest::new("playlist", "0.1.0", "Follows the entries of M3U playlists")
            .handles(M3U, &["m3u"])
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Playlist)
    }
}

impl Handler for Playlist {
    fn sniff(&self, head: &[u8], _: Kind) -> Option<&str> {
        head.starts_with(b"#EXTM3U").then_some(M3U)
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        for line in page
            .text()
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            if let Some(title) = line.strip_prefix("#PLAYLIST:") {
                out.set_title(title);
            } else if !line.starts_with('#') {
                out.add_link(Kind::Page, line);
            }
        }
        Ok(())
    }
}

crawlhost_sdk::plugin!(Playlist: Handler);

#[test]
fn a_playlist_is_recognised_and_read() -> Result {
    let body = "#EXTM3U\n#PLAYLIST:Shanties\n#EXTINF:90,Haul away\nhaul-away\n";
    assert_eq!(Playlist.sniff(body.as_bytes(), Kind::Page), Some(M3U));
    assert_eq!(Playlist.sniff(b"<!doctype html>", Kind::Page), None);
    let found = crawlhost_sdk::testing::FakePage::new(M3U, body).handle(&mut Playlist)?;
    assert_eq!(
        (found.title.as_str(), found.hrefs(Kind::Page)),
        ("Shanties", vec!["haul-away"])
    );
    Ok(())
}
