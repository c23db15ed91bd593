//! Flags and their values, config keys, JSON fields, routes and metrics may be added, but none may go.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::servers::Cluster;
use crate::support::{Crawl, Site, reply, wait_for};
use crate::{flags, pins_after};

/// Objects whose keys are data.
const MAPS: [&str; 3] = ["errors", "waits", "fields"];

fn fields(path: String, value: &Value) -> Vec<String> {
    let within: Vec<_> = match value {
        Value::Object(_) if MAPS.iter().any(|name| path.ends_with(name)) => Vec::new(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, it)| fields(format!("{path}.{key}"), it))
            .collect(),
        Value::Array(items) => items
            .iter()
            .flat_map(|item| fields(format!("{path}[]"), item))
            .collect(),
        _ => Vec::new(),
    };
    [vec![path], within].concat()
}

fn flag_names() -> Vec<String> {
    let mut names = Vec::new();
    for (command, help) in flags::helps("crawlhost") {
        for entry in help.replace("\n      --", "\n  --").split("\n  -").skip(1) {
            let entry = format!(
                "-{}",
                entry.split_whitespace().collect::<Vec<_>>().join(" ")
            );
            let flags = entry
                .split(' ')
                .take_while(|it| it.starts_with('-'))
                .map(|it| it.trim_end_matches(','));
            let values = entry
                .split_once("[possible values: ")
                .and_then(|(_, rest)| rest.split(']').next());
            for flag in flags {
                names.push(format!("{command} {flag}"));
                names.extend(
                    values
                        .iter()
                        .flat_map(|it| it.split(", "))
                        .map(|it| format!("{command} {flag} {it}")),
                );
            }
        }
    }
    names
}

fn names_in_a_cluster() -> Vec<String> {
    let cluster = Cluster::new();
    let site = Site::linking_to(&["/next"]);
    let _node = cluster.join("node", &["--delay", "1h", &site.url("/")]);
    wait_for("the node to report", || {
        cluster.json(&["status"])["nodes"][0]["partitions"] == 1024
    });
    fields(
        "status --json .nodes".into(),
        &cluster.json(&["status"])["nodes"],
    )
}

/// From a crawl that stays running, with a page, an error, a refusal and a busy host.
fn names_in_answers() -> Vec<String> {
    let crawl = Crawl::new();
    let [site, idle] = [(); 2].map(|()| Site::linking_to(&["/gone", "//away.test/"]));
    site.put("/gone", reply(404, &[], ""));
    crawl.write(
        "hosts.toml",
        format!("[hosts.'{}']\ndelay = 0", site.address.ip()),
    );
    let home = site.url("/");
    let host = site.address.ip().to_string();
    let running = crawl.start(&[
        "--delay",
        "1h",
        "--listen",
        "0",
        "--config",
        "hosts.toml",
        &home,
        &idle.url("/"),
    ]);
    wait_for("the crawl to listen", || {
        running.stderr().contains("The dashboard is at")
    });
    let json = |args: &[&str]| -> Value {
        serde_json::from_str(
            &crawl
                .command(&[args, &["--json"]].concat())
                .expect(0)
                .stdout,
        )
        .unwrap()
    };
    wait_for("the pages", || {
        crawl.rows().len() == 2 && json(&["status"])["bottleneck"].is_object()
    });

    let mut names = fields("export jsonl ".into(), &crawl.rows()[&home]);
    for format in ["csv", "links"] {
        let table = crawl
            .command(&["export", "--format", format])
            .expect(0)
            .stdout;
        names.extend(
            table
                .lines()
                .next()
                .unwrap()
                .split(',')
                .map(|column| format!("export {format} {column}")),
        );
    }
    for (name, args) in [
        ("status", &["status"][..]),
        ("status HOST", &["status", &host]),
        ("why", &["why", &home]),
        ("why", &["why", "http://away.test/"]),
        ("get", &["get", &home]),
        ("get --list", &["get", "--list", &home]),
        ("ctl", &["ctl", "resume"]),
    ] {
        names.extend(fields(format!("{name} --json "), &json(args)));
    }
    let address = running
        .stderr()
        .split("is at ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .to_owned();
    let get = |route: &str| {
        crawl
            .spawn(
                "wget",
                &["--no-proxy", "-qO-", &format!("{address}{route}")],
            )
            .finish()
            .expect(0)
            .stdout
    };
    names.extend(fields(
        "/health ".into(),
        &serde_json::from_str(&get("health")).unwrap(),
    ));
    names.extend(get("metrics").lines().filter_map(|line| {
        let label = || {
            line.split_once("=\"")
                .filter(|_| !line.starts_with('#'))
                .map(|(start, _)| start)
        };
        Some(format!(
            "/metrics {}",
            line.strip_prefix("# TYPE ").or_else(label)?
        ))
    }));
    names
}

#[test]
fn a_config_file_takes_every_released_key_of_a_host() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a", "/b"]);
    let keys = "delay = 0\nper-host = 2\nmax-pages = 2\nrender = 'off'\nheader = 'X-Key: value'";
    let elsewhere = "[hosts.'other.test']\nmax-pages-per-host = 1";
    crawl.write(
        "hosts.toml",
        format!("[hosts.'{}']\n{keys}\n{elsewhere}", site.address.ip()),
    );
    crawl.run(&["--config", "hosts.toml", &site.url("/")]);
    assert_eq!(crawl.rows().len(), 2);
    assert!(
        site.hits()
            .iter()
            .all(|hit| hit.headers.contains_key("x-key"))
    );
}

#[test]
#[ignore = "needs wget and nats-server"]
fn every_released_name_is_still_there() {
    let names: BTreeSet<_> = [flag_names(), names_in_answers(), names_in_a_cluster()]
        .concat()
        .iter()
        .map(|it| it.trim().to_owned())
        .collect();
    let listed: String = names.iter().flat_map(|name| [name, "\n"]).collect();
    for pin in pins_after("names.txt", |path| std::fs::write(path, listed).unwrap()) {
        let released = std::fs::read_to_string(&pin).unwrap();
        let gone: Vec<_> = released
            .lines()
            .filter(|name| !names.contains(*name))
            .collect();
        assert!(
            gone.is_empty(),
            "{} has these, and this version does not: {gone:#?}",
            pin.display()
        );
    }
}
