//! The type of a connection's byte stream.

use tokio::io::{AsyncRead, AsyncWrite};

/// A TCP stream, with any layers of TLS on top of it.
pub type Stream = Box<dyn Io>;

/// Joins the traits of a stream into one, as a trait object requires.
pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}
