//! Tests the sitemap handler on each format, whole and damaged.

use std::io::Write;

use crawlhost_sdk::testing::{FakePage, Found, logs};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;

const URLSET: &str =
    "<?xml version='1.0'?><!-- generated --><urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'>
    <url><image:loc>no</image:loc><image:image><loc>no</loc></image:image><priority>0.8</priority>
      <loc>\n http://a.test/?a=1&amp;b=2&c=3 </loc><lastmod>2024-05-01</lastmod><changefreq>daily</changefreq></url>
    <url><lastmod>2020</lastmod></url>
    <url><loc><![CDATA[http://a.test/é&]]></loc></url></urlset>";
const URLS: [&str; 2] = ["http://a.test/?a=1&b=2&c=3", "http://a.test/é&"];

fn handle(body: impl AsRef<[u8]>) -> Result<Found> {
    FakePage::new(XML, body)
        .found_as(Kind::Sitemap)
        .handle(&mut Sitemap)
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_urlset_gives_pages_with_their_attributes() {
    let found = handle(URLSET).unwrap();
    assert_eq!(found.hrefs(Kind::Page), URLS);
    let attributes = |index: usize| {
        ["lastmod", "priority", "changefreq"].map(|name| found.links[index].1.attribute(name))
    };
    assert_eq!(
        attributes(0),
        [Some("2024-05-01"), Some("0.8"), Some("daily")]
    );
    assert_eq!(attributes(1), [None; 3]);
    assert_eq!(found.fields["entries"], "2");
}

#[test]
fn an_index_gives_sitemaps_whatever_its_prefix() {
    let found = handle(
        "<s:sitemapindex xmlns:s='x'><s:sitemap><s:loc>/1.gz</s:loc></s:sitemap></s:sitemapindex>",
    );
    assert_eq!(found.unwrap().hrefs(Kind::Sitemap), ["/1.gz"]);
}

#[test]
fn compression_and_encoding_make_no_difference() {
    let with_bom = format!("\u{feff}{URLSET}");
    let utf16: Vec<u8> = with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let list = format!("\r\n# pages\r\n {}\r\nnot a URL\r\n{}", URLS[0], URLS[1]);
    for body in [with_bom.into_bytes(), utf16, list.into_bytes()] {
        let in_two_members = [gzip(&body[..9]), gzip(&body[9..])].concat();
        for body in [gzip(&body), in_two_members, body] {
            assert!(Sitemap.sniff(&body, Kind::Sitemap).is_some());
            assert_eq!(handle(body).unwrap().hrefs(Kind::Page), URLS);
        }
    }
}

#[test]
fn what_precedes_an_error_is_kept() {
    let found = handle(&URLSET[..URLSET.len() - 25]).unwrap();
    assert_eq!(found.hrefs(Kind::Page), URLS[..1]);
    assert!(
        found.fields["incomplete"].contains("bad XML on line 6"),
        "{found:?}"
    );
    assert!(logs()[0].ends_with("kept the 1 entries before that"));

    let compressed = gzip(
        (0..5_000)
            .map(|page| format!("http://a.test/{page}/end\n"))
            .collect::<String>(),
    );
    let found = handle(&compressed[..compressed.len() / 2]).unwrap();
    assert!(found.links.len() > 1_000);
    for (_, link) in &found.links {
        assert!(link.href.ends_with("/end"));
    }
}

#[test]
fn a_truncated_list_ends_at_its_last_whole_line() {
    let compressed = gzip("http://a.test/1\rhttp://a.test/?a>b");
    assert_eq!(
        handle(&compressed[..compressed.len() - 4])
            .unwrap()
            .hrefs(Kind::Page),
        ["http://a.test/1"]
    );
}

#[test]
fn truncation_gives_no_partial_url() {
    let list = URLS.join("\n");
    for whole in [URLSET.into(), gzip(URLSET), gzip(list)] {
        for end in 0..whole.len() {
            let found = handle(&whole[..end]).unwrap_or_default();
            assert!(URLS.starts_with(&found.hrefs(Kind::Page)), "{found:?}");
        }
    }
}

#[test]
fn the_size_limit_gives_no_partial_url() {
    let start = "http://a.test/1\n#";
    let half = "\nhttp://a.test/2";
    let padding = "x".repeat(MAX_BYTES - start.len() - half.len());
    let found = handle(gzip([start, &padding, half, "345\n"].concat())).unwrap();
    assert_eq!(found.hrefs(Kind::Page), ["http://a.test/1"]);
    assert!(found.fields["incomplete"].contains("more than 50 MiB"));
}

#[test]
fn a_file_with_nothing_to_keep_is_an_error() {
    let error = |body: &[u8]| handle(body).unwrap_err().message().to_owned();
    assert_eq!(
        error(b"<html><url><loc>x</loc></url></html>"),
        "it is not a sitemap: its root element is <html>"
    );
    assert_eq!(error(b"Not found"), "it is neither XML nor a list of URLs");
    assert_eq!(
        error(&gzip(vec![0; 1 << 20]).repeat(1_000)),
        "it unpacks to more than 50 MiB"
    );
    assert!(handle("<urlset/>").unwrap().links.is_empty());
}

#[test]
fn sniffing_claims_only_sitemaps() {
    assert_eq!(Sitemap.sniff(URLSET.as_bytes(), Kind::Page), Some(XML));
    assert_eq!(
        Sitemap.sniff(&gzip(URLSET.repeat(9))[..250], Kind::Page),
        Some(GZIP)
    );
    for other in [
        "<!DOCTYPE html><html>",
        "<?xml version='1.0'?><rss>",
        "Not found\nhttp://a.test/",
        "<!-- cut",
    ] {
        assert_eq!(
            Sitemap.sniff(other.as_bytes(), Kind::Sitemap),
            None,
            "{other}"
        );
        assert_eq!(Sitemap.sniff(&gzip(other), Kind::Sitemap), None, "{other}");
    }
    assert_eq!(Sitemap.sniff(b"http://a.test/", Kind::Page), None);
    assert_eq!(Sitemap.sniff(GZIP_MAGIC, Kind::Page), None);
}

#[test]
fn damaged_input_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    for original in [URLSET.into(), gzip(URLSET)] {
        for _ in 0..1_000 {
            let mut body: Vec<u8> = original.clone();
            for _ in 0..3 {
                let first = random.usize(..original.len());
                let second = random.usize(..original.len());
                body.swap(first, second);
            }
            Sitemap.sniff(&body, Kind::Sitemap);
            let _ = handle(&body);
        }
    }
}
