//! Finds the files that a script names, and may load by any means: `fetch`, a worker, an image.

use crate::lexer::Lexer;
use crate::lexer::Token::{self, Name, Punct};

/// The extensions of files that a page may load, by what they are loaded as. A URL without one may
/// be an action, such as signing out.
const DESTINATIONS: [(&str, &[&str]); 5] = [
    ("script", &["js", "mjs"]),
    ("style", &["css"]),
    ("fetch", &["json", "geojson", "wasm"]),
    ("font", &["woff", "woff2", "ttf", "otf"]),
    (
        "image",
        &["avif", "gif", "ico", "jpeg", "jpg", "png", "svg", "webp"],
    ),
];

/// Where a script is, which decides what a URL in it can be taken for.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// In a file. It does not know the page that a relative URL belongs to, and a library names
    /// files on other hosts that few pages load.
    File,
    Page,
}

/// Calls `found` with the URL and the destination of each file that one whole string names.
pub fn files(script: &str, place: Place, mut found: impl FnMut(String, &'static str)) {
    let mut lexer = Lexer::new(script);
    let mut before = [Punct(b';'); 2];
    while let Some(token) = lexer.next() {
        match token {
            Name("__vite__mapDeps") if lexer.eat(&[Punct(b'=')]) => {
                vite_chunks(&mut lexer, &mut found)
            }
            Token::String(literal) | Token::Template(literal) if before[1] != Punct(b'+') => {
                let is_loaded = matches!(
                    before,
                    [Name("fetch" | "Worker" | "SharedWorker"), Punct(b'(')]
                );
                if literal.0.contains('.')
                    && let Some(url) = literal.value()
                    && is_usable(&url, place, is_loaded)
                    && let Some(destination) = destination(&url)
                    && is_whole_value(lexer)
                {
                    found(url, destination);
                }
            }
            _ => {}
        }
        before = [before[1], token];
    }
}

fn is_usable(url: &str, place: Place, is_loaded: bool) -> bool {
    let is_absolute = ["//", "http://", "https://"]
        .iter()
        .any(|start| url.starts_with(start));
    match place {
        _ if url.contains([' ', '*', '{', '<', '\n']) => false,
        _ if is_absolute => is_loaded || place == Place::Page,
        _ if url.starts_with('/') => true,
        // Bundlers name their modules by relative paths, which are not URLs.
        _ => is_loaded && place == Place::Page && !url.contains(':'),
    }
}

/// Returns what a URL is loaded as, if it names a file of a known type.
fn destination(url: &str) -> Option<&'static str> {
    let name = url.split(['?', '#']).next()?.rsplit('/').next()?;
    let (_, extension) = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty())?;
    let mut kinds = DESTINATIONS.iter();
    Some(
        kinds
            .find(|(_, extensions)| extensions.contains(&extension))?
            .0,
    )
}

/// Whether the string that was just read is not the start of a longer one.
fn is_whole_value(mut ahead: Lexer) -> bool {
    !matches!(ahead.next(), Some(Punct(b'+') | Token::Property("concat")))
}

/// Reads the list of the scripts and style sheets that Vite loads for its lazy imports.
fn vite_chunks(lexer: &mut Lexer, found: &mut impl FnMut(String, &'static str)) {
    for token in lexer.take_while(|token| *token != Punct(b']')) {
        if let Token::String(literal) | Token::Template(literal) = token
            && let Some(path) = literal.value()
            && let Some(destination) = destination(&path)
        {
            // A path without a dot starts at the app's base, and Vite puts its chunks side by side.
            let levels = if path.starts_with(['.', '/']) {
                0
            } else {
                path.matches('/').count()
            };
            found("../".repeat(levels) + &path, destination);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(script: &str, place: Place, expected: &[&str]) {
        let mut found = Vec::new();
        files(script, place, |url, destination| {
            found.push(format!("{destination} {url}"))
        });
        assert_eq!(found, expected, "{script}");
    }

    #[test]
    fn a_whole_string_from_the_root_names_a_file() {
        let script = r#"fetch("/a.json?v=1"); new Worker(`/w.js`); logo = '/i/a.svg'"#;
        check(
            script,
            Place::File,
            &["fetch /a.json?v=1", "script /w.js", "image /i/a.svg"],
        );
        let script =
            r#"fetch("/logout"); base + "/a.js"; "/a.js?id=" + id; "/.js"; "/*.js" // "/b.js""#;
        check(script, Place::Page, &[]);
    }

    #[test]
    fn relative_and_absolute_urls_count_only_where_their_meaning_is_plain() {
        let script = r#"fetch("a.json"); m = {"./src/a.js": 1}; "https:\/\/cdn.test/b.js"; fetch("//c.test/c.json")"#;
        check(script, Place::File, &["fetch //c.test/c.json"]);
        check(
            script,
            Place::Page,
            &[
                "fetch a.json",
                "script https://cdn.test/b.js",
                "fetch //c.test/c.json",
            ],
        );
    }

    #[test]
    fn vites_chunks_lie_beside_the_script() {
        let script = r#"const __vite__mapDeps=(i,m=__vite__mapDeps,d=(m.f||(m.f=["assets/a.js","./b.css"])))=>i;
            __vite__mapDeps([0]); "assets/c.js""#;
        check(
            script,
            Place::File,
            &["script ../assets/a.js", "style ./b.css"],
        );
    }
}
