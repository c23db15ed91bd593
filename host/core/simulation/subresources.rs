//! What the browser asks for, while the crawl of the same hosts goes on.

use crawlhost_model::link::{Link, LinkKind, Partitioner};

use super::driver::{FOR_EVER, SECOND, Simulation};
use super::web::{Site, url};
use crate::{Event, SubresourceRequest};

const SCRIPT: &str = "http://www.site1.test/app.js";

fn two_sites() -> Simulation {
    Simulation::of_sites(vec![Site::new(50, 0), Site::new(50, 1)], SECOND, |_| {})
}

/// Asks for a subresource, as a page on the first site would.
fn ask_for(simulation: &mut Simulation, subresource: &str) {
    let wanted = SubresourceRequest {
        link: Link::new(subresource.into(), LinkKind::Subresource),
        page_host: Partitioner::default().host_id_of_url(&url(0, 0)),
        is_revisit: false,
    };
    simulation.send(0, Event::SubresourceWanted(wanted));
}

fn times_served(simulation: &Simulation, url: &str) -> usize {
    let served = simulation.pages_served().into_iter();
    served.filter(|other| *other == url).count()
}

#[test]
fn a_subresource_goes_ahead_of_the_queue_and_is_fetched_once_for_all_pages() {
    let mut simulation = two_sites();
    simulation.run_for(10 * SECOND);
    ask_for(&mut simulation, SCRIPT);
    ask_for(&mut simulation, SCRIPT);
    simulation.run_for(2 * SECOND);
    assert_eq!(simulation.served_to_browser.len(), 2);
    ask_for(&mut simulation, SCRIPT);
    assert!(simulation.run_for(FOR_EVER));

    let (_, first) = &simulation.served_to_browser[0];
    assert!(first.is_ok());
    let expected = (SCRIPT.to_owned(), first.clone());
    assert_eq!(simulation.served_to_browser, vec![expected; 3]);
    assert_eq!(times_served(&simulation, SCRIPT), 1);
    assert_eq!(simulation.core().view().totals().pages, 100);
}

#[test]
fn a_page_is_answered_from_its_capture_and_a_forbidden_url_is_refused() {
    let mut simulation = two_sites();
    assert!(simulation.run_for(FOR_EVER));
    ask_for(&mut simulation, &url(1, 3));
    ask_for(&mut simulation, "http://www.site1.test/private");
    assert!(simulation.run_for(FOR_EVER));

    let [(_, page), (_, private)] = &simulation.served_to_browser[..] else {
        panic!("{:?}", simulation.served_to_browser);
    };
    let capture = &simulation.archive[page.clone().unwrap().offset as usize];
    assert_eq!(capture.link.url, url(1, 3));
    assert_eq!(*private, Err("forbidden by robots.txt".into()));
    simulation.assert_complete();
}

#[test]
fn subresources_go_on_while_a_full_render_queue_holds_the_pages_back() {
    let mut simulation = two_sites();
    simulation.run_for(10 * SECOND);
    let backlog = |is_full| Event::RenderBacklog {
        host: None,
        is_full,
    };
    simulation.send(0, backlog(true));
    simulation.send_after(60 * SECOND, backlog(false));
    let pages_before = simulation.pages_served().len();
    for number in 0..5 {
        ask_for(&mut simulation, &format!("{SCRIPT}?{number}"));
    }
    simulation.run_for(30 * SECOND);
    assert_eq!(simulation.served_to_browser.len(), 5);
    assert_eq!(simulation.pages_served().len(), pages_before + 5);

    assert!(simulation.run_for(FOR_EVER));
    assert_eq!(simulation.core().view().totals().pages, 100);
}

#[test]
fn every_request_to_a_dead_host_gets_an_answer() {
    let mut simulation = two_sites();
    simulation.run_for(10 * SECOND);
    simulation.web.sites[1].down = simulation.now..simulation.now + FOR_EVER;
    for number in 0..20 {
        ask_for(&mut simulation, &format!("{SCRIPT}?{number}"));
    }
    assert!(simulation.run_for(FOR_EVER));
    assert_eq!(simulation.core().view().status().parked_hosts, 1);
    assert_eq!(simulation.served_to_browser.len(), 20);
    assert!(
        simulation
            .served_to_browser
            .iter()
            .all(|(_, result)| result.is_err())
    );
}
