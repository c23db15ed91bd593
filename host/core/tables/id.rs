//! Each table's number in the database.

#[derive(Clone, Copy)]
pub enum TableId {
    Urls,
    Scope,
    Payloads,
    Signatures,
}
