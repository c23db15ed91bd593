//! Name servers, and names with several addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use hickory_resolver::proto::rr::RecordType;

use crate::NONE;
use crate::support::{Crawl, Dns, DnsAnswer, Site, paths};

#[test]
fn names_are_cached_and_spread_over_the_servers() {
    let site = Site::linking_to(&paths("p", 3));
    let [first, second] = [site.dns(), site.dns()];
    let crawl = Crawl::new();
    crawl.write(
        "seeds.txt",
        (0..8)
            .map(|n| site.url_at(&format!("my_site{n}.test"), "/\n"))
            .collect::<String>(),
    );
    crawl.run(&[
        "--dns",
        &first.address,
        "--dns",
        &second.address,
        "--seeds",
        "seeds.txt",
    ]);
    assert_eq!(
        (
            site.asked().len(),
            first.queries().len() + second.queries().len()
        ),
        (32, 8)
    );
    assert!(!first.queries().is_empty() && !second.queries().is_empty());
}

#[test]
fn a_failed_query_for_one_family_is_not_a_missing_name() {
    for (failing, failures) in [(RecordType::A, 2), (RecordType::AAAA, u32::MAX)] {
        let site = Site::linking_to(&["/a"]);
        let address = site.address.ip();
        let mut failures_left = failures;
        let dns = Dns::scripted(60, move |_, kind| {
            if kind == failing && failures_left > 0 {
                failures_left -= 1;
                return DnsAnswer::ServerFailure;
            }
            DnsAnswer::Addresses(vec![address])
        });
        Crawl::new().run(&["--dns", &dns.address, &site.url_at("a.test", "/")]);
        site.assert_crawled(&["/a"]);
    }
}

#[test]
fn an_address_that_refuses_costs_no_try() {
    let site = Site::linking_to(NONE);
    let addresses: Vec<IpAddr> = vec![
        Ipv4Addr::new(127, 2, 0, 1).into(),
        Ipv6Addr::LOCALHOST.into(),
        site.address.ip(),
    ];
    let dns = Dns::scripted(60, move |_, _| DnsAnswer::Addresses(addresses.clone()));
    let crawl = Crawl::new();
    crawl.run(&[
        "--retries",
        "0",
        "--dns",
        &dns.address,
        &site.url_at("a.test", "/"),
    ]);
    assert!(crawl.journal().iter().all(|entry| entry["retry"].is_null()));
    site.assert_crawled(NONE);
}
