//! Extracts what applies to our user agent from a robots.txt.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use percent_encoding::{CONTROLS, percent_encode};
use serde::{Deserialize, Serialize};

use super::rules::rule_line;
use super::terms::{self, MAX_TERMS, Term};

/// Only this much of a file is read. The RFC asks for at least 500 KiB.
pub const MAX_BYTES: usize = 512 << 10;
const MAX_SITEMAPS: usize = 10_000;
const MAX_DELAY_SECONDS: f64 = 86_400.0;

/// What one robots.txt says to us.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RobotsFile {
    /// `Allow` and `Disallow` lines for [`Rules::compile`](super::Rules::compile).
    pub rules: String,
    /// The `Crawl-delay`, or zero.
    pub delay: Duration,
    /// The sitemaps' URLs as written, with bytes beyond ASCII escaped.
    pub sitemaps: Vec<String>,
    /// The content signals. The node that fetched the file journals them, so they are not sent to
    /// other nodes.
    #[serde(skip)]
    pub terms: Vec<Term>,
}

/// Returns the name in a `User-Agent` that selects our group, in lower case.
pub fn product_token(user_agent: &str) -> String {
    let product = user_agent
        .split_once("compatible;")
        .map_or(user_agent, |(_, product)| product);
    String::from_utf8_lossy(leading_token(product.trim_start().as_bytes())).to_ascii_lowercase()
}

/// Parses a robots.txt for the crawler whose product token is `agent`.
pub fn parse(body: &[u8], agent: &str) -> RobotsFile {
    let decoded = decode(&body[..body.len().min(MAX_BYTES)]);
    let mut text: &[u8] = &decoded;
    // Some editors add a byte order mark to a file that has one. Anywhere else a mark spoils its
    // line, as it does for Google.
    while let Some(rest) = text.strip_prefix("\u{feff}".as_bytes()) {
        text = rest;
    }
    if body.len() >= MAX_BYTES {
        // Drop the last line, since half a rule would match more than the whole one.
        text = &text[..memchr::memrchr2(b'\n', b'\r', text).unwrap_or(0)];
    }

    let mut parser = Parser::default();
    let lines = text.split(|byte| matches!(byte, b'\n' | b'\r'));
    for (name, value) in lines.filter_map(split_field) {
        match name.as_slice() {
            b"user-agent" | b"useragent" | b"user agent" => parser.on_user_agent(value, agent),
            b"allow" => parser.on_rule(true, value),
            b"disallow" | b"dissallow" | b"dissalow" | b"disalow" | b"diasllow" | b"disallaw" => {
                parser.on_rule(false, value);
            }
            b"crawl-delay" => parser.on_crawl_delay(value),
            b"content-signal" => parser.on_content_signal(value),
            b"sitemap" | b"sitemaps" | b"site-map" => parser.on_sitemap(value),
            _ => {}
        }
    }
    parser.finish()
}

/// All groups for one user agent, merged.
#[derive(Default)]
struct Group {
    file: RobotsFile,
    /// True while `Allow` and `Disallow` lines apply to this agent.
    takes_rules: bool,
    /// True while `Crawl-delay` and `Content-Signal` lines, which extend the RFC, apply to it.
    takes_extensions: bool,
}

#[derive(Default)]
struct Parser {
    /// The groups that name our product token.
    ours: Group,
    /// The groups for `*`.
    wildcard: Group,
    sitemaps: Vec<String>,
    has_any_group: bool,
    has_our_group: bool,
    /// True if a rule has come since the last `User-agent` line.
    after_rule: bool,
    /// True if an extension has come since the last `User-agent` line.
    after_extension: bool,
}

impl Parser {
    fn on_user_agent(&mut self, value: &[u8], agent: &str) {
        for group in [&mut self.ours, &mut self.wildcard] {
            if self.after_rule {
                group.takes_rules = false;
            }
            // An extension does not end a group, but whoever wrote it meant the agents above it.
            if self.after_rule || self.after_extension {
                group.takes_extensions = false;
            }
        }
        self.after_rule = false;
        self.after_extension = false;
        self.has_any_group = true;

        let is_us =
            !agent.is_empty() && leading_token(value).eq_ignore_ascii_case(agent.as_bytes());
        let is_wildcard = value.split(u8::is_ascii_whitespace).next() == Some(b"*");
        let group = if is_us {
            self.has_our_group = true;
            &mut self.ours
        } else if is_wildcard {
            &mut self.wildcard
        } else {
            return;
        };
        group.takes_rules = true;
        group.takes_extensions = true;
    }

