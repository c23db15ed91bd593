//! Finds the parts of a URL that name its page, and those that name an action on it.
//!
//! A *keyword* is one word in lower case, such as `edit`. Page names seldom are.

use percent_encoding::percent_decode_str;

use super::parts::UrlParts;

const MAX_KEYWORD_BYTES: usize = 20;
const MAX_EXTENSION_BYTES: usize = 4;
const MIN_HASH_BYTES: usize = 12;
/// A hash may be this short if it has a letter. Without one it may well be an ISBN or a time.
const MIN_SHORT_HASH_BYTES: usize = 10;
/// The extensions of programs, whose file names say nothing about the page.
const SCRIPTS: [&str; 10] = [
    "php", "cgi", "asp", "aspx", "jsp", "do", "pl", "py", "cfm", "fcgi",
];

/// Returns the names and values of a query, without decoding them.
pub fn parameters<'a>(url: &UrlParts<'a>) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let pairs = url.query.unwrap_or_default().split(['&', ';']);
    pairs
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

/// Returns the last segment of the path that is not empty.
pub fn last_segment<'a>(url: &UrlParts<'a>) -> &'a str {
    let mut segments = url.path.trim_end_matches('/').rsplit('/');
    segments.next().unwrap_or_default()
}

/// Returns the parts of a URL that may name its page: the last segment, and the query's values.
pub fn all<'a>(url: &UrlParts<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let segment = Some(last_segment(url)).filter(|segment| !is_script(segment));
    let values = parameters(url).map(|(_, value)| value);
    segment
        .into_iter()
        .chain(values)
        .filter(|name| !name.is_empty())
}

/// Returns the name of the file that a URL is about, such as `tides.md` in `/log/tides.md` and in
/// `/?a=log&f=tides.md`.
pub fn file_name<'a>(url: &UrlParts<'a>) -> Option<&'a str> {
    all(url).find(|name| {
        let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
        stem.len() > 1 && !stem.ends_with('/') && stem != "index" && is_keyword(extension)
    })
}

/// Returns the name that a page's views are likeliest to have in their URLs too, as [`letters_of`]
/// spells it. A number is no name, since every list counts its pages alike.
pub fn page_name(url: &UrlParts) -> Option<String> {
    let is_name =
        |name: &&str| name.parse::<u64>().is_err() && !is_hash(name) && !name.starts_with("index.");
    let in_query = || {
        let values =
            parameters(url).map(|(name, value)| if value.is_empty() { name } else { value });
        let has_several = parameters(url).nth(1).is_some();
        // A lone keyword is an action, unless the path has no name either.
        let may_be_keyword = has_several || all(url).count() <= 1 && !has_named_path(url);
        values
            .filter(is_name)
            .filter(|value| may_be_keyword || !is_keyword(value))
            .max_by_key(|value| (!is_keyword(value), value.len()))
    };
    let in_path = || {
        let parent = parent_of_action(url).map(|path| path.rsplit('/').next().unwrap_or_default());
        let own = Some(last_segment(url)).filter(|_| has_named_path(url));
        // With a number in its query, a path names a kind of page, as in `/item?id=7`.
        let has_number = parameters(url).any(|(_, value)| is_number_or_hash(value));
        parent.or(own).filter(is_name).filter(|_| !has_number)
    };
    let name = match url.route {
        Some(route) => route,
        None => file_name(url).or_else(in_query).or_else(in_path)?,
    };
    Some(letters_of(name)).filter(|letters| !letters.is_empty())
}

fn has_named_path(url: &UrlParts) -> bool {
    let segment = last_segment(url);
    !segment.is_empty() && !is_script(segment)
}

/// For a path that ends in a name and an action, such as `/Tide-tables/print`, returns it without
/// the action.
pub fn parent_of_action<'a>(url: &UrlParts<'a>) -> Option<&'a str> {
    let (parent, action) = url.path.trim_end_matches('/').rsplit_once('/')?;
    let name = parent.rsplit('/').next()?;
    let is_action = is_keyword(action) || (action.len() == 1 && !is_number_or_hash(action));
    let is_name =
        !name.is_empty() && !is_keyword(name) && !is_script(name) && !is_number_or_hash(name);
    (is_action && is_name).then_some(parent)
}

/// Returns the letters and digits of a name or a text in lower case, so that `Tide_tables.html` can
/// be found in "About tide tables".
pub fn letters_of(text: &str) -> String {
    let decoded = percent_decode_str(text).decode_utf8_lossy();
    let stem = match decoded.rsplit_once('.') {
        Some((stem, extension))
            if is_keyword(extension) && extension.len() <= MAX_EXTENSION_BYTES =>
        {
            stem
        }
        _ => &decoded,
    };
    let letters = stem.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

pub fn is_keyword(text: &str) -> bool {
    let is_word = text.len() <= MAX_KEYWORD_BYTES
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    is_word && !text.is_empty()
}

pub fn is_script(segment: &str) -> bool {
    segment
        .rsplit_once('.')
        .is_some_and(|(_, extension)| SCRIPTS.contains(&extension))
}

pub fn is_number_or_hash(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
        && text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Whether a text looks like the hash of a revision.
pub fn is_hash(text: &str) -> bool {
    let has_letter = || text.bytes().any(|byte| byte.is_ascii_alphabetic());
    text.len() >= MIN_SHORT_HASH_BYTES
        && is_number_or_hash(text)
        && (text.len() >= MIN_HASH_BYTES || has_letter())
}

pub fn has_hash(url: &UrlParts) -> bool {
    url.path.split('/').any(is_hash) || parameters(url).any(|(_, value)| is_hash(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_hash_needs_a_letter() {
        assert!(is_hash("293dea03bf") && is_hash("293401037788"));
        assert!(!is_hash("0140449132") && !is_hash("293dea03b"));
    }

    #[test]
    fn a_page_and_its_views_have_one_name_and_a_number_is_none() {
        let name = |target: &str| page_name(&UrlParts::of(&format!("http://a.test{target}")));
        for target in [
            "/wiki/Tide_tables",
            "/w.php?title=Tide+tables&action=edit",
            "/w.cgi?TideTables",
            "/log/tide-tables.md?id=4f2a",
            "/Tide-tables/print/",
            "/tide-tables/?view=raw",
        ] {
            assert_eq!(name(target).as_deref(), Some("tidetables"), "{target}");
        }
        for target in ["/", "/?p=123", "/item?id=7", "/page/2/", "/a/index.html"] {
            assert_eq!(name(target), None, "{target}");
        }
    }
}
