//! Numbers footnotes in order of appearance, as a rendered page does.

use std::collections::BTreeMap;

use pulldown_cmark::CowStr;

#[derive(Default)]
pub struct Numbers(BTreeMap<String, usize>);

impl Numbers {
    /// Returns the number for a label. Labels match whatever their case.
    pub fn of(&mut self, label: &str) -> CowStr<'static> {
        let next = self.0.len() + 1;
        let number = self.0.entry(label.to_lowercase()).or_insert(next);
        number.to_string().into()
    }
}
