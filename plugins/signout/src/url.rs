//! Recognises a sign-out link by its URL.

use percent_encoding::percent_decode_str;

use crate::phrases::{self, normalise};

const STATIC_EXTENSIONS: &[&str] = &[
    "avif", "bmp", "css", "gif", "ico", "jpeg", "jpg", "js", "map", "md", "mjs", "mp3", "mp4",
    "otf", "pdf", "png", "svg", "ttf", "txt", "webm", "webp", "woff", "woff2",
];
/// Names that programs use for signing out, and that no anchor text shows.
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
/// What programs put after the phrase, as in `logoutAll`.
const SUFFIXES: &[&str] = &[
    "action",
    "all",
    "everywhere",
    "handler",
    "now",
    "servlet",
    "user",
];
/// How MediaWiki's namespace for `Special:UserLogout` starts in various languages. Others hold
/// articles.
const SPECIAL_NAMESPACES: &[&str] = &[
    "spec",
    "spez",
    "especial",
    "служебная",
    "特別",
    "特殊",
    "특수",
];
/// Parameters whose value is something to look for, not something to do. `q` is not one, since
/// Drupal has its routes there.
const SEARCH_PARAMETERS: &[&str] = &[
    "highlight",
    "keyword",
    "keywords",
    "query",
    "search",
    "tag",
    "term",
];
/// The shortest path segment that is taken for a CSRF token.
const MIN_TOKEN_BYTES: usize = 8;

/// Whether the path names a static file, such as the icon of a sign-out button.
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
    query.split(['&', ';']).any(parameter_signs_out)
}

/// Whether a parameter signs out by its name, as in `?logout=1`, or by its value, as in
/// `?action=logout`.
fn parameter_signs_out(parameter: &str) -> bool {
    let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
    let is_switched_off = matches!(value, "0" | "false");
    if !is_switched_off && route_signs_out(&decode(name)) {
        return true;
    }
    !SEARCH_PARAMETERS.contains(&name) && route_signs_out(&decode(value))
}

/// Percent-decodes part of a URL.
pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Whether a route signs out. A route is a decoded path, which may have been passed as a parameter,
/// as in `?route=account/logout`.
fn route_signs_out(route: &str) -> bool {
    if is_static_file(route) {
        return false;
    }
    // From the last segment to the first, each without its `;` parameters.
    let mut segments = route
        .rsplit('/')
        .filter_map(|segment| segment.split(';').next())
        .filter(|segment| !segment.is_empty());
    let Some(last) = segments.next() else {
        return false;
    };
    if segment_signs_out(last) {
        return true;
    }
    let Some(parent) = segments.next() else {
        return false;
    };
    // Some routes split the words, as `/sign/out` and `/session/destroy` do.
    let joined = normalise(parent) + &normalise(last);
    is_endpoint(&joined) || (is_index_or_id(last) && segment_signs_out(parent))
}

fn segment_signs_out(segment: &str) -> bool {
    const SEPARATORS: [char; 2] = ['.', '!'];
    let name = match segment.split_once(':') {
        Some((namespace, name)) if is_special_namespace(namespace) => name,
        _ => segment,
    };
    if is_endpoint(&normalise(name)) {
        return true;
    }
    // The phrase may be the stem, as in `logout.php`, or a method, as in `user.logout` and
    // `login!logout.action`.
    name.contains(SEPARATORS)
        && name
            .split(SEPARATORS)
            .any(|part| is_endpoint(&normalise(part)))
}

fn is_special_namespace(namespace: &str) -> bool {
    let namespace = normalise(namespace);
    SPECIAL_NAMESPACES
        .iter()
        .any(|start| namespace.starts_with(start))
}

/// Whether a normalised name is that of a sign-out endpoint.
fn is_endpoint(name: &str) -> bool {
    if phrases::is_phrase(name) || ENDPOINTS.contains(&name) {
        return true;
    }
    let without_prefix = PREFIXES
        .iter()
        .filter_map(|prefix| name.strip_prefix(prefix));
    let without_suffix = SUFFIXES
        .iter()
        .filter_map(|suffix| name.strip_suffix(suffix));
    without_prefix
        .chain(without_suffix)
        .any(phrases::is_unambiguous)
}

/// Whether a segment is a folder's index, a user's number or a CSRF token. Those leave the meaning
/// of a route to the segment before.
fn is_index_or_id(segment: &str) -> bool {
    let stem = segment.split('.').next().unwrap_or_default();
    let digits = stem.bytes().filter(u8::is_ascii_digit).count();
    let is_number = digits == stem.len();
    let is_token = stem.len() >= MIN_TOKEN_BYTES
        && digits >= 2
        && stem.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_index = stem.eq_ignore_ascii_case("index") || stem.eq_ignore_ascii_case("default");
    is_index || is_number || is_token
}
