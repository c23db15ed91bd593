//! Files that real programs wrote. `fixtures/make` says how.

use crawlhost_sdk::testing::FakePage;
use crawlhost_sdk::{Handler, Kind};

use super::{export, markdown, page, zip};
use crate::Office;
use crate::format::TYPES;

/// As much as the host gives a handler to sniff.
const HEAD_BYTES: usize = 1445;
const REPORTS: [&str; 5] = [
    "pandoc.docx",
    "pandoc.odt",
    "pandoc.epub",
    "libreoffice.docx",
    "libreoffice.odt",
];
const TALKS: [&str; 2] = ["pandoc.pptx", "libreoffice.odp"];
const SHEETS: [&str; 3] = ["openpyxl.xlsx", "libreoffice.xlsx", "libreoffice.ods"];

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn a_report_reads_the_same_from_each_writer() {
    for name in REPORTS {
        let markdown = markdown(&fixture(name));
        for expected in [
            "# Harbour report\n",
            "\n# Tides\n\nThe basin holds 10^6 litres of H₂O.[^1] It is **deep**, *cold* and ~~cheap~~ dear: \
             see [the tables](https://example.com/tides?a=1&b=2#june), or run `tide --now`.\n",
            "\n## Steps\n\n1. Check the gauge\n   - at dawn\n   - at dusk\n2. Open the gate\n",
            "\n3. Log it\n",
            "\n> Time and tide wait for no one.\n",
            "\n| Port | Depth | Note |\n| --- | --- | --- |\n| Hull | 9.5 | a \\| b |\n| Wick | | **shut** |\n",
            "\n```\nif tide > 3:\n\n    open_gate()\n```\n",
            r"\# Not a heading, \<b>not bold\</b>, \[not\]\(a link), \$5.",
            "\n[^1]: Measured at *spring* tide.",
        ] {
            assert!(
                markdown.contains(expected),
                "{name} lacks {expected:?}:\n{markdown}"
            );
        }
        if name.starts_with("pandoc") {
            assert!(markdown.contains("gate\n\n   Stand clear"), "{name}");
            assert!(markdown.contains("The area is (1/2)r^2."), "{name}");
        }
    }
}

#[test]
fn a_crawl_gets_the_links_fields_and_words_of_an_export_but_no_content() {
    for name in REPORTS {
        let found = page(&fixture(name)).handle(&mut Office).unwrap();
        assert_eq!(found.title, "Harbour report", "{name}");
        assert_eq!(found.fields["author"], "\"Ada Marsh\"", "{name}");
        assert_eq!(found.fields["language"], "\"en-GB\"", "{name}");
        assert!(found.fields["published"].starts_with("\"20"), "{name}");
        assert!(found.fields["modified"].starts_with("\"20"), "{name}");
        assert_eq!(
            found.hrefs(Kind::Page),
            ["https://example.com/tides?a=1&b=2#june"]
        );
        assert_eq!(found.links[0].1.text, "the tables", "{name}");
        assert!(found.words.contains("\nHull\n9.5\n"), "{name}");
        assert_eq!(found.words, export(&fixture(name)).words);
        assert_eq!(found.content, None);
    }
}

#[test]
fn slides_come_in_order_with_their_notes() {
    for name in TALKS {
        assert_eq!(
            markdown(&fixture(name)),
            "## Harbour talk\n\nAda Marsh\n\n\
             ## Tides\n\n- High water\n  - 10^6 litres\n- See [the tables](https://example.com/tides)\n\n\
             > Speak slowly.\n\n\
             ## Steps\n\n1. Check\n2. Open\n\n\
             ## Ports\n\n| Port | Depth |\n| --- | --- |\n| Hull | 9.5 |",
            "{name}"
        );
    }
}

#[test]
fn sheets_read_as_they_are_shown() {
    for name in SHEETS {
        assert_eq!(
            markdown(&fixture(name)),
            "## Dues\n\nDues for 2024\n\n\
             | Port | Day | Due | Share | Paid |\n| --- | --- | --- | --- | --- |\n\
             | [Hull](https://example.com/hull) | 5 Mar 2024 | £1,234.50 | 25.6% | TRUE |\n\
             | ~~Wick~~ | 2024-12-31 18:30 | -£7.00 | 0.3 | FALSE |",
            "{name}"
        );
    }
}

#[test]
fn each_format_is_told_from_its_first_bytes() {
    for name in REPORTS.into_iter().chain(TALKS).chain(SHEETS) {
        let file = fixture(name);
        let expected = TYPES
            .into_iter()
            .find(|(_, extension)| name.ends_with(extension));
        let sniffed = Office.sniff(&file[..HEAD_BYTES], Kind::Page);
        assert_eq!(sniffed, expected.map(|(mime, _)| mime), "{name}");
        let found = FakePage::new("application/zip", file).handle(&mut Office);
        assert!(found.unwrap().words.contains("Hull"), "{name}");
    }
}

#[test]
fn a_file_whose_type_comes_last_is_read_as_an_archive() {
    let content = "<content><body><text><p>Tides</p></text></body></content>";
    let file = zip(&[
        ("content.xml", content),
        ("mimetype", "application/vnd.oasis.opendocument.text"),
    ]);
    let mime = Office.sniff(&file[..content.len()], Kind::Page).unwrap();
    let found = FakePage::new(mime, &file).handle(&mut Office);
    assert_eq!(found.unwrap().words, "Tides");
    assert_eq!(Office.sniff(b"%PDF-1.4", Kind::Page), None);
}

#[test]
fn any_other_archive_is_left_alone() {
    let file = zip(&[("word/list.txt", "tide"), ("content.xml", "<a>tide</a>")]);
    let found = FakePage::new("application/zip", file).handle(&mut Office);
    assert_eq!(found.unwrap().words, "");
}
