//! Picks our rules out of a robots.txt.

use std::time::Duration;

use super::{RobotsFile, terms};
use crate::link::{MAX_URL_BYTES, normalise};

/// The RFC asks for at least 500 KiB.
pub const MAX_BYTES: usize = 512 << 10;
const MAX_SITEMAPS: usize = 10_000;
const MAX_DELAY_SECONDS: f64 = 86_400.0;
/// No URL that we fetch is longer than this with every byte escaped, so a longer rule only wastes time.
const MAX_RULE_BYTES: usize = 3 * MAX_URL_BYTES;
/// Stands for the end of the URL, in rules and in URLs. The matcher would compile a regular expression
/// for each `$`, and reject the whole file if one were large. `escapes` never leaves this byte bare.
pub(super) const END: char = '|';

/// The name that picks our group, in lower case.
pub fn product_token(user_agent: &str) -> String {
    let product = user_agent
        .split_once("compatible;")
        .map_or(user_agent, |(_, product)| product);
    String::from_utf8_lossy(token(product.trim_start().as_bytes())).to_ascii_lowercase()
}

fn token(text: &[u8]) -> &[u8] {
    text.split(|byte| !(byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')))
        .next()
        .unwrap_or_default()
}

/// `agent` is a product token.
pub fn parse(body: &[u8], agent: &str) -> RobotsFile {
    let was_cut = body.len() >= MAX_BYTES;
    let body = &body[..body.len().min(MAX_BYTES)];
    let transcoded;
    let mut body = match encoding_rs::Encoding::for_bom(body) {
        Some((encoding, mark)) if encoding == encoding_rs::UTF_8 => &body[mark..],
        Some((encoding, _)) => {
            transcoded = encoding.decode(body).0;
            transcoded.as_bytes()
        }
        None => body,
    };
    // Some editors add a mark to a file that has one. Anywhere else it spoils its line, as it does for Google.
    while let Some(rest) = body.strip_prefix("\u{feff}".as_bytes()) {
        body = rest;
    }
    if was_cut {
        // Half a rule would match more than the whole one.
        body = &body[..memchr::memrchr2(b'\n', b'\r', body).unwrap_or(0)];
    }

    // Each pair is for us by name, then for everyone.
    let mut files = [RobotsFile::default(), RobotsFile::default()];
    let (mut rules_apply, mut delay_applies) = ([false; 2], [false; 2]);
    let (mut named, mut after_rule, mut after_delay) = (false, false, false);
    let mut sitemaps = Vec::new();
    let mut is_in_a_group = false;
    for (name, value) in body
        .split(|byte| matches!(byte, b'\n' | b'\r'))
        .filter_map(field)
    {
        match name.as_slice() {
            b"user-agent" | b"useragent" | b"user agent" => {
                // A delay or a signal does not end a group, but whoever wrote it meant the agents above it.
                if std::mem::take(&mut after_delay) || after_rule {
                    delay_applies = [false; 2];
                }
                if std::mem::take(&mut after_rule) {
                    rules_apply = [false; 2];
                }
                let is_us =
                    !agent.is_empty() && token(value).eq_ignore_ascii_case(agent.as_bytes());
                if is_us || value.split(u8::is_ascii_whitespace).next() == Some(b"*") {
                    (
                        rules_apply[usize::from(!is_us)],
                        delay_applies[usize::from(!is_us)],
                    ) = (true, true);
                }
                named |= is_us;
                is_in_a_group = true;
            }
            b"allow" | b"disallow" | b"dissallow" | b"dissalow" | b"disalow" | b"diasllow"
            | b"disallaw" => {
                after_rule = true;
                for (file, _) in files
                    .iter_mut()
                    .zip(rules_apply)
                    .filter(|(_, applies)| *applies)
                {
                    file.rules.extend(rule(name == b"allow", value));
                }
            }
            b"crawl-delay" => {
                after_delay = true;
                for (file, _) in files
                    .iter_mut()
                    .zip(delay_applies)
                    .filter(|(_, applies)| *applies)
                {
                    file.delay = file.delay.max(delay(value).unwrap_or_default());
                }
            }
            b"content-signal" => {
                after_delay = true;
                let applies = if is_in_a_group {
                    delay_applies
                } else {
                    [false, true]
                };
                for (file, applies) in files.iter_mut().zip(applies) {
                    if applies && file.terms.len() < terms::MAX_TERMS {
                        file.terms.extend(terms::of_signal(value));
                    }
                }
            }
            b"sitemap" | b"sitemaps" | b"site-map"
                if sitemaps.len() < MAX_SITEMAPS && !value.is_empty() =>
            {
                sitemaps.push(
                    percent_encoding::percent_encode(value, percent_encoding::CONTROLS).to_string(),
                );
            }
            _ => {}
        }
    }
    for file in &mut files {
        file.terms
            .sort_by_key(|term| (std::cmp::Reverse(term.path.len()), term.allowed));
    }
    let [ours, everyones] = files;
    // A group of our own lifts everyone's rules, but only those of everyone's terms that it speaks of.
    let terms = [ours.terms.as_slice(), &everyones.terms].concat();
    RobotsFile {
        sitemaps,
        terms,
        ..if named { ours } else { everyones }
    }
}

/// A line's name in lower case, and its value. A forgotten colon is forgiven between two words.
fn field(line: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let line = trim(line.split(|byte| *byte == b'#').next()?);
    let two_words = line
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
        .count()
        == 2;
    let colon = memchr::memchr(b':', line);
    // A colon within the second word belongs to it, as in `Sitemap https://...`.
    let space = line
        .iter()
        .position(u8::is_ascii_whitespace)
        .filter(|_| two_words);
    let starts_value = |space: &usize| {
        !trim(&line[*space..]).starts_with(b":") && !line[..*space].eq_ignore_ascii_case(b"user")
    };
    let at = [colon, space.filter(starts_value)]
        .into_iter()
        .flatten()
        .min()?;
    Some((
        trim(&line[..at]).to_ascii_lowercase(),
        trim(&line[at + 1..]),
    ))
}

/// Also of no-break spaces, which come with pasting.
fn trim(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii();
        let without = |mark: &str| {
            text.strip_prefix(mark.as_bytes())
                .or(text.strip_suffix(mark.as_bytes()))
        };
        match without("\u{a0}") {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

fn rule(allow: bool, pattern: &[u8]) -> Option<String> {
    let (pattern, anchored) = pattern
        .strip_suffix(b"$")
        .map_or((pattern, false), |pattern| (pattern, true));
    let mut pattern = normalise::escapes(pattern).replace('$', "%24");
    if pattern.is_empty() || allow && pattern.len() > MAX_RULE_BYTES {
        return None;
    }
    pattern.extend(anchored.then_some(END));
    pattern.truncate(MAX_RULE_BYTES);
    Some(format!(
        "{}: {pattern}\n",
        if allow { "Allow" } else { "Disallow" }
    ))
}

fn delay(value: &[u8]) -> Option<Duration> {
    let seconds: f64 = str::from_utf8(value).ok()?.replace(',', ".").parse().ok()?;
    Duration::try_from_secs_f64(seconds.clamp(0.0, MAX_DELAY_SECONDS)).ok()
}
