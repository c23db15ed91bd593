//! A call that is nearly right does what was meant, or says what to type.

use crate::NONE;
use crate::support::{Crawl, Site, reply};

#[test]
fn another_site_joins_the_default_folders_crawl_only_if_that_is_named() {
    let first = Site::linking_to(NONE);
    let second = Site::linking_to(NONE);
    let crawl = Crawl::new();
    crawl.run(&[&first.url("/")]);
    crawl
        .start(&[&second.url("/")])
        .finish()
        .expect(2)
        .says(&[&first.url("/"), "--dir crawl"]);
    assert!(second.hits().is_empty());
    crawl.run(&[&first.url("/more")]);
    crawl
        .run(&["--dir", "crawl", &second.url("/")])
        .says(&["joins it"]);
    assert_eq!(crawl.rows().len(), 3);
}

#[test]
fn the_name_of_the_output_picks_the_format_and_flags_may_come_first() {
    let site = Site::linking_to(&["/a"]);
    let crawl = Crawl::new();
    crawl.run(&["--dir", "a", &site.url("/")]);
    crawl
        .command(&["--dir", "a", "export", "--out", "out/pages.md"])
        .expect(0)
        .says(&["2 pages"]);
    let single = std::fs::read_to_string(crawl.path("out/pages.md")).unwrap();
    assert_eq!(single.matches("---\nurl: ").count(), 2);
    crawl
        .command(&["--dir", "a", "export", "--out", "pages/"])
        .expect(0);
    assert_eq!(
        crawl
            .files("pages")
            .keys()
            .filter(|name| name.ends_with(".md"))
            .count(),
        2
    );
    crawl
        .command(&["--dir", "a", "export", "--out", "pages.xlsx"])
        .expect(2)
        .says(&[".xlsx", ".csv"]);
    crawl
        .command(&["--dir", "a", "export", "--out", "pages.txt"])
        .expect(0)
        .says(&["as JSON Lines"]);
}

#[test]
fn a_pdf_seed_is_exported_with_its_text() {
    let text = "BT /F 12 Tf 10 10 Td (Tide tables) Tj ET";
    let font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>";
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".into(),
        format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 200] /Contents 4 0 R /Resources {font} >>"
        ),
        format!("<< /Length {} >>\nstream\n{text}\nendstream", text.len()),
    ];
    let body: String = objects
        .iter()
        .zip(1..)
        .map(|(object, n)| format!("{n} 0 obj\n{object}\nendobj\n"))
        .collect();
    let site = Site::new();
    let file = format!("%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF");
    site.put(
        "/report",
        reply(200, &["Content-Type: application/pdf"], file),
    );
    let crawl = Crawl::new();
    crawl
        .run(&[&site.url("/report")])
        .says(&["A seed is a PDF", "--types pdf"]);
    assert_eq!(crawl.rows()[&site.url("/report")]["text"], "Tide tables");
}

#[test]
fn an_office_seed_has_its_text_in_an_export() {
    let file = include_bytes!("../../plugins/office/fixtures/pandoc.docx");
    let header =
        "Content-Type: application/vnd.openxmlformats-officedocument.wordprocessingml.document";
    let site = Site::new();
    site.put("/report", reply(200, &[header], file));
    let crawl = Crawl::new();
    crawl
        .run(&[&site.url("/report")])
        .says(&["A seed is an office document", "--types office"]);
    let rows = crawl.rows();
    assert_eq!(rows[&site.url("/report")]["title"], "Harbour report");
}

#[test]
fn an_argument_of_another_command_or_another_program_gets_its_own_tip() {
    let site = Site::linking_to(NONE);
    let crawl = Crawl::new();
    crawl.run(&["--dir", "wiki", &site.url("/")]);
    for (args, tip) in [
        (&["serve", "--port", "1"][..], "--listen PORT"),
        (&[&site.url("/"), "--out", "o/"], "crawlhost export --out"),
        (&["export", "wiki"], "--dir wiki"),
    ] {
        crawl.command(args).expect(2).says(&[tip]);
    }
}
