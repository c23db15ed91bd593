//! Parses the headers that steer a crawler.

use std::time::{Duration, SystemTime};

use http::HeaderMap;

/// Splits a header value at a separator, except within quotes or within the angle brackets that
/// open an item. The items are trimmed.
///
/// It works on bytes, so that a Latin-1 title or file name does not cost the rest of its header.
pub fn split(text: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    // The byte that closes the quote or bracket that is open.
    let mut closer = None;
    let mut is_escaped = false;
    let mut at_item_start = true;
    let ends_item = move |&byte: &u8| {
        match (closer, byte) {
            _ if is_escaped => is_escaped = false,
            (Some(b'"'), b'\\') => is_escaped = true,
            (None, b'"') => closer = Some(b'"'),
            (None, b'<') if at_item_start => closer = Some(b'>'),
            _ if closer == Some(byte) => closer = None,
            _ => {}
        }
        let is_separator = closer.is_none() && byte == separator;
        at_item_start = is_separator || (at_item_start && byte.is_ascii_whitespace());
        is_separator
    };
    text.split(ends_item).map(<[u8]>::trim_ascii)
}

/// Returns the unquoted value, if `piece` is `name=value` and the value is not empty.
pub fn parameter<'a>(piece: &'a [u8], name: &str) -> Option<&'a str> {
    let (key, value) = str::from_utf8(piece).ok()?.split_once('=')?;
    let value = value.trim().trim_matches(['"', '\'']);
    (key.trim().eq_ignore_ascii_case(name) && !value.is_empty()).then_some(value)
}

/// Whether a list such as `rel`, separated by spaces or commas, has this token in any case.
pub fn has_token(list: &str, token: &str) -> bool {
    list.split(|c: char| c.is_ascii_whitespace() || c == ',')
        .any(|word| word.eq_ignore_ascii_case(token))
}

/// Returns the first value of a header that is valid UTF-8, trimmed.
fn first_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).into_iter();
    let text = values.find_map(|value| str::from_utf8(value.as_bytes()).ok())?;
    Some(text.trim())
}

/// Returns the wait that `Retry-After` asks for. A date counts from the server's own `Date`, so
/// that a wrong clock on either side does no harm.
pub fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let value = first_text(headers, "retry-after")?;
    if let Ok(seconds) = value.parse::<f64>() {
        return Duration::try_from_secs_f64(seconds.clamp(0.0, 1e9)).ok();
    }
    let parse_date = |text| httpdate::parse_http_date(text).ok();
    let server_now = first_text(headers, "date").and_then(parse_date);
    parse_date(value)?
        .duration_since(server_now.unwrap_or(now))
        .ok()
}

/// Returns the `X-Robots-Tag` directives that are meant for everyone or for `agent`.
pub fn robots_directives<'a>(headers: &'a HeaderMap, agent: &str) -> Vec<&'a str> {
    let mut directives = Vec::new();
    for value in headers.get_all("x-robots-tag") {
        let items = value.as_bytes().split(|byte| matches!(byte, b',' | b';'));
        let mut applies = true;
        let mut previous_had_value = false;
        for item in items.filter_map(|item| str::from_utf8(item).ok()) {
            let mut item = item.trim();
            // The comma in a date such as `Friday, 25-Jun-10 15:00:00` starts no new directive.
            if previous_had_value && item.starts_with(|c: char| c.is_ascii_digit()) {
                previous_had_value = false;
                continue;
            }
            if let Some((name, rest)) = split_agent_prefix(item) {
                applies = ["*", "robots", agent]
                    .iter()
                    .any(|ours| name.eq_ignore_ascii_case(ours));
                item = rest;
            }
            let has_value = item.contains(':');
            if applies && has_value {
                directives.push(item);
            } else if applies {
                directives.extend(item.split_whitespace());
            }
            previous_had_value = has_value;
        }
    }
    directives
}

/// Splits `agent: directive`. Returns `None` if there is no colon, or if it introduces a
/// directive's value.
fn split_agent_prefix(item: &str) -> Option<(&str, &str)> {
    let (name, rest) = item.split_once(':')?;
    let name = name.trim();
    let lower_case = name.to_ascii_lowercase();
    if lower_case.starts_with("max-") || lower_case == "unavailable_after" {
        return None;
    }
    Some((name, rest.trim()))
}

/// Returns the target of a `Refresh` header, by HTML's rules for `<meta http-equiv=refresh>`.
pub fn refresh(headers: &HeaderMap) -> Option<String> {
    let value = location(headers.get("refresh")?.as_bytes());
    refresh_target(&value).map(String::from)
}

fn refresh_target(value: &str) -> Option<&str> {
    let value = value.trim_start();
    let rest = value.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    if rest.len() == value.len() || !rest.starts_with([';', ',', ' ', '\t']) {
        return None;
    }
    let rest = rest.trim_start();
    let mut rest = rest.strip_prefix([';', ',']).unwrap_or(rest).trim_start();
    if let Some((label, after_label)) = rest.split_at_checked(3)
        && label.eq_ignore_ascii_case("url")
        && let Some(url) = after_label.trim_start().strip_prefix('=')
    {
        rest = url.trim_start();
    }
    match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split(quote).next(),
        _ => Some(rest),
    }
}

/// Iterates over the targets of the `Link` headers, each with its `rel`.
pub fn links(headers: &HeaderMap) -> impl Iterator<Item = (String, &str)> {
    headers
        .get_all("link")
        .into_iter()
        .flat_map(|value| split(value.as_bytes(), b','))
        .filter_map(|item| {
            let mut pieces = split(item, b';');
            let target = location(pieces.next()?.strip_prefix(b"<")?.strip_suffix(b">")?);
            Some((target, pieces.find_map(|piece| parameter(piece, "rel"))?))
        })
}

