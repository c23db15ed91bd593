//! Knows a sign-out by its URL.

use percent_encoding::percent_decode_str;

use crate::phrases::{self, key};

const STATIC_EXTENSIONS: &[&str] = &[
    "avif", "bmp", "css", "gif", "ico", "jpeg", "jpg", "js", "map", "md", "mjs", "mp3", "mp4",
    "otf", "pdf", "png", "svg", "ttf", "txt", "webm", "webp", "woff", "woff2",
];
/// Names that programs use, and that no link shows.
const ENDPOINTS: &[&str] = &[
    "destroysession",
    "killsession",
    "sessiondestroy",
    "sessionend",
    "sessionsdestroy",
    "wsignout10",
];
/// What programs put before the phrase, as in `customer-logout` and `doLogout`.
const PREFIXES: &[&str] = &[
    "account",
    "admin",
    "ajax",
    "app",
    "auth",
    "cas",
    "customer",
    "do",
    "force",
    "global",
    "ibmsecurity",
    "jspringsecurity",
    "member",
    "my",
    "oauth",
    "oidc",
    "perform",
    "saml",
    "secure",
    "session",
    "site",
    "sso",
    "user",
    "users",
    "wp",
];
const SUFFIXES: &[&str] = &[
    "action",
    "all",
    "everywhere",
    "handler",
    "now",
    "servlet",
    "user",
];
/// How MediaWiki's namespace for `Special:UserLogout` starts in various languages. Others hold articles.
const SPECIAL_NAMESPACES: &[&str] = &[
    "spec",
    "spez",
    "especial",
    "служебная",
    "特別",
    "特殊",
    "특수",
];
/// The value of these is something to look for, not something to do. Drupal has its routes in `q`.
const SEARCH_PARAMETERS: &[&str] = &[
    "highlight",
    "keyword",
    "keywords",
    "query",
    "search",
    "tag",
    "term",
];
const MIN_TOKEN_BYTES: usize = 8;

/// Such as the icon of a sign-out button.
pub fn is_static_file(path: &str) -> bool {
    let Some((_, extension)) = path.rsplit_once('.') else {
        return false;
    };
    STATIC_EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

pub fn path_signs_out(path: &str) -> bool {
    route_signs_out(&decode(path))
}

pub fn query_signs_out(query: &str) -> bool {
    query.split(['&', ';']).any(|parameter| {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let by_name = route_signs_out(&decode(name)) && !matches!(value, "0" | "false");
        by_name || !SEARCH_PARAMETERS.contains(&name) && route_signs_out(&decode(value))
    })
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// A route is a path, or one that is passed as a parameter, as in `?route=account/logout`.
fn route_signs_out(route: &str) -> bool {
    if is_static_file(route) {
        return false;
    }
    let without_parameters = route
        .rsplit('/')
        .filter_map(|segment| segment.split(';').next());
    let mut segments = without_parameters.filter(|segment| !segment.is_empty());
    let Some(last) = segments.next() else {
        return false;
    };
    if segment_signs_out(last) {
        return true;
    }
    let Some(parent) = segments.next() else {
        return false;
    };
    // Some routes part the words, as `/sign/out` and `/session/destroy` do.
    let joined = key(parent) + &key(last);
    is_endpoint(&joined) || names_no_page(last) && segment_signs_out(parent)
}

fn segment_signs_out(segment: &str) -> bool {
    let name = match segment.split_once(':') {
        Some((namespace, name)) if is_special(namespace) => name,
        _ => segment,
    };
    // The phrase may be the stem, as in `logout.php`, or a method, as in `user.logout` and `login!logout.action`.
    is_endpoint(&key(name))
        || name.contains(['.', '!']) && name.split(['.', '!']).any(|part| is_endpoint(&key(part)))
}

fn is_special(namespace: &str) -> bool {
    let namespace = key(namespace);
    SPECIAL_NAMESPACES
        .iter()
        .any(|start| namespace.starts_with(start))
}

fn is_endpoint(name: &str) -> bool {
    phrases::is_phrase(name)
        || ENDPOINTS.contains(&name)
        || PREFIXES
            .iter()
            .filter_map(|prefix| name.strip_prefix(prefix))
            .any(phrases::is_clear)
        || SUFFIXES
            .iter()
            .filter_map(|suffix| name.strip_suffix(suffix))
            .any(phrases::is_clear)
}

/// A folder's index, a user's number or a token against forged requests leaves the meaning to the segment before it.
fn names_no_page(segment: &str) -> bool {
    let stem = segment.split('.').next().unwrap_or_default();
    let digits = stem.bytes().filter(u8::is_ascii_digit).count();
    let is_token = stem.len() >= MIN_TOKEN_BYTES
        && digits >= 2
        && stem.bytes().all(|it| it.is_ascii_alphanumeric());
    is_token
        || digits == stem.len()
        || ["index", "default"]
            .iter()
            .any(|name| stem.eq_ignore_ascii_case(name))
}
