//! Which addresses belong to the public internet. A crawled page must not steer us to any other.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Whether an address is on the public internet.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // "This network", multicast and reserved; carrier-grade NAT; IETF protocols; 6to4 relays; and
    // benchmarking.
    let special = matches!(
        address.octets(),
        [0 | 224.., ..]
            | [100, 64..=127, ..]
            | [192, 0, 0, _]
            | [192, 88, 99, _]
            | [198, 18 | 19, ..]
    );
    !(special
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_public_v4(Ipv4Addr::from((u32::from(high) << 16) | u32::from(low)))
    };
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => embedded(high, low),
        // Teredo, benchmarking and documentation.
        [0x2001, 0 | 2 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// Whether a host name always means this machine (RFC 6761).
pub fn is_local_name(host: &str) -> bool {
    host == "localhost" || host.ends_with(".localhost")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::fetchable::fetchable;
    use crate::link::parts::UrlParts;

    fn public(host: &str) -> bool {
        let url = fetchable(format!("http://{host}/").parse().unwrap()).unwrap();
        is_public(UrlParts::of(&url).address().unwrap())
    }

    #[test]
    fn private_addresses_are_known_in_any_spelling() {
        let v4 = "127.0.0.1 127.1 0x7f.1 2130706433 0177.0.0.1 0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 \
                  100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255";
        let v6 = "[::] [::1] [fe80::1] [fd00::1] [ff02::1] [::ffff:10.0.0.1] [::127.0.0.1] [64:ff9b::a00:1] [2002:a00:1::]";
        for host in v4.split_whitespace().chain(v6.split(' ')) {
            assert!(!public(host), "{host}");
        }
    }

    #[test]
    fn their_neighbours_are_public() {
        for host in [
            "11.0.0.1",
            "172.32.0.1",
            "100.128.0.1",
            "[2600::1]",
            "[::ffff:11.0.0.1]",
            "[64:ff9b::b00:1]",
        ] {
            assert!(public(host), "{host}");
        }
    }
}
