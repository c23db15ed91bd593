//! Tests on generated pages: the scan agrees with html5ever, never panics, and takes linear time.

use std::time::{Duration, Instant};

use crawlhost_sdk::{Handler, Kind};
use fastrand::Rng;

use super::oracle::difference;
use super::support::{handle, handle_without_assets};
use crate::Html;

/// Pieces of tag soup, which may come in any order. In each of these lists `|` separates the
/// pieces, and `@` becomes a random number.
const SOUP: &str = "<a href=@>|<A HREF='@'|<a href=\"@|</a>|<area href=@ href=x>|<a |href|=|=|'|\"|>|>|/>|/|<|</| | |\n|\r\n|\x0c|\t|\0|\x0b|\
    word@|é©\u{a0}|a rather longer run  of plain text |<p>|</p>|<div class=\"a>b\">|</div>|<br/>|<b title=|</b x='>'>|<blockquote>|<x-y>|\
    <!--|-->|--!>|<!-->|<!--->|-|--|<!|<?|<!DOCTYPE html>|<![CDATA[|]]>|<script>|</script>|</SCRIPT |<script |</scripts>|<style>|</style>|\
    <title>|</title>|<textarea>|</textarea>|<xmp>|</xmp>|<iframe src=@>|</iframe>|<noembed>|</noembed>|<noframes>|</noframes>|\
    <noscript>|</noscript>|<template>|</template>|<base href=@>|<link rel=next href=@>|\
    <p onclick=\"location=&#39;/@&#39;\">|<a href=\"javascript:top.open(`@`)\">|;location.href='/@';|\
    <p a=\"b\">|<a href=\"@\">|<a href=\"@#x\" b=\">\">|&|&amp|&amp;|&lt;|&not|&notin;|&copy|&nGt;|&Tab;|&#|&#x|&#65|&#x1F600;|&#128;|&#xD800;|&#0;|&#99999999999;|;|1";

/// The elements of nested foreign content. The HTML ones are chosen to need no implied end tags.
const ELEMENTS: &str = "svg|svg|g|foreignObject|desc|title|style|script|textarea|math|mi|mglyph|annotation-xml|\
    annotation-xml encoding=text/html|template|text";
/// The innermost nodes of nested foreign content.
const LEAVES: &str =
    "word@|<area href=@>|<![CDATA[x@><area href=@>]]>|<path></path>|<!-- c -->|&lt;|<base href=@>";
/// Tags that close foreign content that was left open.
const BREAKOUTS: &str = "<p>|<font size=1>|</p>|</div>|</svg>|<img>";

fn pick(random: &mut Rng, pieces: &str) -> String {
    let pieces: Vec<_> = pieces.split('|').collect();
    pieces[random.usize(..pieces.len())].replace('@', &random.u16(..).to_string())
}

/// Joins a random number of random pieces.
fn soup(random: &mut Rng, pieces: &str) -> String {
    (0..random.usize(..40))
        .map(|_| pick(random, pieces))
        .collect()
}

/// Returns a few well-formed nodes, nested at most `depth` deep.
fn random_nodes(random: &mut Rng, depth: u32) -> String {
    (0..random.usize(1..4))
        .map(|_| random_node(random, depth))
        .collect()
}

fn random_node(random: &mut Rng, depth: u32) -> String {
    if depth == 0 || random.bool() {
        return pick(random, LEAVES);
    }
    let tag = pick(random, ELEMENTS);
    let name = tag.split(' ').next().unwrap();
    // Where these are HTML they hold raw text, which a nested end tag would cut short.
    let may_be_raw_text = matches!(name, "title" | "style" | "script" | "textarea");
    let child_depth = if may_be_raw_text { 0 } else { depth - 1 };
    format!("<{tag}>{}</{name}>", random_nodes(random, child_depth))
}

#[track_caller]
fn check_against_html5ever(html: &str) {
    assert_eq!(difference(html), None, "{html:?}");
}

