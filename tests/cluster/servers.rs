//! NATS as people deploy it: shared, guarded, and on several servers.

use data_encoding::BASE64URL_NOPAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

use crate::rows_in;
use crate::support::servers::{Cluster, file_store, free_port};
use crate::support::{Crawl, Site, wait_for};

#[test]
#[ignore = "needs nats-server"]
fn crawls_share_a_server_that_wants_tls_and_a_password() {
    let crawl = Crawl::new();
    let keys = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    crawl.write("cert.pem", keys.cert.pem());
    crawl.write("key.pem", keys.signing_key.serialize_pem());
    let flags = [
        "--tls",
        "--tlscert",
        "cert.pem",
        "--tlskey",
        "key.pem",
        "--user",
        "me",
        "--pass",
        "opensesame",
    ];
    let mut cluster = Cluster::with(crawl, "tls://me:opensesame@", &flags);
    let sites = [(); 2].map(|()| Site::linking_to(&["/a"]));
    cluster
        .start("a", &[&sites[0].url("/")])
        .finish()
        .expect(2)
        .says(&["certificate", "--ca-file"]);
    for (name, site) in ["a", "b"].into_iter().zip(&sites) {
        cluster.store = format!("{}/{name}", file_store(&cluster.crawl));
        cluster
            .start(
                name,
                &["--ca-file", "cert.pem", "--delay", "0", &site.url("/")],
            )
            .finish()
            .expect(0);
        assert!(
            rows_in(&cluster.crawl, &cluster.store)
                .into_keys()
                .eq([site.url("/"), site.url("/a")])
        );
        assert!(
            !std::fs::read_to_string(cluster.crawl.path(name).join("settings.toml"))
                .unwrap()
                .contains("opensesame")
        );
    }
    let mistyped = format!("{}x", cluster.store);
    let real = std::mem::replace(&mut cluster.store, mistyped);
    cluster
        .start("c", &["--ca-file", "cert.pem"])
        .finish()
        .expect(2)
        .says(&["has not begun"]);
    let status = |nats: &str| {
        cluster
            .crawl
            .command(&["status", "--cluster", nats, "--ca-file", "cert.pem"])
            .expect(2)
    };
    status(&cluster.nats).says(&["2 crawls", "--store", &real]);
    assert!(
        !status(&cluster.nats.replace("open", "close"))
            .says(&["password"])
            .stderr
            .contains("sesame")
    );
    cluster
        .crawl
        .command(&["--dir", "a"])
        .expect(2)
        .says(&["--cluster again"]);
}

#[test]
#[ignore = "needs nats-server"]
fn nodes_that_start_together_all_get_the_crawls_streams() {
    let mut cluster = Cluster::new();
    for round in 0..12 {
        cluster.store = format!("{}/{round}", file_store(&cluster.crawl));
        // Without seeds, they end as soon as they have looked into the streams.
        for node in ["a", "b", "c", "d"].map(|name| cluster.start(&format!("{name}{round}"), &[])) {
            node.finish().expect(2).says(&["has not begun"]);
        }
    }
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, nats: Value) -> String {
    let claims =
        json!({"iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats});
    let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims];
    let signed = parts
        .map(|part| BASE64URL_NOPAD.encode(part.to_string().as_bytes()))
        .join(".");
    format!(
        "{signed}.{}",
        BASE64URL_NOPAD.encode(&issuer.sign(signed.as_bytes()).unwrap())
    )
}

fn credentials(account: &KeyPair) -> String {
    let user = KeyPair::new_user();
    let token = jwt(
        account,
        &user,
        json!({"type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1}),
    );
    let block = |name, text| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n\n");
    block("NATS USER JWT", token) + &block("USER NKEY SEED", user.seed().unwrap())
}

/// A server's configuration, under which only this account's users are let in.
fn operated_for(account: &KeyPair) -> String {
    let operator = KeyPair::new_operator();
    let system = KeyPair::new_account();
    let limits = [
        "subs",
        "data",
        "payload",
        "conn",
        "disk_storage",
        "streams",
        "consumer",
    ]
    .map(|name| (name, -1));
    let grant = |account: &KeyPair, limits| {
        let token = jwt(
            &operator,
            account,
            json!({"type": "account", "version": 2, "limits": limits}),
        );
        format!("{}: {token:?}", account.public_key())
    };
    format!(
        "operator: {:?}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload: {{\n{}\n{}\n}}\n",
        jwt(
            &operator,
            &operator,
            json!({"type": "operator", "version": 2})
        ),
        system.public_key(),
        grant(account, Value::from_iter(limits)),
        grant(&system, json!({})),
    )
}

#[test]
#[ignore = "needs nats-server"]
fn a_credentials_file_lets_nodes_and_commands_in() {
    let crawl = Crawl::new();
    let account = KeyPair::new_account();
    let site = Site::linking_to(&["/a"]);
    crawl.write("nats.conf", operated_for(&account));
    crawl.write("own.creds", credentials(&account));
    crawl.write("foreign.creds", credentials(&KeyPair::new_account()));
    let cluster = Cluster::with(crawl, "nats://", &["-c", "nats.conf"]);
    let with = |file| {
        cluster
            .start(
                "a",
                &[
                    "--cluster-credentials",
                    file,
                    "--delay",
                    "0",
                    &site.url("/"),
                ],
            )
            .finish()
    };
    cluster
        .start("a", &[&site.url("/")])
        .finish()
        .expect(2)
        .says(&["cannot connect", "--cluster-credentials"]);
    with("foreign.creds")
        .expect(2)
        .says(&["foreign.creds", "does not accept"]);
    with("nats.conf")
        .expect(2)
        .says(&["nats.conf", "not a NATS .creds file"]);
    with("own.creds").expect(0);
    site.assert_crawled(&["/a"]);
    assert_eq!(
        cluster.json(&["status", "--cluster-credentials", "own.creds"])["fetched"],
        2
    );
    cluster
        .crawl
        .command(&["--dir", "a"])
        .expect(0)
        .says(&["Finished"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_node_says_when_only_one_of_several_servers_holds_its_crawl() {
    let routes = [(); 2].map(|()| format!("nats://127.0.0.1:{}", free_port()));
    let servers = [0, 1].map(|own| {
        let flags = [
            "-n",
            &format!("server{own}"),
            "--cluster_name",
            "pair",
            "--cluster",
            &routes[own],
        ];
        Cluster::with(
            Crawl::new(),
            "nats://",
            &[&flags[..], &["--routes", &routes[1 - own]]].concat(),
        )
    });
    wait_for("a leader", || {
        servers
            .iter()
            .any(|it| it.server.stderr().contains("new metadata leader"))
    });
    let site = Site::linking_to(&["/a"]);
    servers[0]
        .start("a", &["--delay", "0", &site.url("/")])
        .finish()
        .expect(0)
        .says(&["only one NATS server"]);
    site.assert_crawled(&["/a"]);
}
