//! Parses the cookies that browsers, their extensions and Playwright export.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, bail, ensure};
use crawlhost_core::GivenCookie;
use serde_json::Value;
use url::Host;

const FORMATS: &str =
    "give a Netscape cookies.txt, a cookie extension's JSON, or Playwright's storage state";
/// A larger expiry is in milliseconds, as Firefox stores it.
const MAX_EXPIRY_SECONDS: f64 = 1e12;

pub struct FileCookie {
    pub host: String,
    is_for_subdomains: bool,
    path: String,
    is_secure: bool,
    /// `None` for one that lasts as long as the browser runs.
    pub expires: Option<SystemTime>,
    name: String,
    value: String,
}

impl FileCookie {
    /// Returns the cookie as its site would set it.
    pub fn to_given(&self) -> GivenCookie {
        let mut line = format!("{}={}; Path={}", self.name, self.value, self.path);
        if self.is_for_subdomains && matches!(Host::parse(&self.host), Ok(Host::Domain(_))) {
            line += &format!("; Domain={}", self.host);
        }
        if self.is_secure {
            line += "; Secure";
        }
        if let Some(at) = self.expires {
            let left = at.duration_since(SystemTime::now()).unwrap_or_default();
            line += &format!("; Max-Age={}", left.as_secs().min(i32::MAX as u64));
        }
        GivenCookie {
            host: self.host.clone(),
            set_cookie: line,
        }
    }

    fn checked(self) -> Result<Self> {
        let parts = [&self.name, &self.value, &self.path];
        ensure!(
            !parts
                .iter()
                .any(|part| part.contains(|c: char| c == ';' || c.is_control())),
            "its name, value or path has a semicolon or a control character"
        );
        Ok(self)
    }
}

pub fn parse(text: &str) -> Result<Vec<FileCookie>> {
    let start = text.trim_start();
    ensure!(
        !start.starts_with("SQLite format"),
        "it is a browser's own database; export the cookies with an extension"
    );
    let mut cookies = if start.starts_with(['[', '{']) {
        from_json(text)?
    } else {
        from_netscape(text)?
    };
    // Browsers keep cookies that have no name, but no session depends on one.
    cookies.retain(|cookie| !cookie.name.is_empty());
    ensure!(!cookies.is_empty(), "it holds no cookie; {FORMATS}");
    Ok(cookies)
}

fn from_netscape(text: &str) -> Result<Vec<FileCookie>> {
    let mut cookies = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let line = line.trim_start();
        let line = line.strip_prefix("#HttpOnly_").unwrap_or(line);
        if !line.is_empty() && !line.starts_with('#') {
            let cookie = netscape_line(line)
                .map_err(|error| anyhow!("line {}: {error}; {FORMATS}", index + 1))?;
            cookies.push(cookie);
        }
    }
    Ok(cookies)
}

