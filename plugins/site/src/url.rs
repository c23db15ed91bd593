//! What a URL's form says about its page.

const MIN_HASH_BYTES: usize = 12;
/// A hash may be this short if it has a letter. Without one it may well be an ISBN or a time.
const MIN_SHORT_HASH_BYTES: usize = 10;

#[derive(Clone, Copy)]
pub struct Url<'a>(pub &'a str);

impl<'a> Url<'a> {
    fn path(self) -> &'a str {
        let path = self.0.split('?').next().unwrap_or_default();
        path.trim_end_matches('/')
    }

    fn folder(self) -> &'a str {
        self.path()
            .rsplit_once('/')
            .map_or("", |(folder, _)| folder)
    }

    pub fn last_segment(self) -> &'a str {
        self.path().rsplit('/').next().unwrap_or_default()
    }

    fn extension(self) -> Option<&'a str> {
        let (_, extension) = self.last_segment().rsplit_once('.')?;
        Some(extension)
    }

    fn parameters(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let query = self.0.split_once('?').map(|(_, query)| query);
        let pairs = query.into_iter().flat_map(|query| query.split(['&', ';']));
        pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")))
    }

    fn parameter_names(self) -> Vec<&'a str> {
        let mut names: Vec<_> = self.parameters().map(|(name, _)| name).collect();
        names.sort_unstable();
        names
    }

    /// In a query of several parameters, the values that are one word in lower case, such as `print`.
    fn actions(self) -> Vec<&'a str> {
        let has_several = self.parameters().nth(1).is_some();
        let values = self.parameters().map(|(_, value)| value);
        values
            .filter(|value| has_several && is_keyword(value))
            .collect()
    }

    /// Whether some parameter's value is a word, which may name an action or a page.
    pub fn has_keyword_value(self) -> bool {
        self.parameters().any(|(_, value)| is_keyword(value))
    }

    pub fn has_query(self) -> bool {
        self.0.contains('?')
    }

    pub fn has_action(self) -> bool {
        !self.actions().is_empty()
    }

    /// Whether it has what looks like the hash of a revision.
    pub fn has_hash(self) -> bool {
        let is_hash = |part: &str| {
            let has_letter = part.bytes().any(|byte| byte.is_ascii_alphabetic());
            let min_bytes = match has_letter {
                true => MIN_SHORT_HASH_BYTES,
                false => MIN_HASH_BYTES,
            };
            part.len() >= min_bytes && part.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        self.0.split(['/', '=', '&', ';']).any(is_hash)
    }

    /// Whether it adds a parameter or a revision to a URL like `other`.
    pub fn is_longer_form_of(self, other: Self) -> bool {
        self.parameters().count() > other.parameters().count()
            || (self.has_hash() && !other.has_hash())
    }

    /// Whether it is `other` with one more keyword in its path, as `/tides/print` is to `/tides`.
    pub fn is_action_on(self, other: Self) -> bool {
        self.folder() == other.path() && is_keyword(self.last_segment())
    }

    /// Whether two URLs are two items of one kind, such as `?id=7` and `?id=8`. Those may differ in
    /// just one number, and still be two pages.
    pub fn is_sibling_of(self, other: Self) -> bool {
        self.parameter_names() == other.parameter_names()
            && self.folder() == other.folder()
            && self.extension() == other.extension()
            && self.actions() == other.actions()
    }
}

/// Whether a text is one word in lower case, or one letter, as the name of an action is.
pub fn is_keyword(text: &str) -> bool {
    let is_word = text
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    match text.as_bytes() {
        [] => false,
        [letter] => letter.is_ascii_alphabetic(),
        _ => is_word,
    }
}
