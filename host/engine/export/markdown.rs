//! A page as a Markdown file, with its other columns as front matter, and that file's name.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use crawlhost_model::link::UrlParts;
use crawlhost_util::format::clip;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};

use super::Row;

const MAX_FOLDERS: usize = 8;
const MAX_NAME_BYTES: usize = 80;
const FRONT_MATTER: [&str; 11] = [
    "url",
    "title",
    "status",
    "mime",
    "fetched_at",
    "changed_at",
    "change",
    "duplicate_of",
    "near_duplicate_of",
    "directives",
    "fields",
];
const ABOUT_THE_VISIT: [&str; 3] = ["fetched_at", "changed_at", "change"];

/// The file of a row. `None` if the row is no page.
pub fn document(row: &Row) -> Result<Option<String>> {
    let is_list = row
        .mime
        .as_ref()
        .is_some_and(|mime| mime.contains("sitemap"));
    let body = match (&row.markdown, &row.text) {
        _ if !row.is_success() || is_list => return Ok(None),
        (Some(markdown), _) => markdown.clone(),
        (None, Some(text)) => text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(paragraph)
            .collect(),
        (None, None) => return Ok(None),
    };
    with_front_matter(row, &body).map(Some)
}

pub fn with_front_matter(row: &Row, body: &str) -> Result<String> {
    Ok(format!(
        "---\n{}---\n\n{}\n",
        front_matter(row)?,
        body.trim_end()
    ))
}

/// Whether an export wrote this for the URL, going by its first lines.
pub fn is_for(file: &str, url: &str) -> bool {
    let mut lines = file.lines();
    let named = |line: &str| serde_json::from_str::<String>(line.strip_prefix("url: ")?).ok();
    lines.next() == Some("---")
        && lines
            .next()
            .and_then(named)
            .is_some_and(|named| named == url)
}

/// Whether two files differ in no more than when their page was visited.
pub fn say_the_same(one: &str, other: &str) -> bool {
    fn lasting(file: &str) -> (Vec<&str>, &str) {
        let (front_matter, body) = file.split_once("\n---\n").unwrap_or(("", file));
        let is_lasting = |line: &&str| {
            !line
                .split_once(": ")
                .is_some_and(|(name, _)| ABOUT_THE_VISIT.contains(&name))
        };
        (front_matter.lines().filter(is_lasting).collect(), body)
    }
    lasting(one) == lasting(other)
}

/// JSON is YAML, once the characters that YAML forbids or takes for line ends are escaped too.
fn front_matter(row: &Row) -> Result<String> {
    let (values, mut lines) = (serde_json::to_value(row)?, String::new());
    for (name, value) in FRONT_MATTER.map(|name| (name, values[name].to_string())) {
        if !["null", "[]", "{}"].contains(&value.as_str()) {
            write!(lines, "{name}: ")?;
            for c in value.chars() {
                match c.is_control()
                    || matches!(
                        c,
                        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
                    ) {
                    true => write!(lines, "\\u{:04x}", u32::from(c))?,
                    false => lines.push(c),
                }
            }
            lines.push('\n');
        }
    }
    Ok(lines)
}

/// A line of plain text, as Markdown that shows just that.
fn paragraph(line: &str) -> String {
    let (line, mut escaped) = (line.trim(), String::new());
    let marker_at = line.find(|c: char| !c.is_ascii_digit());
    for (at, c) in line.char_indices() {
        let starts_block =
            Some(at) == marker_at && if at == 0 { "#>-+=" } else { ".)" }.contains(c);
        if starts_block || "\\`*_[]<&|~".contains(c) {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { ' ' } else { c });
    }
    escaped + "\n\n"
}

/// `example.com/docs/intro.html.0123456789abcdef.md`.
///
/// The hash of the whole URL keeps files apart whatever the names lose, on file systems that ignore case
/// too. No folder ends in `.md`, so none takes a file's name.
pub fn path_of(url: &str) -> PathBuf {
    let parts = UrlParts::of(url);
    let (folders, name) = parts.path.rsplit_once('/').unwrap_or_default();
    let host = parts.origin.rsplit('/').next().unwrap_or_default();
    let folders = [host].into_iter().chain(
        folders
            .split('/')
            .filter(|name| !name.is_empty())
            .take(MAX_FOLDERS),
    );
    let folder = |name| match safe_name(name) {
        name if name.to_lowercase().ends_with(".md") => name + "_",
        name => name,
    };
    let name = if name.is_empty() {
        "index".into()
    } else {
        safe_name(name)
    };
    let hash = data_encoding::HEXLOWER.encode(&Sha256::digest(url)[..8]);
    folders
        .map(folder)
        .chain([format!("{name}.{hash}.md")])
        .collect()
}

/// Never empty, hidden, a way up or something that a shell would take for a flag.
fn safe_name(segment: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-');
    let name = percent_decode_str(segment)
        .decode_utf8_lossy()
        .replace(|c| !is_safe(c), "_");
    let name = clip(&name, MAX_NAME_BYTES).trim_matches(['.', '-']);
    if name.is_empty() { "_" } else { name }.into()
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
        let (mut rng, long) = (
            fastrand::Rng::with_seed(1),
            "/é".repeat(20) + &"é".repeat(300),
        );
        let mut url = || {
            format!(
                "http://a.test:81/{}",
                (0..rng.usize(..5))
                    .map(|_| *rng.choice(&pieces).unwrap())
                    .collect::<String>()
            )
        };
        let urls: HashSet<_> = (0..5000)
            .map(|_| url())
            .chain([format!("http://[::1]{long}")])
            .collect();
        let paths: HashSet<_> = urls
            .iter()
            .map(|url| PathBuf::from(path_of(url).to_str().unwrap().to_lowercase()))
            .collect();
        assert_eq!(paths.len(), urls.len());
        for path in &paths {
            assert!(
                path.components()
                    .all(|part| matches!(part, Component::Normal(name) if name.len() < 128)),
                "{path:?}"
            );
            assert!(
                path.ancestors()
                    .skip(1)
                    .all(|folder| folder.extension().is_none_or(|it| it != "md")),
                "{path:?}"
            );
        }
        assert!(
            path_of("https://a.test/docs/caf%C3%A9.html?x")
                .to_str()
                .unwrap()
                .starts_with("a.test/docs/café.html.")
        );
    }

    #[test]
    fn plain_text_and_front_matter_stay_text() {
        assert_eq!(paragraph("# <b>[x](y) a-b"), "\\# \\<b>\\[x\\](y) a-b\n\n");
        assert_eq!(paragraph("12. of 3.5"), "12\\. of 3.5\n\n");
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
