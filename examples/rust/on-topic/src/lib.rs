//! Two roles in one plugin: the analyser rates each page, and the filter refuses the links of those
//! that are off topic.
//!
//! The roles may run in different instances, so the rating travels as the page's quality, not in `self`.

use crawlhost_sdk::{
    Analyser, Candidate, Document, Filter, Manifest, Output, Page, Plugin, Result, Settings,
    Verdict,
};

struct OnTopic {
    word: String,
}

impl Plugin for OnTopic {
    fn manifest() -> Manifest {
        Manifest::new(
            "on-topic",
            "0.1.0",
            "Follows links only from pages that mention a word",
        )
        .setting("word", "The word to look for, in any case")
    }

    fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            word: settings.require::<String>("word")?.to_lowercase(),
        })
    }
}

impl Analyser for OnTopic {
    fn analyse(&mut self, _: &Page, document: &Document, out: &mut Output) -> Result {
        let words = document.words().to_lowercase();
        // A sitemap has links but no words, and so no topic.
        if !words.is_empty() && !words.contains(&self.word) {
            out.set_quality(0.0);
        }
        Ok(())
    }
}

impl Filter for OnTopic {
    fn filter(&mut self, url: &Candidate) -> Result<Verdict> {
        Ok(if url.source_quality() > 0.0 {
            Verdict::Accept
        } else {
            Verdict::refuse("found off topic")
        })
    }
}

crawlhost_sdk::plugin!(OnTopic: Analyser, Filter);

#[test]
fn the_links_of_other_topics_are_refused() -> Result {
    use crawlhost_sdk::testing::{FakePage, FakeUrl, Found, start};
    let mut plugin = start::<OnTopic>(&[("word", "tides")])?;
    for (words, verdict) in [
        ("Tides today", Verdict::Accept),
        ("Golf today", Verdict::refuse("found off topic")),
    ] {
        let mut document = Found::default();
        document.words = words.into();
        let quality = FakePage::new("text/html", "")
            .analyse(&mut plugin, &document)?
            .quality
            .unwrap_or(1.0);
        assert_eq!(
            FakeUrl::new("https://a.test/")
                .source_quality(quality)
                .filter(&mut plugin)?,
            verdict
        );
    }
    Ok(())
}
