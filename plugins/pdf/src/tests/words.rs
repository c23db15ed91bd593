//! Tests of how glyphs become words.

use super::support::{PLAIN, at, export, text, with_text};
use crate::characters::to_logical_order;

#[track_caller]
fn check(operators: &str, expected: &str) {
    assert_eq!(export(with_text(operators)).unwrap().words, expected);
}

#[test]
fn gaps_separate_words_and_paragraphs() {
    check("[(W) 80 (ide) -300 (gap)] TJ", "Wide gap");
    check(
        "(one hy-) Tj 0 -12 Td (phen) Tj 0 -12 Td (two) Tj 0 -30 Td (Next) Tj",
        "one hyphen two\nNext",
    );
}

#[test]
fn text_that_is_drawn_twice_counts_once() {
    check("2 Tr (outlined) Tj 3 Tr ( scanned) Tj", "outlined scanned");
    check("(heavy type) Tj 0.3 0 Td (heavy type) Tj", "heavy type");
}

#[test]
fn ligatures_accents_and_stated_text_become_letters() {
    check("(\\001ne) Tj", "fine");
    check("[(f) (\\250) 440 (ur)] TJ", "für");
    check(
        "(a) Tj /Span<</ActualText(ffl)>>BDC (XY) Tj EMC (uent) Tj",
        "affluent",
    );
}

#[test]
fn raised_and_lowered_text_stays_apart_from_numbers() {
    let shifted = |base: &str, rise: i32, script: &str| {
        format!("({base}) Tj /F1 7 Tf {rise} Ts ({script}) Tj")
    };
    check(&shifted("10", 4, "-12"), "10⁻¹²");
    check(&shifted("2", 4, "n+1"), "2^(n+1)");
    check(&shifted("21", 4, "st"), "21st");
    check(&shifted("CO", -2, "2"), "CO₂");
}

#[test]
fn a_drop_cap_starts_its_word() {
    check(
        "/F1 30 Tf (T) Tj /F1 10 Tf 20 12 Td (he tide) Tj",
        "The tide",
    );
}

#[test]
fn a_hyphen_stays_if_the_word_has_it() {
    let joined = |head: &str, tail: &str| {
        let known = at(
            72,
            400,
            PLAIN,
            "A well-known sea wall, within reach of high water, with salt in it.",
        );
        let all = text(&[at(72, 300, PLAIN, &format!("{head}\n{tail}")) + &known]);
        all.lines().next().unwrap().to_owned()
    };
    for (head, tail, expected) in [
        ("estu-", "ary", "estuary"),
        ("with-", "in", "within"),
        ("well-", "known", "well-known"),
        ("high-", "water", "high-water"),
        ("non-", "Atlantic", "non-Atlantic"),
        ("UTF-", "8", "UTF-8"),
        ("pre-", "and post-war", "pre- and post-war"),
        (
            "at https://a.test/",
            "tides/now",
            "at https://a.test/tides/now",
        ),
    ] {
        assert_eq!(joined(head, tail), expected);
    }
}

#[test]
fn hebrew_is_put_in_the_order_of_speech() {
    let mut line: String = "שנת 4202 טובה".chars().rev().collect();
    to_logical_order(&mut line);
    assert_eq!(line, "שנת 2024 טובה");
}
