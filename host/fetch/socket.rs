//! A TCP connection that takes back a request when it is given up.
//!
//! After an ordinary close, the kernel goes on sending what has not been acknowledged. If the
//! network is down, a request could thus reach its site a minute after we gave it up, and so within
//! the delay of a later one, or after another node has taken the host over.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

pub struct Socket {
    stream: TcpStream,
    /// True from a write until something is read, or the connection is shut down in order.
    awaits_reply: bool,
}

impl Socket {
    pub fn new(stream: TcpStream) -> Self {
        Self {
            stream,
            awaits_reply: false,
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.awaits_reply {
            // This resets the connection. If it fails, an ordinary close is all that is left.
            let _ = self.stream.set_zero_linger();
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let result = ready!(Pin::new(&mut self.stream).poll_read(context, buffer));
        self.awaits_reply = false;
        Poll::Ready(result)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.awaits_reply = true;
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.awaits_reply = true;
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.awaits_reply = false;
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn only_a_request_without_a_reply_ends_in_a_reset() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        for is_answered in [false, true] {
            let mut client = Socket::new(TcpStream::connect(address).await.unwrap());
            let (mut server, _) = listener.accept().await.unwrap();
            client.write_u8(1).await.unwrap();
            server.read_u8().await.unwrap();
            if is_answered {
                server.write_u8(2).await.unwrap();
                client.read_u8().await.unwrap();
            }
            drop(client);
            let expected = match is_answered {
                true => io::ErrorKind::UnexpectedEof,
                false => io::ErrorKind::ConnectionReset,
            };
            assert_eq!(server.read_u8().await.unwrap_err().kind(), expected);
        }
    }
}
