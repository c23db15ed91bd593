//! A handler for a type that crawlhost does not ship: iCalendar.

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};

struct Ics;

impl Plugin for Ics {
    fn manifest() -> Manifest {
        Manifest::new("ics", "0.1.0", "Reads calendars").handles("text/calendar", &["ics"])
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Ics)
    }
}

impl Handler for Ics {
    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        // A line that starts with a space or a tab continues the one before.
        let text = page
            .text()
            .replace("\r\n", "\n")
            .replace("\n ", "")
            .replace("\n\t", "");
        let properties = text.lines().filter_map(|line| line.split_once(':'));
        let all = |name| {
            properties
                .clone()
                .filter(move |(key, _)| key.split(';').next() == Some(name))
        };
        for (_, url) in all("URL") {
            out.add_link(Kind::Page, url);
        }
        out.set_field(
            "events",
            all("SUMMARY")
                .map(|(_, summary)| summary)
                .collect::<Vec<_>>(),
        );
        Ok(())
    }
}

crawlhost_sdk::plugin!(Ics: Handler);

#[test]
fn events_and_their_folded_links_are_found() -> Result {
    let calendar = "BEGIN:VEVENT\r\nSUMMARY;LANGUAGE=en:Regatta\r\nURL:https://a.test/reg\r\n atta\r\nEND:VEVENT\r\n";
    let found =
        crawlhost_sdk::testing::FakePage::new("text/calendar", calendar).handle(&mut Ics)?;
    assert_eq!(found.hrefs(Kind::Page), ["https://a.test/regatta"]);
    assert_eq!(found.fields["events"], r#"["Regatta"]"#);
    Ok(())
}
