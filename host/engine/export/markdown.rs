//! Formats a page as a Markdown file, with its other columns as front matter, and names that file.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use crawlhost_model::link::UrlParts;
use crawlhost_model::web::mime;
use crawlhost_util::format::clip;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};

use super::row::Row;

/// The folders of a URL's path beyond this depth are left out of its file's path.
const MAX_FOLDERS: usize = 8;
const MAX_NAME_BYTES: usize = 80;
/// The columns that go in the front matter. [`is_export_of`] relies on `url` being first.
const FRONT_MATTER: [&str; 10] = [
    "url",
    "title",
    "status",
    "mime",
    "fetched_at",
    "changed_at",
    "change",
    "near_duplicate_of",
    "directives",
    "fields",
];
/// The columns that describe a visit, and not the page.
const VISIT_COLUMNS: [&str; 3] = ["fetched_at", "changed_at", "change"];

/// Returns the Markdown file for a row, or `None` if the row is not a document.
pub fn document(row: &Row) -> Result<Option<String>> {
    let Some(body) = document_body(row) else {
        return Ok(None);
    };
    Ok(Some(join(&front_matter(row)?, &body)))
}

/// Returns a row's Markdown, or `None` if the row is not a document.
pub fn document_body(row: &Row) -> Option<Cow<'_, str>> {
    if !row.is_document() || row.mime.as_deref().is_some_and(mime::is_index) {
        return None;
    }
    row.markdown_or_paragraphs()
}

/// Makes a file of lines of front matter and a body.
pub fn join(front_matter: &str, body: &str) -> String {
    format!("---\n{front_matter}---\n\n{}\n", body.trim_end())
}

/// Returns the front matter and the body that a file was made of.
pub fn split(file: &str) -> Option<(&str, &str)> {
    let (front_matter, body) = file.strip_prefix("---\n")?.split_once("\n---\n\n")?;
    Some((front_matter, body.trim_end()))
}

/// Returns whether an export wrote this file for `url`, going by its first two lines.
pub fn is_export_of(file: &str, url: &str) -> bool {
    let mut lines = file.lines();
    if lines.next() != Some("---") {
        return false;
    }
    let Some(quoted_url) = lines.next().and_then(|line| line.strip_prefix("url: ")) else {
        return false;
    };
    serde_json::from_str::<String>(quoted_url).is_ok_and(|file_url| file_url == url)
}

/// Returns whether two files' front matter differs in no more than when their page was visited.
pub fn describe_same_version(left: &str, right: &str) -> bool {
    let is_about_page = |line: &&str| {
        line.split_once(": ")
            .is_none_or(|(name, _)| !VISIT_COLUMNS.contains(&name))
    };
    let [left, right] = [left, right].map(|lines| lines.lines().filter(is_about_page));
    left.eq(right)
}

/// Formats a row's columns as YAML. Each value is JSON, which is valid YAML once a few more
/// characters are escaped.
pub fn front_matter(row: &Row) -> Result<String> {
    let values = serde_json::to_value(row)?;
    let mut yaml = String::new();
    for name in FRONT_MATTER {
        let json = values[name].to_string();
        if ["null", "[]", "{}"].contains(&json.as_str()) {
            continue;
        }
        write!(yaml, "{name}: ")?;
        for c in json.chars() {
            if needs_yaml_escape(c) {
                write!(yaml, "\\u{:04x}", u32::from(c))?;
            } else {
                yaml.push(c);
            }
        }
        yaml.push('\n');
    }
    Ok(yaml)
}

/// Returns whether YAML forbids a character, or takes it for a line end.
fn needs_yaml_escape(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Returns the path of a URL's file, such as `example.com/docs/intro.html.0123456789abcdef.md`.
///
/// The hash of the whole URL keeps files apart whatever the names lose, even on file systems that
/// ignore case.
pub fn path_of(url: &str) -> PathBuf {
    let parts = UrlParts::of(url);
    let host_and_port = parts.origin.rsplit('/').next().unwrap_or_default();
    // A hash route goes on from the path, without its query.
    let route = parts
        .route
        .unwrap_or_default()
        .trim_start_matches(['#', '!', '/']);
    let whole_path = match route.split('?').next().unwrap_or_default() {
        "" => parts.path.to_owned(),
        route => format!("{}/{route}", parts.path),
    };
    let (folders, name) = whole_path.rsplit_once('/').unwrap_or_default();
    let folders = folders.split('/').filter(|folder| !folder.is_empty());

    let mut path = PathBuf::from(folder_name(host_and_port));
    for folder in folders.take(MAX_FOLDERS) {
        path.push(folder_name(folder));
    }
    let name = if name.is_empty() {
        "index".into()
    } else {
        safe_name(name)
    };
    let hash = data_encoding::HEXLOWER.encode(&Sha256::digest(url)[..8]);
    path.push(format!("{name}.{hash}.md"));
    path
}

/// Returns a safe name that does not end in `.md`, so that no folder takes the name of a file.
fn folder_name(segment: &str) -> String {
    let mut name = safe_name(segment);
    if name.to_lowercase().ends_with(".md") {
        name.push('_');
    }
    name
}

/// Converts a path segment to a name that is never empty, hidden, `..` or like a command-line flag.
fn safe_name(segment: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-');
    let name = percent_decode_str(segment)
        .decode_utf8_lossy()
        .replace(|c| !is_safe(c), "_");
    match clip(&name, MAX_NAME_BYTES).trim_matches(['.', '-']) {
        "" => "_".into(),
        name => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::path::Component;

    use super::*;

    #[test]
    fn paths_stay_inside_and_apart() {
        let pieces = [
            "/",
            "/a",
            "/A",
            "/index",
            "/%2e%2e",
            "%2f",
            "/a.md",
            "?q",
            "%00",
            "/-",
            "%E6%97%A5",
            "\\",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut urls = HashSet::new();
        for _ in 0..5000 {
            let mut url = String::from("http://a.test:81/");
            for _ in 0..rng.usize(..5) {
                url.push_str(rng.choice(&pieces).unwrap());
            }
            urls.insert(url);
        }
        urls.insert(format!(
            "http://[::1]{}{}",
            "/é".repeat(20),
            "é".repeat(300)
        ));

        let paths: HashSet<_> = urls
            .iter()
            .map(|url| PathBuf::from(path_of(url).to_str().unwrap().to_lowercase()))
            .collect();
        assert_eq!(paths.len(), urls.len());
        for path in &paths {
            for component in path.components() {
                let is_short_name =
                    matches!(component, Component::Normal(name) if name.len() < 128);
                assert!(is_short_name, "{path:?}");
            }
            for folder in path.ancestors().skip(1) {
                assert_ne!(folder.extension(), Some("md".as_ref()), "{path:?}");
            }
        }
        let path = path_of("https://a.test/docs/caf%C3%A9.html?x");
        assert!(path.to_str().unwrap().starts_with("a.test/docs/café.html."));
    }

    #[test]
    fn front_matter_stays_text() {
        let row = Row {
            title: Some("a\n---\n\u{85}b".into()),
            ..Row::default()
        };
        assert!(
            front_matter(&row)
                .unwrap()
                .contains("title: \"a\\n---\\n\\u0085b\"\n")
        );
    }
}
