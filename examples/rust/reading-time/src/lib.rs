//! An analyser with a typed setting: adds to each exported page how long it takes to read.

use std::num::NonZeroUsize;

use crawlhost_sdk::{Analyser, Document, Manifest, Output, Page, Plugin, Result, Settings};

struct ReadingTime {
    speed: NonZeroUsize,
}

impl Plugin for ReadingTime {
    fn manifest() -> Manifest {
        let manifest = Manifest::new(
            "reading-time",
            "0.1.0",
            "Adds the minutes that a page takes to read",
        );
        manifest.setting_with_default("speed", "Words a minute", 200)
    }

    fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            speed: settings.require("speed")?,
        })
    }
}

impl Analyser for ReadingTime {
    fn analyse(&mut self, _: &Page, document: &Document, out: &mut Output) -> Result {
        out.set_field(
            "minutes",
            document
                .words()
                .split_whitespace()
                .count()
                .div_ceil(self.speed.get()),
        );
        Ok(())
    }
}

crawlhost_sdk::plugin!(ReadingTime: Analyser);

#[test]
fn minutes_are_rounded_up() -> Result {
    use crawlhost_sdk::testing::{FakePage, Found, start};
    let mut document = Found::default();
    document.words = "word ".repeat(201);
    let found =
        FakePage::new("text/html", "").analyse(&mut start::<ReadingTime>(&[])?, &document)?;
    assert_eq!(found.fields["minutes"], "2");
    assert!(start::<ReadingTime>(&[("speed", "0")]).is_err());
    Ok(())
}
