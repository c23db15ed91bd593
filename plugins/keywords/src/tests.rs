//! Tests the scores that keywords give.

use crawlhost_sdk::testing::{FakeUrl, start};

use super::*;

fn score(words: &str, path: &str, text: &str) -> Option<f32> {
    let url = FakeUrl::new(&format!("https://needle.test{path}")).text(text);
    url.prioritize(&mut start::<Keywords>(&[("words", words)]).unwrap())
        .unwrap()
}

#[test]
fn a_word_counts_in_the_path_the_query_and_the_text_but_not_the_host() {
    assert_eq!(score("Needle", "/NEEDLES/1", ""), Some(1.0));
    assert_eq!(score("café", "/?q=CAF%C3%89", ""), Some(1.0));
    assert_eq!(score("needle", "/%FF", "A Needle"), Some(1.0));
    assert_eq!(score("needle", "/hay", "hay"), Some(0.0));
}

#[test]
fn more_words_score_higher() {
    let scores = ["/red", "/red-green", "/red-green-blue"]
        .map(|path| score("red, green blue,red", path, "").unwrap());
    assert_eq!(scores, [0.9, 0.95, 1.0]);
}

#[test]
fn without_words_it_abstains() {
    assert_eq!(score(" , ", "/", ""), None);

    let mut without_setting = start::<Keywords>(&[]).unwrap();
    let url = FakeUrl::new("https://a.test/");
    assert_eq!(url.prioritize(&mut without_setting).unwrap(), None);
}
