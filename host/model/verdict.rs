//! What the filters and prioritizers say of a URL.

pub enum Verdict {
    /// The mean of the scores, if any prioritizer gave one.
    Accepted(Option<f32>),
    Refused(String),
    /// The name of a filter that failed to answer.
    Unjudged(String),
}
