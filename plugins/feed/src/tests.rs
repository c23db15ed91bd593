//! Tests the feed handler on each format, whole and damaged.

use crawlhost_sdk::testing::{FakePage, Found};

use super::*;

const RSS_2: &str = "<?xml version='1.0' encoding='ISO-8859-1'?><!-- generated --><rss version='2.0'><channel>
    <atom:link rel='self' href='no'/><image><title>No</title><link>no</link></image><title>News &amp; views</title>
    <item><media:title>No</media:title><title>Caf&eacute; &lt;T></title><link><![CDATA[ /one?a&b ]]></link>
      <pubDate>Wed, 1 May 2024 09:30 EST</pubDate><description>Short</description>
      <content:encoded><![CDATA[<p>A <styled-box>lo</styled-box>ng\nstory</p><SCRIPT>x</b>y</Script>1 < 2&nbsp;&amp;]]></content:encoded></item>
    <item><guid>http://a.test/two</guid><description>a<br>b</description></item>
    <item><guid>1234</guid></item><item><guid isPermaLink='false'>http://no.test/</guid></item></channel></rss>";
const RSS_1: &str =
    "<rdf:RDF xmlns='http://purl.org/rss/1.0/'><channel><title>Old</title><link>/</link></channel>
    <item><title>One</title><link>/one</link><dc:date>2002-09-04</dc:date></item></rdf:RDF>";
const ATOM_1: &str = "<a:feed xmlns:a='http://www.w3.org/2005/Atom' xml:base='http://a.test/blog/'><a:title>Blog</a:title>
    <a:entry xml:base='2024/'><a:source><a:link href='no'/></a:source><a:link rel='edit' href='no'/><a:link href='one'/>
      <a:title type='html'>&lt;b>One&lt;/b></a:title><a:published>2020-01-01</a:published><a:updated>2024-05-01</a:updated>
      <a:content type='xhtml'><div><p>a &lt;b></p><p>c</p></div></a:content></a:entry>
    <a:entry><a:link rel='alternate' href='two'/></a:entry></a:feed>";

fn handle(body: impl AsRef<[u8]>) -> Result<Found> {
    FakePage::new(RSS, body).handle(&mut Feed)
}

/// The address, text and `lastmod` of each link.
fn links(found: &Found) -> Vec<[&str; 3]> {
    found
        .links(Kind::Page)
        .into_iter()
        .map(|link| {
            [
                &link.href,
                &link.text,
                link.attribute("lastmod").unwrap_or_default(),
            ]
        })
        .collect()
}

#[test]
fn rss_2_gives_links_title_and_words() {
    let found = handle(RSS_2).unwrap();
    assert_eq!(
        links(&found),
        [
            ["/one?a&b", "Café <T>", "2024-05-01T09:30:00-05:00"],
            ["http://a.test/two", "", ""]
        ]
    );
    assert_eq!(found.title, "News & views");
    assert_eq!(
        found.words,
        "News & views\nCafé <T>\nA long story\n1 < 2 &\na\nb"
    );
    assert_eq!(found.fields["entries"], "4");
    assert_eq!(found.declared_encoding.as_deref(), Some("ISO-8859-1"));
}

#[test]
fn rss_1_gives_the_links_of_its_items_and_channel() {
    assert_eq!(
        links(&handle(RSS_1).unwrap()),
        [["/one", "One", "2002-09-04"], ["/", "Old", ""]]
    );
}

#[test]
fn atom_links_are_resolved_against_xml_base() {
    let found = handle(ATOM_1).unwrap();
    assert_eq!(
        links(&found),
        [
            ["http://a.test/blog/2024/one", "One", "2024-05-01"],
            ["http://a.test/blog/two", "", ""]
        ]
    );
    assert_eq!(found.words, "Blog\nOne\na <b>\nc");
}

#[test]
fn a_truncated_feed_keeps_its_whole_entries() {
    let found = handle(&ATOM_1[..ATOM_1.len() - 25]).unwrap();
    assert_eq!(found.links.len(), 1);
    assert!(found.fields.contains_key("incomplete"));
    assert!(handle("<rss><channel><item>").is_err());
    assert_eq!(
        handle("<html></html>").unwrap_err().message(),
        "it is not an RSS or Atom feed"
    );
}

#[test]
fn truncation_gives_no_partial_url() {
    for feed in [RSS_2, RSS_1, ATOM_1] {
        let whole = handle(feed).unwrap();
        for end in 0..feed.len() {
            let found = handle(&feed.as_bytes()[..end]).unwrap_or_default();
            for href in found.hrefs(Kind::Page) {
                assert!(whole.hrefs(Kind::Page).contains(&href), "{found:?}");
            }
        }
    }
}

#[test]
fn sniffing_claims_only_feeds() {
    let sniff = |head: &str| Feed.sniff(head.as_bytes(), Kind::Page);
    assert_eq!(
        [RSS_2, RSS_1, ATOM_1].map(sniff),
        [Some(RSS), Some(RSS), Some(ATOM)]
    );
    assert_eq!(
        [
            "<rdf:RDF>",
            "<feed>",
            "<urlset>",
            "<html><rss>",
            "use <rss>",
            "<?xml ?>"
        ]
        .map(sniff),
        [None; 6]
    );
}

#[test]
fn dates_take_the_form_of_sitemaps() {
    assert_eq!(
        date::to_w3c("Sat,07 September 02 00:00:01 +0530").unwrap(),
        "2002-09-07T00:00:01+05:30"
    );
    assert_eq!(
        date::to_w3c("7 Sep 1999 10:00:00 CEST").unwrap(),
        "1999-09-07"
    );
    assert_eq!(
        ["yesterday", "32 Jan 2020", ""].map(date::to_w3c),
        [None, None, None]
    );
}

#[test]
fn damaged_input_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    for original in [RSS_2, RSS_1, ATOM_1] {
        for _ in 0..1_000 {
            let mut body = original.as_bytes().to_vec();
            for _ in 0..4 {
                let byte = random.choice(*b"<>/:?#&; +\xe9").unwrap();
                body[random.usize(..original.len())] = byte;
            }
            Feed.sniff(&body, Kind::Feed);
            let _ = handle(&body);
        }
    }
}
