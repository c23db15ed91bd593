//! What the filters and prioritizers say of a URL.

/// The combined answer of the filters and prioritizers for one URL.
pub enum Verdict {
    /// The URL may be fetched. This has the mean of the scores, if any prioritizer gave one.
    Accepted(Option<f32>),
    /// A filter refused the URL. The text has the filter's name and its reason.
    Refused(String),
    /// The filter of this name failed to answer.
    Unjudged(String),
}