fn netscape_line(line: &str) -> Result<FileCookie> {
    let mut columns: Vec<_> = line.trim_end().split('\t').map(str::trim).collect();
    if columns.len() < 6 || columns[..4].contains(&"") || columns.len() > 7 {
        // Editors and terminals turn tabs into spaces. Only the value may have spaces of its own.
        let mut rest = line.trim();
        columns.clear();
        while columns.len() < 6 && !rest.is_empty() {
            let (column, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            columns.push(column);
            rest = after.trim_start();
        }
        columns.push(rest);
    }
    let [domain, subdomains, path, secure, expiry, name, value @ ..] = columns.as_slice() else {
        bail!("it lacks the 7 columns of a cookie");
    };
    let flag = |text: &str| match text.to_ascii_uppercase().as_str() {
        "TRUE" => Ok(true),
        "FALSE" => Ok(false),
        _ => Err(anyhow!(
            "its second and fourth columns are not TRUE or FALSE"
        )),
    };
    let (is_for_subdomains, is_secure) = (flag(subdomains)?, flag(secure)?);
    // Python writes no expiry for a session's cookie.
    let expiry = if expiry.is_empty() { "0" } else { expiry };
    let seconds = expiry
        .parse()
        .ok()
        .context("its expiry is not a number of seconds")?;
    ensure!(
        !name.is_empty() || !value.concat().is_empty(),
        "it has no name"
    );
    FileCookie {
        host: host(domain)?,
        is_for_subdomains,
        path: (*path).into(),
        is_secure,
        expires: time(seconds),
        name: (*name).into(),
        value: value.concat(),
    }
    .checked()
}

fn from_json(text: &str) -> Result<Vec<FileCookie>> {
    let json: Value = serde_json::from_str(text)
        .map_err(|error| anyhow!("it is not valid JSON: {error}; export it again"))?;
    let list = json.get("cookies").unwrap_or(&json).as_array();
    let list = list.with_context(|| format!("its JSON has no list of cookies; {FORMATS}"))?;
    let cookies = list.iter().enumerate().map(|(index, item)| {
        json_cookie(item).map_err(|error| anyhow!("cookie {}: {error}; {FORMATS}", index + 1))
    });
    cookies.collect()
}

fn json_cookie(item: &Value) -> Result<FileCookie> {
    let text =
        |key: &str| (item[key].as_str()).with_context(|| format!("it has no text for \"{key}\""));
    let flag = |key: &str| match &item[key] {
        Value::Null => Ok(None),
        Value::Bool(flag) => Ok(Some(*flag)),
        _ => Err(anyhow!("its \"{key}\" is not true or false")),
    };
    let domain = text("domain")?;
    // The extensions, Playwright and Selenium each have their own name.
    let keys = ["expirationDate", "expires", "expiry"];
    let expiry = keys
        .iter()
        .map(|key| &item[key])
        .find(|value| !value.is_null());
    let seconds = expiry.map_or(Some(0.0), Value::as_f64);
    FileCookie {
        host: host(domain)?,
        is_for_subdomains: flag("hostOnly")?.map_or(domain.starts_with('.'), |is_only| !is_only),
        path: text("path").unwrap_or("/").into(),
        is_secure: flag("secure")?.unwrap_or(false),
        expires: time(seconds.context("its expiry is not a number of seconds")?),
        name: text("name")?.into(),
        value: text("value")?.into(),
    }
    .checked()
}

fn host(domain: &str) -> Result<String> {
    let name = domain.trim().trim_matches('.');
    let host = match name.rsplit_once(':') {
        _ if name.parse::<std::net::Ipv6Addr>().is_ok() => Host::parse(&format!("[{name}]")),
        // Wget writes the port too.
        Some((name, port)) if port.parse::<u16>().is_ok() => Host::parse(name),
        _ => Host::parse(name),
    };
    Ok(host
        .ok()
        .context("its domain is not a host name")?
        .to_string())
}

/// Zero or less means that the cookie has no expiry.
fn time(expiry: f64) -> Option<SystemTime> {
    let seconds = if expiry > MAX_EXPIRY_SECONDS {
        expiry / 1000.0
    } else {
        expiry
    };
    let since = Duration::try_from_secs_f64(seconds).ok()?;
    UNIX_EPOCH.checked_add(since).filter(|_| !since.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &str) {
        let given = parse(text).unwrap()[0].to_given();
        assert_eq!(format!("{} {}", given.host, given.set_cookie), expected);
    }

    #[test]
    fn every_format_gives_the_same_cookie() {
        for text in [
            "# Netscape HTTP Cookie File\n\n#HttpOnly_.A.test\tTRUE\t/\tTRUE\t0\ts\tx y",
            "  .a.test   true /  TRUE 0    s  x y ",
            ".a.test:8080\tTRUE\t/\tTRUE\t\ts\tx y",
            r#"[{"domain":"a.test","hostOnly":false,"secure":true,"session":true,"name":"s","value":"x y"}]"#,
            r#"{"cookies":[{"domain":".a.test","path":"/","secure":true,"expires":-1,"name":"s","value":"x y"}]}"#,
        ] {
            check(text, "a.test s=x y; Path=/; Domain=a.test; Secure");
        }
        check("a.test\tFALSE\t/w\tFALSE\t0\ts\t", "a.test s=; Path=/w");
        check(
            "::1\tTRUE\t/\tFALSE\t5\ts\tx",
            "[::1] s=x; Path=/; Max-Age=0",
        );
    }

    #[test]
    fn an_error_names_the_place_and_quotes_no_value() {
        for (text, cause) in [
            ("Cookie: sid=hush", "line 1: it lacks the 7 columns"),
            ("#\na.test\tTRUE\t/\tTRUE\thush\ts\tx", "line 2: its expiry"),
            ("a.test\tTRUE\t/\tTRUE\t0\ts\thush; Domain=b", "semicolon"),
            (r#"{"sid": "hush"}"#, "no list of cookies"),
            (
                r#"[{"name": "s", "value": "hush"}]"#,
                "cookie 1: it has no text for \"domain\"",
            ),
            (r#"[{"value": "hush""#, "not valid JSON"),
            ("[]", "no cookie"),
        ] {
            let error = parse(text).err().unwrap().to_string();
            assert!(error.contains(cause) && !error.contains("hush"), "{error}");
        }
    }
}
