//! The media types that this plugin handles.

pub const HTML: &str = "text/html";
pub const XHTML: &str = "application/xhtml+xml";
