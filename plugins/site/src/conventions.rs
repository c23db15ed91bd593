//! The words by which sites usually mark a wall or a tool. They are evidence where a crawl has
//! met too few pages to learn from.

const SIGN_IN: [&str; 11] = [
    "login",
    "logon",
    "log-in",
    "log in",
    "signin",
    "sign-in",
    "sign_in",
    "sign in",
    "anmelden",
    "connexion",
    "oauth",
];
const NOT_FOUND: [&str; 12] = [
    "not found",
    "does not exist",
    "doesn't exist",
    "no longer exists",
    "could not be found",
    "cannot be found",
    "can't be found",
    "nicht gefunden",
    "introuvable",
    "no encontrad",
    "не найден",
    "見つかりません",
];
const CHALLENGE: [&str; 6] = [
    "challenge",
    "captcha",
    "checking your browser",
    "you are human",
    "are a human",
    "not a robot",
];
const TOOLS: [&str; 4] = [
    "recentchanges",
    "recent changes",
    "whatlinkshere",
    "backlinks",
];
/// The parameters by which a wiki shows a redirect, in place of following it.
const NO_REDIRECT: [&str; 3] = ["redirect=no", "redirect=0", "noredirect=1"];
/// The words in the URL of a challenge.
const CAPTCHA: [&str; 3] = ["captcha", "sgcaptcha", "challenge-platform"];
/// The titles of pages that turn every visitor away for now.
const REFUSAL: [&str; 6] = [
    "access denied",
    "back soon",
    "under maintenance",
    "for maintenance",
    "maintenance mode",
    "temporarily unavailable",
];
/// The headers by which firewalls announce a challenge, whatever its status.
const CHALLENGE_HEADERS: [&str; 3] = ["cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated"];

/// The lists above, or empty ones if conventions are switched off.
#[derive(Default)]
pub struct Conventions {
    pub sign_in: Words,
    pub not_found: Words,
    pub challenge: Words,
    pub captcha: Words,
    pub refusal: Words,
    pub tools: Words,
    pub no_redirect: &'static [&'static str],
    pub challenge_headers: &'static [&'static str],
}

impl Conventions {
    pub fn new(is_on: bool) -> Self {
        if !is_on {
            return Self::default();
        }
        Self {
            sign_in: Words(&SIGN_IN),
            not_found: Words(&NOT_FOUND),
            challenge: Words(&CHALLENGE),
            captcha: Words(&CAPTCHA),
            refusal: Words(&REFUSAL),
            tools: Words(&TOOLS),
            no_redirect: &NO_REDIRECT,
            challenge_headers: &CHALLENGE_HEADERS,
        }
    }
}

#[derive(Default)]
pub struct Words(&'static [&'static str]);

impl Words {
    /// Whether one of the words starts a word of the text, or a part of one in `CamelCase`.
    pub fn occur_in(&self, text: &str) -> bool {
        let text = text.replace('’', "'");
        let lower = text.to_ascii_lowercase();
        let starts_word = |index: usize| {
            let bytes = text.as_bytes();
            index == 0
                || !bytes[index - 1].is_ascii_alphabetic()
                || bytes[index].is_ascii_uppercase()
        };
        let mut matches = self.0.iter().flat_map(|word| lower.match_indices(word));
        matches.any(|(index, word)| !word.is_ascii() || starts_word(index))
    }
}
