//! Response headers that steer a crawler.

use std::time::{Duration, SystemTime};

use http::HeaderMap;

/// Splits at a separator, except within quotes or angle brackets.
pub fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut closer = None;
    let ends_item = move |c: char| {
        closer = match (closer, c) {
            (None, '"') => Some('"'),
            (None, '<') => Some('>'),
            (open, c) => open.filter(|closer| *closer != c),
        };
        closer.is_none() && c == separator
    };
    text.split(ends_item).map(str::trim)
}

/// The value, if `piece` is `name=value`.
pub fn parameter<'a>(piece: &'a str, name: &str) -> Option<&'a str> {
    let (key, value) = piece.split_once('=')?;
    key.trim().eq_ignore_ascii_case(name).then(|| value.trim().trim_matches(['"', '\'']))
}

fn values<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    headers.get_all(name).into_iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok())
}

/// A date counts from the server's own `Date`, so that a wrong clock on either side does no harm.
pub fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let date = |name| httpdate::parse_http_date(values(headers, name).next()?.trim()).ok();
    match values(headers, "retry-after").next()?.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds.clamp(0.0, 1e9)).ok(),
        Err(_) => date("retry-after")?.duration_since(date("date").unwrap_or(now)).ok(),
    }
}

/// The `X-Robots-Tag` directives that are meant for everyone or for `agent`.
pub fn robots_directives<'a>(headers: &'a HeaderMap, agent: &str) -> Vec<&'a str> {
    let takes_value = |name: &str| name.starts_with("max-") || name == "unavailable_after";
    let mut directives = Vec::new();
    for value in values(headers, "x-robots-tag") {
        let (mut applies, mut after_date) = (true, false);
        for mut item in value.split(',').map(str::trim) {
            // The comma in a date such as `Friday, 25-Jun-10 15:00:00` ends nothing.
            if std::mem::take(&mut after_date) && item.starts_with(|c: char| c.is_ascii_digit()) {
                continue;
            }
            if let Some((name, rest)) =
                item.split_once(':').filter(|(name, _)| !takes_value(&name.to_ascii_lowercase()))
            {
                let name = name.trim();
                applies = ["*", "robots", agent].iter().any(|ours| name.eq_ignore_ascii_case(ours));
                item = rest.trim();
            }
            after_date = item.contains(':');
            if applies && after_date {
                directives.push(item);
            } else if applies {
                directives.extend(item.split_whitespace());
            }
        }
    }
    directives
}

/// The target of a `Refresh` header, by HTML's rules for `<meta http-equiv=refresh>`.
pub fn refresh(headers: &HeaderMap) -> Option<&str> {
    let value = values(headers, "refresh").next()?.trim_start();
    let rest = value.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    if rest.len() == value.len() || !rest.starts_with([';', ',', ' ', '\t']) {
        return None;
    }
    let rest = rest.trim_start();
    let rest = rest.strip_prefix([';', ',']).unwrap_or(rest).trim_start();
    let labelled = rest.split_at_checked(3).filter(|(label, _)| label.eq_ignore_ascii_case("url"));
    let rest = labelled.and_then(|(_, rest)| rest.trim_start().strip_prefix('=')).unwrap_or(rest).trim_start();
    match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split(quote).next(),
        _ => Some(rest),
    }
}

/// Each target of a `Link` header, with its relations.
pub fn links(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    values(headers, "link").flat_map(|value| split(value, ',')).filter_map(|item| {
        let mut pieces = split(item, ';');
        let target = pieces.next()?.strip_prefix('<')?.strip_suffix('>')?;
        Some((target, pieces.find_map(|piece| parameter(piece, "rel"))?))
    })
}

/// A `Location` as text. Bytes that are not UTF-8 are escaped, so that the server gets them back.
pub fn location(bytes: &[u8]) -> String {
    percent_encoding::percent_encode(bytes, percent_encoding::CONTROLS).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(lines: &[(&'static str, &str)]) -> HeaderMap {
        lines.iter().map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap())).collect()
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_on_the_servers_clock() {
        let wait = |lines: &[_]| retry_after(&headers(lines), SystemTime::now()).map(|wait| wait.as_secs());
        assert_eq!(wait(&[("retry-after", "3")]), Some(3));
        let dated = [("date", "Sun, 06 Nov 1994 08:49:37 GMT"), ("retry-after", "Sun, 06 Nov 1994 08:50:37 GMT")];
        assert_eq!(wait(&dated), Some(60));
        assert_eq!([wait(&dated[1..]), wait(&[("retry-after", "NaN")])], [None, None]);
    }

    #[test]
    fn only_directives_for_us_count() {
        let tags = ["noai, max-snippet:20", "otherbot: noindex, none", "CrawlHost: nofollow"];
        let date = "unavailable_after: Friday, 25-Jun-10 15:00:00 GMT, noarchive";
        let lines: Vec<_> = tags.into_iter().chain([date]).map(|tag| ("x-robots-tag", tag)).collect();
        let expected = ["noai", "max-snippet:20", "nofollow", "unavailable_after: Friday", "noarchive"];
        assert_eq!(robots_directives(&headers(&lines), "crawlhost"), expected);
    }

    #[test]
    fn refresh_in_its_many_forms() {
        for value in ["0;url=/a", "5 ; URL = '/a'x", "1.5, /a", "0 \"/a"] {
            assert_eq!(refresh(&headers(&[("refresh", value)])), Some("/a"), "{value}");
        }
        for value in ["30", "url=/a", "0x;/a"] {
            assert_eq!(refresh(&headers(&[("refresh", value)])), None, "{value}");
        }
    }

    #[test]
    fn link_headers_may_hold_commas() {
        let headers = headers(&[("link", "</a,b;c>; title=\"x, y\"; rel=\"next last\", </d>;rel=canonical")]);
        assert_eq!(links(&headers).collect::<Vec<_>>(), [("/a,b;c", "next last"), ("/d", "canonical")]);
    }
}