#[test]
fn tag_soup_agrees_with_html5ever() {
    let mut random = Rng::with_seed(1);
    for _ in 0..5_000 {
        check_against_html5ever(&format!("<body>{}", soup(&mut random, SOUP)));
    }
}

#[test]
fn the_fast_path_finds_what_the_full_rules_do() {
    let pieces = format!(
        "{SOUP}|<li class=\"x\">|</section>|<h1 a=\"\">|<td a=\"b\" c=\">\">|<span a='\">'>|<b a= \">\">|<button>|<a href=\"@#x\">|\
         <a href=\" @&amp;\" rel=\"nofollow\">|&nbsp;|&shy;|&#10;|&mdash;|&acE;|日本語の文はそのまま長く続く|<\0>|<svg>|</svg>"
    );
    let mut random = Rng::with_seed(4);
    for _ in 0..5_000 {
        let html: String = (0..3).map(|_| soup(&mut random, &pieces)).collect();
        let fast = handle_without_assets(&html);
        let full = handle(&html);
        assert_eq!(fast.words, full.words, "{html:?}");
        assert_eq!(fast.links(Kind::Page), full.links(Kind::Page), "{html:?}");
    }
}

#[test]
fn foreign_content_agrees_with_html5ever() {
    let mut random = Rng::with_seed(2);
    for _ in 0..2_000 {
        check_against_html5ever(&format!(
            "<body><svg>{}</svg>{}",
            random_nodes(&mut random, 4),
            random_nodes(&mut random, 4)
        ));
    }
    for breakout in BREAKOUTS.split('|').chain(["<font>", "</path>", "</body>"]) {
        check_against_html5ever(&format!(
            "<div><svg><g><a href=1>{breakout}<title>T</title><style/><a href=2>text"
        ));
    }
}

#[test]
fn every_named_reference_agrees_with_html5ever() {
    let html: String = entities::ENTITIES
        .iter()
        .map(|entry| format!("<a href='x{0}x{0}'>{0}x</a>", entry.entity))
        .collect();
    check_against_html5ever(&html);
}

#[test]
fn no_input_panics_or_gives_repeated_separators() {
    let pieces = format!(
        "{SOUP}|{BREAKOUTS}|<svg>|<math>|<desc>|<mi>|<plaintext>|<img srcset='|,|(| style='url(|<meta charset=|<?xml |\
         <meta http-equiv=refresh content='0;|url|<meta http-equiv=content-type content='charset|<meta name=robots content="
    );
    let mut random = Rng::with_seed(3);
    for _ in 0..10_000 {
        let html = soup(&mut random, &pieces).into_bytes();
        let html = &html[..random.usize(..=html.len())];
        Html::default().sniff(html, Kind::Page);
        let words = handle(html).words;
        assert!(
            words.is_empty() || words.split([' ', '\n']).all(|word| !word.is_empty()),
            "{words:?}"
        );
    }
}

#[test]
fn repetition_costs_linear_time() {
    // Each page is a prefix, many copies of one piece, and many copies of another.
    let cases = [
        ("", "<svg>", "</x>"),
        ("<p ", "= ", "/="),
        ("", "<a/href=x>", "<a/href='y'>"),
        ("<a href=x ", "a=b ", ">"),
        ("<script>", "<!--<script>", "</script"),
        ("<!--", "->", "-"),
        ("", "<b onclick=location='/'>", "<i>"),
        ("<b onclick=\"", "location='/';", "\"><i "),
        ("", "location ", "<script>location='/'</script>"),
        ("", "&aaaaaaaa", "&#1"),
        ("<a href=x rel='", "a ", "nofollow'><a href=x rel=nofollow>"),
        ("<svg><style>", "<![CDATA[]]]>", "url(<g>"),
    ];
    for (prefix, first, second) in cases {
        let html = format!("{prefix}{}{}", first.repeat(50_000), second.repeat(50_000));
        let started = Instant::now();
        handle(html);
        // Far above what an unoptimised build needs, and far below 50,000 squared steps.
        assert!(
            started.elapsed() < Duration::from_secs(10),
            "{prefix}{first}{second}"
        );
    }
}
