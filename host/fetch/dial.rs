//! Connects to whichever of a name's addresses answers first, in the manner of RFC 8305.

use std::io;
use std::net::SocketAddr;
use std::sync::Mutex;
use std::time::Duration;

use crawlhost_model::request::FetchErrorKind;
use crawlhost_util::sync::lock;
use foldhash::HashSet;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::TcpStream;

use crate::error::local_trouble;

/// How long an attempt has to itself before the next address is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
const LOSERS_KEPT: usize = 65_536;

#[derive(Default)]
pub struct Dialer {
    /// Addresses that one tried after them has beaten. They are tried last, so a dead one costs a single wait.
    losers: Mutex<HashSet<SocketAddr>>,
}

impl Dialer {
    /// It has no time limit of its own.
    pub async fn dial(&self, mut addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
        if let [only] = addresses[..] {
            return connect(only).await;
        }
        self.put_in_order(&mut addresses);
        let mut waiting = addresses.iter().copied().enumerate();
        let mut attempts = FuturesUnordered::new();
        let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
        loop {
            attempts.extend(
                waiting
                    .next()
                    .map(|(position, address)| async move { (position, connect(address).await) }),
            );
            let head_start = if waiting.len() > 0 {
                HEAD_START
            } else {
                Duration::MAX
            };
            match tokio::time::timeout(head_start, attempts.next()).await {
                Ok(Some((position, Ok(stream)))) => {
                    self.note_winner(addresses[position], &addresses[..position]);
                    return Ok(stream);
                }
                // That this machine lacks one family says less than what happened in the other.
                Ok(Some((position, Err(error)))) => {
                    if position == 0 || local_trouble(&error) != Some(FetchErrorKind::NoNetwork) {
                        failure = error;
                    }
                }
                Ok(None) => return Err(failure),
                Err(_) => {}
            }
        }
    }

    /// The families take turns, IPv4 first.
    fn put_in_order(&self, addresses: &mut Vec<SocketAddr>) {
        let losers = lock(&self.losers);
        let mut counts = [0; 2];
        let mut ranked = Vec::new();
        for address in addresses.drain(..) {
            let count = &mut counts[usize::from(address.is_ipv6())];
            ranked.push((losers.contains(&address), *count, address));
            *count += 1;
        }
        ranked.sort_unstable();
        addresses.extend(ranked.into_iter().map(|(.., address)| address));
    }

    fn note_winner(&self, winner: SocketAddr, beaten: &[SocketAddr]) {
        let mut losers = lock(&self.losers);
        if losers.len() >= LOSERS_KEPT {
            losers.clear();
        }
        losers.remove(&winner);
        losers.extend(beaten);
    }
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_take_turns_and_a_loser_goes_last() {
        let [a, b, c, six] =
            ["127.0.0.1:1", "127.0.0.2:1", "127.0.0.3:1", "[::1]:1"].map(|it| it.parse().unwrap());
        let dialer = Dialer::default();
        let mut addresses = vec![a, b, c, six];
        dialer.put_in_order(&mut addresses);
        assert_eq!(addresses, [a, six, b, c]);
        dialer.note_winner(b, &[a, six]);
        dialer.put_in_order(&mut addresses);
        assert_eq!(addresses, [b, c, a, six]);
    }
}
