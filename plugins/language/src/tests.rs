use crawlhost_sdk::testing::{FakePage, Found};

use super::*;

const ENGLISH: &str = "The harbour dries out twice a day, so plan to arrive near high water. Visitors may lie against \
    the north wall, where the bottom is firm sand, but should keep clear of the steps that the ferry uses.\n";
const GERMAN: &str = "Der Hafen fällt zweimal am Tag trocken, deshalb sollte man bei Hochwasser ankommen. Gäste dürfen \
    an der Nordmauer liegen, wo der Grund aus festem Sand besteht, müssen aber die Treppe der Fähre freihalten.\n";

/// The language and the confidence that an export finds in this content, beside an English menu.
fn detect(content: &str) -> Option<(String, f64)> {
    let mut document = Found::default();
    document.words = format!("{}{content}", ENGLISH.repeat(20));
    document.content = Some(content.into());
    let page = FakePage::new("text/html", "").exporting();
    let fields = page.analyse(&mut Language, &document).unwrap().fields;
    let language = fields.get("detected_language")?.trim_matches('"');
    Some((
        language.into(),
        fields["language_confidence"].parse().unwrap(),
    ))
}

#[track_caller]
fn check(content: &str, expected: Option<&str>) {
    let found = detect(content);
    assert_eq!(found.as_ref().map(|(code, _)| code.as_str()), expected);
}

#[test]
fn the_main_content_decides() {
    assert_eq!(detect(GERMAN), Some(("de".into(), 1.0)));
    check(&ENGLISH.repeat(500), Some("en"));
}

#[test]
fn a_page_in_two_languages_has_a_lower_confidence() {
    let content = ENGLISH.repeat(10) + &GERMAN.repeat(30);
    let (language, confidence) = detect(&content).unwrap();
    assert_eq!(language, "de");
    assert!((0.5..0.9).contains(&confidence), "{confidence}");
}

#[test]
fn code_and_latin_terms_do_not_count() {
    let code = "let harbour_wall = Wall::new(north, 12.5).with_steps(&ferry);\n".repeat(12);
    check(&(code + GERMAN).repeat(5), Some("de"));
    check(
        "使用 apt install 命令安装软件包之前，请先运行 apt update 更新 Debian repository 的索引文件。",
        Some("zh"),
    );
    check(
        &"港は一日に二度干上がるので、満潮の頃に着くようにしてください。".repeat(100),
        Some("ja"),
    );
}

#[test]
fn it_abstains_without_enough_prose() {
    check("", None);
    check("Hafen und Fähre", None);
    check(&"12:40\t3.5 m\t18:55\t0.4 m\n".repeat(200), None);
}

#[test]
fn a_crawl_does_not_pay_for_it() {
    let mut document = Found::default();
    document.words = GERMAN.into();
    let found = FakePage::new("text/html", "").analyse(&mut Language, &document);
    assert!(found.unwrap().fields.is_empty());
}
