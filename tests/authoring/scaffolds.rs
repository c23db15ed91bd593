//! What `plugin new` writes works as it stands.

use std::fs;
use std::path::Path;

use crate::CHECKOUT;
use crate::support::{Crawl, Site, page, reply};
use crate::workshop::{Prints, run, scaffold};

/// A role, its sample, and what `plugin test` then prints in each language.
const ROLES: [(&str, &str, &[&str]); 5] = [
    (
        "handler",
        "sample.csv",
        &[
            "link      page https://example.com/port-wasm",
            "field     lines = 2",
        ],
    ),
    ("analyser", "sample.html", &["field     thin = true"]),
    (
        "filter",
        "urls.txt",
        &[
            "refuse    https://example.com/login (avoided path)",
            "accept    https://example.com/news/",
        ],
    ),
    (
        "prioritizer",
        "urls.txt",
        &[
            "1.000     https://example.com/docs/tables",
            "abstain   https://example.com/login",
        ],
    ),
    (
        "recrawler",
        "urls.txt",
        &[
            "in 6h     https://example.com/news/",
            "abstain   https://example.com/login",
        ],
    ),
];
pub const EVERY_ROLE: &str = "handler,analyser,filter,prioritizer,recrawler";

fn role_sets() -> impl Iterator<Item = (String, &'static str, usize)> {
    let single = ROLES
        .into_iter()
        .map(|(role, ..)| (format!("one-{role}"), role, 1));
    single.chain([("all-five".into(), EVERY_ROLE, ROLES.len())])
}

#[test]
fn a_bad_call_writes_nothing() {
    let home = Crawl::new();
    for name in ["Tables", "../up", "2nd", "a b", ""] {
        home.command(&["plugin", "new", name, "--role", "filter"])
            .expect(2)
            .says(&["cannot name a plugin"]);
    }
    home.command(&["plugin", "new", "tables", "--role", "parser"])
        .expect(2)
        .says(&["parser", "handler"]);
    assert_eq!(home.path("").read_dir().unwrap().count(), 0);

    home.write("tables/notes", "mine");
    home.command(&["plugin", "new", "tables", "--role", "filter"])
        .expect(2)
        .says(&["'tables' already exists"]);
    assert_eq!(home.path("tables").read_dir().unwrap().count(), 1);
}

#[test]
fn a_project_gets_the_whole_sdk() {
    let home = Crawl::new();
    let project = scaffold(&home, "tables", "handler", "rust");
    for part in ["src", "wit"] {
        run(
            &project,
            &format!("diff -r sdk/{part} {CHECKOUT}/plugins/sdk/{part}"),
        )
        .prints(&[]);
    }
    assert!(
        !fs::read_to_string(project.join("sdk/Cargo.toml"))
            .unwrap()
            .contains("workspace")
    );
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn rust_projects_pass_their_tests_and_build() {
    let home = Crawl::new();
    for (name, roles, tests) in role_sets() {
        let project = scaffold(&home, &name, roles, "rust");
        let tested = run(&project, "cargo test").prints(&[&format!("ok. {tests} passed")]);
        let built = run(&project, "crawlhost plugin build").expect(0);
        let built = built.says(&[&format!("Built {name}.wasm ({};", roles.replace(',', ", "))]);
        for said in [tested.stderr, built.stderr] {
            assert!(!said.contains("warning"), "{said}");
        }
        try_samples(&project, &name, roles);
    }
    crawl_with_every_role(&home);
}

#[test]
#[ignore = "needs componentize-py, ruff and mypy"]
fn python_projects_pass_their_tests_and_build() {
    let home = Crawl::new();
    for (name, roles, tests) in role_sets() {
        let project = scaffold(&home, &name, roles, "python");
        run(&project, "python3 -m unittest")
            .expect(0)
            .says(&[&format!("Ran {tests} test")]);
        run(&project, "ruff check").prints(&["All checks passed"]);
        run(&project, "ruff format --diff").prints(&[]);
    }
    // Compiling an interpreter is slow, so one build stands for all the roles.
    let project = home.path("all-five");
    run(&project, "crawlhost plugin build")
        .expect(0)
        .says(&["Built all-five.wasm"]);
    run(&project, "mypy").prints(&["no issues found"]);
    try_samples(&project, "all-five", EVERY_ROLE);
    crawl_with_every_role(&home);
}

pub fn try_samples(project: &Path, name: &str, roles: &str) {
    for (role, sample, expected) in ROLES.into_iter().filter(|(role, ..)| roles.contains(role)) {
        let tried = run(
            project,
            &format!("crawlhost plugin test {name}.wasm {sample}"),
        );
        tried
            .prints(expected)
            .prints(&[&format!("{name} as {role}")]);
    }
}

pub fn crawl_with_every_role(home: &Crawl) {
    let plugin = "all-five/all-five.wasm";
    let site = Site::linking_to(&["/login", "/table.csv", "/docs/a"]);
    site.put(
        "/table.csv",
        reply(
            200,
            &["Content-Type: text/csv"],
            format!("a,{}\n", site.url("/in-a-cell")),
        ),
    );
    site.put("/in-a-cell", page(&["/"]));
    home.command(&[
        "--plugins",
        plugin,
        "--set",
        "all-five.hours=soon",
        &site.url("/"),
    ])
    .expect(2)
    .says(&["`hours`"]);
    home.run(&["--plugins", plugin, &site.url("/")]);
    assert_eq!(site.asked(), ["/", "/docs/a", "/table.csv", "/in-a-cell"]);
    let fields = &home.rows()[&site.url("/table.csv")]["fields"];
    assert_eq!(
        *fields,
        serde_json::json!({"lines": 1, "words": 2, "thin": true})
    );
}
