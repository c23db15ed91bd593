//! Counts the pages of an export that lack their content, since they were not rendered.

use super::row::Row;

#[derive(Clone, Default)]
pub struct ShellTally {
    pub pages: u64,
    /// The first of their URLs in the alphabet, since the threads come in any order.
    pub example: String,
}

impl ShellTally {
    pub(super) fn add(&mut self, row: &Row) {
        self.pages += 1;
        if self.pages == 1 || row.url < self.example {
            self.example.clone_from(&row.url);
        }
    }
}
