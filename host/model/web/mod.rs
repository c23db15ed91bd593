//! Reads a response as a browser would, up to the point where a handler takes over.

pub mod charset;
pub mod coding;
pub mod headers;
pub mod mime;
pub mod multipart;
