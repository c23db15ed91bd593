//! A list of selectors, as a user writes it.

use crate::dom::Node;
use crate::element;
use crate::grammar::Complex;
use crate::source::split_list;

/// CSS selectors that are parted by commas.
pub struct Selector(Vec<Complex>);

impl Selector {
    /// Parses a selector. The error is a clause such as "its [ is never closed".
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.trim_start().trim_start_matches('.').starts_with('/') {
            return Err("it is XPath, and only CSS is read".into());
        }
        let parts = split_list(source)?.into_iter().map(Complex::parse);
        Ok(Self(parts.collect::<Result<_, _>>()?))
    }

    /// Returns the matches among `scope` and its descendants, in document order.
    ///
    /// As in Scrapy, the ancestors of `scope` are not seen. A selector that starts with `:scope` or
    /// a combinator starts from `scope`, and so `+ dd` finds its next sibling.
    pub fn select<'a>(&self, scope: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        element::select(&self.0, scope)
    }
}