    fn on_rule(&mut self, is_allow: bool, pattern: &[u8]) {
        self.after_rule = true;
        for group in [&mut self.ours, &mut self.wildcard] {
            if group.takes_rules
                && let Some(line) = rule_line(is_allow, pattern)
            {
                group.file.rules.push_str(&line);
            }
        }
    }

    fn on_crawl_delay(&mut self, value: &[u8]) {
        self.after_extension = true;
        for group in [&mut self.ours, &mut self.wildcard] {
            if group.takes_extensions
                && let Some(delay) = parse_delay(value)
            {
                group.file.delay = group.file.delay.max(delay);
            }
        }
    }

    fn on_content_signal(&mut self, value: &[u8]) {
        self.after_extension = true;
        let add_to = |group: &mut Group| {
            if group.file.terms.len() < MAX_TERMS {
                group.file.terms.extend(terms::parse_content_signal(value));
            }
        };
        if self.ours.takes_extensions {
            add_to(&mut self.ours);
        }
        // A signal before the first group is meant for everyone.
        if self.wildcard.takes_extensions || !self.has_any_group {
            add_to(&mut self.wildcard);
        }
    }

    fn on_sitemap(&mut self, url: &[u8]) {
        if self.sitemaps.len() < MAX_SITEMAPS && !url.is_empty() {
            self.sitemaps
                .push(percent_encode(url, CONTROLS).to_string());
        }
    }

    fn finish(mut self) -> RobotsFile {
        // Our own group replaces all of the wildcard's rules, but only those of its terms that ours
        // speaks of. The first term that matches decides, so ours come first.
        let mut terms = Vec::new();
        for group in [&mut self.ours, &mut self.wildcard] {
            group
                .file
                .terms
                .sort_by_key(|term| (Reverse(term.path.len()), term.allowed));
            terms.append(&mut group.file.terms);
        }
        let group = if self.has_our_group {
            self.ours
        } else {
            self.wildcard
        };
        RobotsFile {
            sitemaps: self.sitemaps,
            terms,
            ..group.file
        }
    }
}

/// Removes a byte order mark, and converts UTF-16 that has one to UTF-8. Other bytes are kept as
/// they are.
fn decode(body: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(body) {
        Some((encoding, mark_len)) if encoding == UTF_8 => body[mark_len..].into(),
        Some((encoding, _)) => {
            let (text, ..) = encoding.decode(body);
            text.into_owned().into_bytes().into()
        }
        None => body.into(),
    }
}

fn leading_token(text: &[u8]) -> &[u8] {
    text.split(|byte| !(byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')))
        .next()
        .unwrap_or_default()
}

/// Splits a line into its name, in lower case, and its value.
fn split_field(line: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let line = trim(line.split(|byte| *byte == b'#').next()?);
    // The earlier separator counts. A later colon belongs to the value, as in
    // `Sitemap https://...`.
    let separators = [memchr::memchr(b':', line), space_in_place_of_colon(line)];
    let separator = separators.into_iter().flatten().min()?;
    let name = trim(&line[..separator]).to_ascii_lowercase();
    Some((name, trim(&line[separator + 1..])))
}

/// Finds the space that separates the name from the value in a line of two words, whose author
/// forgot the colon.
fn space_in_place_of_colon(line: &[u8]) -> Option<usize> {
    let words = line
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty());
    if words.count() != 2 {
        return None;
    }
    let space = line.iter().position(u8::is_ascii_whitespace)?;
    let (first, rest) = line.split_at(space);
    // These are `Disallow :/` and `User agent:*`, which do have their colons.
    if trim(rest).starts_with(b":") || first.eq_ignore_ascii_case(b"user") {
        return None;
    }
    Some(space)
}

/// Trims ASCII whitespace, and the no-break spaces that come with pasting.
fn trim(mut text: &[u8]) -> &[u8] {
    const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
    loop {
        text = text.trim_ascii();
        match text
            .strip_prefix(NO_BREAK_SPACE)
            .or(text.strip_suffix(NO_BREAK_SPACE))
        {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

fn parse_delay(value: &[u8]) -> Option<Duration> {
    let seconds: f64 = str::from_utf8(value).ok()?.replace(',', ".").parse().ok()?;
    Duration::try_from_secs_f64(seconds.clamp(0.0, MAX_DELAY_SECONDS)).ok()
}
