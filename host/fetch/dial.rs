//! Connects to whichever of a name's addresses answers first, like Happy Eyeballs (RFC 8305).

use std::io;
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::sync::Mutex;
use std::time::Duration;

use crawlhost_model::request::FetchErrorKind;
use crawlhost_util::os;
use crawlhost_util::sync::lock;
use foldhash::HashSet;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::{TcpSocket, TcpStream};

use crate::crowd::{self, Crowd};
use crate::error::local_error_kind;

/// How long an attempt runs before the next address is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_SLOW_ADDRESSES: usize = 65_536;

/// Opens TCP connections, and remembers which addresses were slow.
#[derive(Default)]
pub struct Dialer {
    /// Addresses that were beaten by one that was tried later. They are tried last from then on,
    /// so a dead one costs a single wait.
    slow_addresses: Mutex<HashSet<SocketAddr>>,
    pub crowd: Crowd,
}

impl Dialer {
    /// Connects to one of the addresses. The caller must set a time limit.
    pub async fn dial(&self, mut addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
        if let [only] = addresses[..] {
            return self.connect(only).await;
        }
        self.sort(&mut addresses);
        let mut untried = addresses.iter().copied().enumerate();
        let mut attempts = FuturesUnordered::new();
        let mut last_error = io::Error::from(io::ErrorKind::AddrNotAvailable);
        loop {
            if let Some((index, address)) = untried.next() {
                attempts.push(async move { (index, self.connect(address).await) });
            }
            let head_start = if untried.len() > 0 {
                HEAD_START
            } else {
                Duration::MAX
            };
            let Ok(finished) = tokio::time::timeout(head_start, attempts.next()).await else {
                continue;
            };
            match finished {
                Some((index, Ok(stream))) => {
                    self.record_winner(addresses[index], &addresses[..index]);
                    return Ok(stream);
                }
                Some((index, Err(error))) => {
                    // An error in one address family says more than this machine's lack of the
                    // other.
                    let lacks_family = local_error_kind(&error) == Some(FetchErrorKind::NoNetwork);
                    if index == 0 || !lacks_family {
                        last_error = error;
                    }
                }
                None => return Err(last_error),
            }
        }
    }

    async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        if self.crowd.is_large() {
            os::start_with_receive_buffer(socket.as_fd(), crowd::RECEIVE_BUFFER_BYTES);
        }
        let stream = socket.connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// Sorts addresses into the order to try them in: IPv4 and IPv6 in turn, and slow ones last.
    fn sort(&self, addresses: &mut Vec<SocketAddr>) {
        let slow_addresses = lock(&self.slow_addresses);
        let mut count_by_family = [0; 2];
        let mut ranked = Vec::new();
        for address in addresses.drain(..) {
            let count = &mut count_by_family[usize::from(address.is_ipv6())];
            ranked.push((slow_addresses.contains(&address), *count, address));
            *count += 1;
        }
        ranked.sort_unstable();
        addresses.extend(ranked.into_iter().map(|(.., address)| address));
    }

    fn record_winner(&self, winner: SocketAddr, beaten: &[SocketAddr]) {
        let mut slow_addresses = lock(&self.slow_addresses);
        if slow_addresses.len() >= MAX_SLOW_ADDRESSES {
            slow_addresses.clear();
        }
        slow_addresses.remove(&winner);
        slow_addresses.extend(beaten);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_take_turns_and_a_slow_address_goes_last() {
        let [a, b, c, ipv6] = ["127.0.0.1:1", "127.0.0.2:1", "127.0.0.3:1", "[::1]:1"]
            .map(|address| address.parse().unwrap());
        let dialer = Dialer::default();
        let mut addresses = vec![a, b, c, ipv6];
        dialer.sort(&mut addresses);
        assert_eq!(addresses, [a, ipv6, b, c]);

        dialer.record_winner(b, &[a, ipv6]);
        dialer.sort(&mut addresses);
        assert_eq!(addresses, [b, c, a, ipv6]);
    }

    /// This needs Linux 5.14.
    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn in_a_crowd_a_receive_buffer_starts_small_and_grows_when_it_is_read() {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let addresses = vec![listener.local_addr().unwrap()];
        let dialer = Dialer::default();
        let buffer_of = |stream: &TcpStream| {
            let duplicate = std::net::TcpStream::from(stream.as_fd().try_clone_to_owned().unwrap());
            let socket = TcpSocket::from_std_stream(duplicate);
            socket.recv_buffer_size().unwrap()
        };
        let small = u32::from(crowd::RECEIVE_BUFFER_BYTES);

        let members: Vec<_> = (0..=crowd::LARGE_ABOVE)
            .map(|_| dialer.crowd.join())
            .collect();
        let mut stream = dialer.dial(addresses.clone()).await.unwrap();
        assert_eq!(buffer_of(&stream), small);

        let (mut server, _) = listener.accept().await.unwrap();
        let (sent, mut received) = (vec![7; 4 << 20], vec![0; 4 << 20]);
        tokio::try_join!(server.write_all(&sent), stream.read_exact(&mut received)).unwrap();
        assert!(buffer_of(&stream) > small);

        drop(members);
        assert!(buffer_of(&dialer.dial(addresses).await.unwrap()) > small);
    }
}
