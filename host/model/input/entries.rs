//! Parses what a person may write for a seed or a blocked domain.

use url::{Host, Url};

use crate::link::{MAX_URL_BYTES, UrlParts, address, fetchable_with_route};

/// A function that turns a user's text into an entry of a list, or says what is wrong with it.
pub type EntryParser = fn(&str) -> Result<String, String>;

const EXAMPLE: &str = "write it like https://example.com/docs/";

/// Strips the quotes, brackets and invisible spaces that come with copying.
fn strip_wrapping(text: &str) -> &str {
    let text = text.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\u{200b}' | '\u{200e}' | '\u{feff}')
    });
    let pairs = [('"', '"'), ('\'', '\''), ('<', '>'), ('“', '”'), ('‘', '’')];
    pairs
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close))
        .unwrap_or(text)
        .trim()
}

fn has_scheme(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// Returns the host and port of a URL that has no scheme.
fn authority(text: &str) -> &str {
    text.split(['/', '?', '#']).next().unwrap_or_default()
}

fn has_port(authority: &str) -> bool {
    authority
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok())
}

/// Whether a word was meant as a seed rather than, say, a command.
pub fn looks_like_seed(word: &str) -> bool {
    let site = authority(word);
    has_scheme(word)
        || site.trim_matches('.').contains('.')
        || has_port(site)
        || site.starts_with('[')
        || site == "localhost"
}

/// Parses a URL to look up. Unlike a seed, it may name a plugin's request, as an export does.
pub fn known_url(text: &str) -> Result<String, String> {
    let (address, tag) = crate::link::request_tag::split(text);
    Ok(seed(address)? + tag)
}

/// Parses a seed. Returns the URL to fetch, or what is wrong with the text.
pub fn seed(text: &str) -> Result<String, String> {
    let text = strip_wrapping(text);
    // The URL parser would join what stands on either side.
    if text.contains(['\t', '\n']) {
        return Err("it holds a tab or a line break; put one URL on each line".into());
    }
    let url = if has_scheme(text) {
        Url::parse(text).map_err(|error| format!("it is not a URL ({error}); {EXAMPLE}"))?
    } else {
        guess_scheme(text)?
    };
    if let Some(Host::Domain(name)) = url.host()
        && !is_host_name(name)
    {
        return Err(format!("'{name}' is not a host name; {EXAMPLE}"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(
            "it holds a user name or password; put those in ~/.netrc, or for a form give --login-field".into(),
        );
    }
    match fetchable_with_route(url) {
        None => Err("only http and https can be crawled".into()),
        Some(url) if url.len() > MAX_URL_BYTES => Err("it is longer than 2,048 bytes".into()),
        Some(url) => Ok(url),
    }
}

fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    };
    name.strip_suffix('.')
        .unwrap_or(name)
        .split('.')
        .all(is_label)
}

/// Parses a URL that has no scheme. It gets HTTPS, unless its host is an address or this machine,
/// or it has a port. Port 443 always gets HTTPS.
fn guess_scheme(original: &str) -> Result<Url, String> {
    let text = original.trim_start_matches('/');
    let not_a_url = || format!("it is not a URL; {EXAMPLE}");
    let mut url = Url::parse(&format!("http://{text}")).map_err(|_| not_a_url())?;
    let site = authority(text);
    // A number such as 3.14 would be read as an address, and a path as a host.
    let is_number =
        matches!(url.host(), Some(Host::Ipv4(address)) if !site.starts_with(&address.to_string()));
    let is_path = original.starts_with('/') && !original.starts_with("//");
    if !looks_like_seed(text) || is_number || is_path || site.contains('@') {
        return Err(not_a_url());
    }
    let is_public_name =
        matches!(url.host(), Some(Host::Domain(name)) if !address::is_local_name(name));
    if site.ends_with(":443") || (is_public_name && !has_port(site)) {
        url.set_scheme("https").map_err(|()| not_a_url())?;
    }
    Ok(url)
}

/// Returns the name in a hosts file's line that blocks it, such as `0.0.0.0 example.com`.
pub(super) fn name_in_hosts_line(line: &str) -> Option<&str> {
    let (address, name) = line.trim().split_once([' ', '\t'])?;
    let is_blocking = matches!(address, "0.0.0.0" | "127.0.0.1" | "::" | "::1");
    is_blocking.then_some(name.trim())
}

/// Parses a line of a blocklist, and returns its host in lower-case ASCII. The line may be a name,
/// a URL, `*.name`, a line of a hosts file, or an ad blocker's `||name^`.
pub fn blocked_domain(text: &str) -> Result<String, String> {
    let text = strip_wrapping(text);
    let text = name_in_hosts_line(text).unwrap_or(text);
    let hides_element = ["##", "#@#", "#?#", "#$#"]
        .iter()
        .any(|mark| text.contains(mark));
    let blocks_path = text.starts_with("||") && text.trim_end_matches(['^', '/']).contains('/');
    // Read as a URL, either kind of rule would block the whole site.
    if hides_element || blocks_path {
        return Err(
            "it is an ad blocker's rule for part of a site; only whole domains can be blocked"
                .into(),
        );
    }
    let text = text
        .trim_start_matches(['|', '*', '.'])
        .trim_end_matches('^');
    let url = seed(text).map_err(|_| "it is not a domain; write it like example.com")?;
    Ok(UrlParts::of(&url).host.into())
}

/// Parses one host that the user names. A single word is accepted, unlike in a list, where it is
/// likely a heading.
pub fn host_name(text: &str) -> Result<String, String> {
    let word = text.trim_start_matches(['*', '.']);
    let is_single_word = word.starts_with(|c: char| c.is_ascii_alphabetic()) && !word.contains('.');
    if is_single_word && is_host_name(word) {
        return Ok(word.to_ascii_lowercase());
    }
    blocked_domain(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_scheme_is_guessed() {
        for (text, url) in [
            ("Example.COM", "https://example.com/"),
            (" <example.com:443/a#b> ", "https://example.com/a"),
            ("example.com:80", "http://example.com/"),
            (
                "example.com:8080/a?u=http://b",
                "http://example.com:8080/a?u=http://b",
            ),
            ("//bücher.example/é", "https://xn--bcher-kva.example/%C3%A9"),
            ("localhost", "http://localhost/"),
            ("wiki:3000", "http://wiki:3000/"),
            ("127.0.0.1/x", "http://127.0.0.1/x"),
            ("[::1]:81", "http://[::1]:81/"),
        ] {
            assert_eq!(seed(text).as_deref(), Ok(url));
        }
    }

    #[test]
    fn what_is_no_seed_is_refused() {
        for text in [
            "exprot",
            "3.14",
            "me@example.com",
            "ftp://a.test/",
            "http://[oops",
            "a.test,1",
            "/a.html",
            "./a",
            "https://a.test/\tShop",
            "http://u:p@a.test",
        ] {
            assert!(seed(text).is_err(), "{text}");
        }
    }

    #[test]
    fn blocklists_come_in_many_forms() {
        for text in [
            "SPAM.test.",
            "*.spam.test",
            "0.0.0.0 spam.test",
            "||spam.test^",
            "https://spam.test:8/x",
        ] {
            assert_eq!(blocked_domain(text).as_deref(), Ok("spam.test"));
        }
        for text in [
            "news.test##.advert",
            "news.test#@#.advert",
            "||news.test/ads/*",
            "@@||news.test^",
        ] {
            assert!(blocked_domain(text).is_err(), "{text}");
        }
    }
}
