//! A cluster that has two sites on two nodes for certain: `.de` in the east, and `.fr` in the west.

use crossbeam_channel::Sender;

use crate::NONE;
use crate::support::servers::Cluster;
use crate::support::{Dns, Running, Site, page, wait_for};

pub fn origin(name: &str, site: &Site) -> String {
    format!("http://{name}:{}", site.address.port())
}

pub struct TwoRegions {
    pub cluster: Cluster,
    pub nodes: Vec<Running>,
    dns: Dns,
    /// While this is open, a request waits, which keeps the crawl from ending.
    gate: Option<Sender<()>>,
    _gated_site: Site,
}

impl TwoRegions {
    /// Starts a node in each of these regions, and returns once all have their shares.
    pub fn start(german: &Site, french: &Site, regions: &[&str], flags: &[&str]) -> Self {
        Self::start_in(Cluster::new(), german, french, regions, flags)
    }

    pub fn start_in(
        cluster: Cluster,
        german: &Site,
        french: &Site,
        regions: &[&str],
        flags: &[&str],
    ) -> Self {
        let [german, french] = [german, french].map(|site| site.address.ip());
        let dns = Dns::new(600, move |name| {
            Some(if name.ends_with(".de") {
                german
            } else {
                french
            })
        });
        // It is in the first node's region, so that no handover waits for it.
        let gated_site = Site::new();
        let (gate, gated) = crossbeam_channel::bounded::<()>(0);
        gated_site.on("/", move |_| {
            gated.recv().map_or(page(NONE), |()| Vec::new())
        });
        let rules = format!("de=east,fr=west,{}=east", gated_site.address.ip());
        let seed = gated_site.url("/");
        let first_flags = [
            "--region-rule",
            &rules,
            "--allow-private",
            "--delay",
            "0",
            "--timeout",
            "600",
            &seed,
        ];
        let mut started = Self {
            cluster,
            nodes: Vec::new(),
            dns,
            gate: Some(gate),
            _gated_site: gated_site,
        };
        started.join(regions[0], &[&first_flags, flags].concat());
        for region in &regions[1..] {
            started.join(region, NONE);
        }
        wait_for("every node to have its share", || {
            let status = started.cluster.json(&["status"]);
            let nodes = status["nodes"].as_array().unwrap().iter();
            let shares: Vec<_> = nodes
                .map(|node| node["partitions"].as_u64().unwrap())
                .collect();
            let least = if regions.len() == 2 { 400 } else { 80 };
            shares.iter().sum::<u64>() == 1024 && shares.iter().all(|share| *share > least)
        });
        started
    }

    /// Starts a node that is named after its region.
    pub fn join(&mut self, region: &str, flags: &[&str]) {
        let own = ["--region", region, "--dns", &self.dns.address];
        self.nodes
            .push(self.cluster.join(region, &[&own, flags].concat()));
    }

    pub fn add(&self, urls: &[&str]) {
        self.cluster
            .command(&[&["ctl", "add"], urls].concat())
            .expect(0);
    }

    /// Lets the crawl end, and waits for that.
    pub fn finish(&mut self) {
        self.gate = None;
        for node in self.nodes.drain(..) {
            node.finish().expect(0);
        }
    }
}