/// Converts a `Location` to text. Bytes beyond ASCII are escaped, so that the server gets them back
/// whatever their encoding. Tabs are left for the URL parser to remove.
pub fn location(bytes: &[u8]) -> String {
    percent_encoding::percent_encode(bytes, &percent_encoding::AsciiSet::EMPTY).to_string()
}

/// Whether a header of this name, given by the user, could be what signs them in.
pub fn may_be_credential(name: &str) -> bool {
    const HARMLESS: [&str; 13] = [
        "cache-control",
        "connection",
        "content-type",
        "dnt",
        "from",
        "host",
        "origin",
        "pragma",
        "range",
        "referer",
        "upgrade-insecure-requests",
        "user-agent",
        "x-requested-with",
    ];
    let name = name.trim().to_ascii_lowercase();
    let is_harmless = name.is_empty()
        || name.starts_with("accept")
        || name.starts_with("sec-")
        || HARMLESS.contains(&name.as_str());
    !is_harmless
}

/// Iterates over the cookies in a `Cookie` header, each as its name and its whole `name=value`.
pub fn cookie_pairs(header: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    header
        .split(|byte| *byte == b';')
        .map(<[u8]>::trim_ascii)
        .filter(|pair| !pair.is_empty())
        .map(|pair| {
            let name = pair.split(|byte| *byte == b'=').next().unwrap_or_default();
            (name.trim_ascii(), pair)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(lines: &[(&'static str, &str)]) -> HeaderMap {
        lines
            .iter()
            .map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap()))
            .collect()
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_on_the_servers_clock() {
        let wait = |lines: &[_]| {
            retry_after(&headers(lines), SystemTime::now()).map(|wait| wait.as_secs())
        };
        assert_eq!(wait(&[("retry-after", "3")]), Some(3));
        let dated = [
            ("date", "Sun, 06 Nov 1994 08:49:37 GMT"),
            ("retry-after", "Sun, 06 Nov 1994 08:50:37 GMT"),
        ];
        assert_eq!(wait(&dated), Some(60));
        assert_eq!(
            [wait(&dated[1..]), wait(&[("retry-after", "NaN")])],
            [None, None]
        );
    }

    #[test]
    fn only_directives_for_us_count() {
        let tags = [
            "noai, max-snippet:20",
            "otherbot: noindex, none",
            "CrawlHost: nofollow",
        ];
        let date = "unavailable_after: Friday, 25-Jun-10 15:00:00 GMT, noarchive";
        let lines: Vec<_> = tags
            .into_iter()
            .chain([date])
            .map(|tag| ("x-robots-tag", tag))
            .collect();
        let expected = [
            "noai",
            "max-snippet:20",
            "nofollow",
            "unavailable_after: Friday",
            "noarchive",
        ];
        assert_eq!(robots_directives(&headers(&lines), "crawlhost"), expected);
    }

    #[test]
    fn refresh_in_its_many_forms() {
        for value in ["0;url=/a", "5 ; URL = '/a'x", "1.5, /a", "0 \"/a"] {
            assert_eq!(
                refresh(&headers(&[("refresh", value)])).as_deref(),
                Some("/a"),
                "{value}"
            );
        }
        for value in ["30", "url=/a", "0x;/a"] {
            assert_eq!(refresh(&headers(&[("refresh", value)])), None, "{value}");
        }
    }

    #[test]
    fn an_odd_parameter_costs_no_link_or_directive() {
        let raw = |name, value| {
            [(name, http::HeaderValue::from_bytes(value).unwrap())]
                .into_iter()
                .collect()
        };
        let values: [&[u8]; 3] = [
            b"</a>; title=\"caf\xe9\"; rel=next, </b>; rel=prev",
            br#"</a>; title="5\" disk\\"; rel=next, </b>; rel=prev"#,
            b"</a>; title=1<2; rel=next, </b>; rel=prev",
        ];
        for value in values {
            assert_eq!(
                links(&raw(http::header::LINK, value)).collect::<Vec<_>>(),
                [("/a".into(), "next"), ("/b".into(), "prev")]
            );
        }
        let tags = raw(
            http::HeaderName::from_static("x-robots-tag"),
            b"caf\xe9, max-snippet : 2, noindex; nofollow",
        );
        assert_eq!(
            robots_directives(&tags, "crawlhost"),
            ["max-snippet : 2", "noindex", "nofollow"]
        );
    }

    #[test]
    fn a_location_keeps_its_bytes_and_loses_its_tabs() {
        let url = url::Url::parse(&location(b"http://b\xc3\xbccher.test/caf\xe9\t/%41 b")).unwrap();
        assert_eq!(url.as_str(), "http://xn--bcher-kva.test/caf%E9/%41%20b");
    }

    #[test]
    fn link_headers_may_hold_commas() {
        let headers = headers(&[(
            "link",
            "</a,b;c>; title=\"x, y\"; rel=\"next last\", </d>;rel=canonical",
        )]);
        assert_eq!(
            links(&headers).collect::<Vec<_>>(),
            [("/a,b;c".into(), "next last"), ("/d".into(), "canonical")]
        );
        let latin = |name, value: &[u8]| {
            HeaderMap::from_iter([(name, http::HeaderValue::from_bytes(value).unwrap())])
        };
        assert_eq!(
            links(&latin(http::header::LINK, b"</caf\xe9>; rel=next"))
                .next()
                .unwrap()
                .0,
            "/caf%E9"
        );
        assert_eq!(
            refresh(&latin(http::header::REFRESH, b"0; url=/caf\xe9")).unwrap(),
            "/caf%E9"
        );
    }
}
