//! What a URL or a label says about signing in and out.

use percent_encoding::percent_decode_str;

const SIGN_IN: [&str; 7] = [
    "login",
    "logon",
    "signin",
    "anmelden",
    "anmeldung",
    "connexion",
    "iniciarsesion",
];
const SIGN_OUT: [&str; 8] = [
    "logout",
    "logoff",
    "signout",
    "signoff",
    "abmelden",
    "déconnexion",
    "deconnexion",
    "cerrarsesión",
];
/// The query parameters that choose what a script does, unlike those that say where to go next.
const ACTION_KEYS: [&str; 10] = [
    "do", "action", "act", "title", "page", "view", "route", "r", "mode", "op",
];

/// A URL, which may be relative.
pub struct Address {
    /// With the port. `None` in a relative URL.
    host: Option<String>,
    path: String,
    /// The values of [`ACTION_KEYS`].
    actions: Vec<String>,
}

impl Address {
    pub fn of(url: &str) -> Self {
        let url = url.trim().split('#').next().unwrap_or_default();
        let (start, query) = url.split_once('?').unwrap_or((url, ""));
        let absolute = (start.split_once("//"))
            .filter(|(scheme, _)| scheme.is_empty() || scheme.ends_with(':'));
        let (host, path) = match absolute {
            Some((_, rest)) => {
                let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
                (Some(host.to_ascii_lowercase()), path)
            }
            None => (None, start),
        };
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let actions = query
            .split('&')
            .filter_map(|pair| pair.split_once('='))
            .filter(|(key, _)| ACTION_KEYS.contains(key))
            .map(|(_, value)| decode(value));
        Self {
            host,
            path: decode(path.trim_matches('/')),
            actions: actions.collect(),
        }
    }

    pub fn is_on_host_of(&self, other: &Self) -> bool {
        self.host.is_none() || self.host == other.host
    }

    /// Whether this is `page`, whatever else its query has.
    pub fn leads_to(&self, page: &Self) -> bool {
        self.is_on_host_of(page)
            && self.path == page.path
            && (page.actions.iter()).all(|action| self.actions.contains(action))
    }

    pub fn names_sign_in(&self) -> bool {
        self.names(&SIGN_IN) && !self.names_sign_out()
    }

    pub fn names_sign_out(&self) -> bool {
        self.names(&SIGN_OUT)
    }

    /// Whether the last segment or an action ends in one of the words, as `wp-login.php` and
    /// `Special:UserLogin` do.
    fn names(&self, words: &[&str]) -> bool {
        let last = self.path.rsplit('/').next().unwrap_or_default();
        let stem = last.split(['.', ';']).next().unwrap_or_default();
        let mut parts = self.actions.iter().map(String::as_str).chain([stem]);
        parts.any(|part| {
            let part = letters(part);
            words.iter().any(|word| part.ends_with(word))
        })
    }
}

/// Whether a link or a button with this text signs out. A name may follow, in brackets.
pub fn is_sign_out_label(text: &str) -> bool {
    let label = letters(text.split(['(', '[']).next().unwrap_or_default());
    SIGN_OUT.contains(&label.as_str())
}

pub fn mentions_sign_in(text: &str) -> bool {
    let text = letters(text);
    SIGN_IN.iter().any(|word| text.contains(word))
}

/// The letters of a text in lower case, so that `Sign in`, `sign_in` and `SignIn` are alike.
pub fn letters(text: &str) -> String {
    let letters = text.chars().filter(|c| c.is_alphabetic());
    letters.flat_map(char::to_lowercase).collect()
}
