//! How `plugin build` picks its tools, and what it says when it cannot build.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::CHECKOUT;
use crate::support::{Crawl, Outcome};
use crate::workshop::{Prints, command, finish, run, scaffold};

/// With nothing on the PATH but the scripts that the test gave.
fn build_bare(home: &Crawl, args: &[&str]) -> Outcome {
    let mut build = command(&home.path(""), Crawl::BINARY, &["plugin", "build"]);
    finish(
        build
            .args(args)
            .env("PATH", home.path("bin"))
            .env_remove("RUSTC"),
    )
}

fn script(home: &Crawl, name: &str, text: &str) {
    // A file that this process has had open for writing may be busy in another test's child.
    let source = home.write(&format!("{name}.sh"), format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(source, fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir_all(home.path("bin")).unwrap();
    run(&home.path(""), &format!("cp {name}.sh bin/{name}")).expect(0);
}

/// A rustc whose libraries for a target are in `targets/TRIPLE`.
fn fake_rustc(home: &Crawl) {
    script(
        home,
        "rustc",
        &format!("echo \"{}/$4\"", home.path("targets").display()),
    );
}

#[test]
fn a_missing_tool_is_named_with_the_command_that_installs_it() {
    let home = Crawl::new();
    scaffold(&home, "in-rust", "filter", "rust");
    scaffold(&home, "in-python", "filter", "python");
    build_bare(&home, &["in-python"])
        .expect(1)
        .says(&["componentize-py is not on the PATH", "pipx install"]);
    build_bare(&home, &["in-rust"])
        .expect(1)
        .says(&["rustc is not on the PATH", "https://rustup.rs"]);
    fake_rustc(&home);
    build_bare(&home, &["in-rust"]).expect(1).says(&[
        "no Wasm target",
        "'rustup target add wasm32-unknown-unknown'",
    ]);
    home.write("targets/wasm32-wasip2/libstd.rlib", "");
    let other = build_bare(&home, &["in-rust", "--target", "wasm32-unknown-unknown"]);
    other
        .expect(1)
        .says(&["'rustup target add wasm32-unknown-unknown'"]);
    build_bare(&home, &["in-rust"])
        .expect(1)
        .says(&["cargo is not on the PATH"]);
}

#[test]
fn a_javascript_project_is_told_what_it_lacks() {
    let home = Crawl::new();
    scaffold(&home, "web", "filter", "javascript");
    let build = || build_bare(&home, &["web"]);
    build()
        .expect(1)
        .says(&["node is not on the PATH", "Node.js 20"]);
    script(&home, "node", "true");
    build()
        .expect(1)
        .says(&["esbuild is not installed", "'npm install'"]);

    home.write("web/node_modules/.bin/esbuild", "");
    let filter = r#""crawlhost": {"roles": ["filter"]}"#;
    for (members, status, complaint) in [
        ("", 2, "it lists no roles"),
        (filter, 2, "\"main\" names no file"),
        (
            r#""crawlhost": {"roles": ["parser"]}"#,
            2,
            "\"parser\" is not a role",
        ),
        (
            r#""crawlhost": {"compiler": "v8"}"#,
            2,
            "`componentize-qjs` or `jco`",
        ),
        (
            r#""main": "src/plugin.ts", "crawlhost": {"roles": ["filter"], "compiler": "jco"}"#,
            1,
            "npm install --save-dev @bytecodealliance/jco",
        ),
    ] {
        home.write("web/package.json", format!("{{{members}}}"));
        build().expect(status).says(&["package.json", complaint]);
    }
}

#[test]
fn wasip2_is_preferred_and_only_a_component_that_loads_is_written() {
    let home = Crawl::new();
    let project = scaffold(&home, "tables", "filter", "rust");
    fake_rustc(&home);
    home.write("targets/wasm32-wasip2/libstd.rlib", "");
    home.write("targets/wasm32-unknown-unknown/libstd.rlib", "");
    let artifact = serde_json::json!({"manifest_path": project.join("Cargo.toml"), "filenames": [home.path("linked.wasm")]});
    script(
        &home,
        "cargo",
        &format!("echo \"cargo $*\" >&2; echo '{artifact}'"),
    );

    let component = fs::read(format!("{CHECKOUT}/plugins/keywords.wasm")).unwrap();
    home.write("linked.wasm", &component);
    let build = || build_bare(&home, &["tables", "--out", "watched/"]);
    build()
        .expect(0)
        .says(&["--target wasm32-wasip2", "Built watched/keywords.wasm"]);

    let bindgen = r#"(module (import "__wbindgen_placeholder__" "f" (func)) (func (export "crawlhost:plugin/lifecycle")))"#;
    for (text, complaint) in [
        ("(component)", "not a crawlhost plugin"),
        ("(module)", "crawlhost_sdk::plugin!"),
        (bindgen, "a dependency uses wasm-bindgen"),
    ] {
        home.write("linked.wasm", wat::parse_str(text).unwrap());
        build().expect(1).says(&[complaint]);
    }
    assert!(fs::read(home.path("watched/keywords.wasm")).unwrap() == component);
}

#[test]
fn a_folder_that_is_no_project_is_explained() {
    let home = Crawl::new();
    build_bare(&home, &[]).expect(2).says(&[
        "no Cargo.toml, pyproject.toml or package.json",
        "crawlhost plugin new",
    ]);
    home.write("pyproject.toml", "[project]\n");
    build_bare(&home, &[])
        .expect(2)
        .says(&["pyproject.toml", "[tool.crawlhost]"]);
    home.write("pyproject.toml", "tool.crawlhost.roles = ['parser']\n");
    build_bare(&home, &[])
        .expect(2)
        .says(&["\"parser\" is not a role", "handler, analyser"]);
    build_bare(&home, &["--target", "wasm32-wasip2"])
        .expect(2)
        .says(&["--target is for Rust"]);
    home.write("pyproject.toml", "tool.crawlhost.roles = ['filter']\n");
    build_bare(&home, &[])
        .expect(1)
        .says(&["cannot read ./wit/plugin.wit", "crawlhost plugin new"]);
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn each_installed_target_builds_and_mistakes_are_shown() {
    let home = Crawl::new();
    let project = scaffold(&home, "mistaken", "filter", "rust");
    let source = fs::read_to_string(project.join("src/lib.rs")).unwrap();
    home.write(
        "mistaken/src/lib.rs",
        source.replace("Verdict::refuse(\"avoided path\")", "Err(\"no way in\")?"),
    );
    let mut built = 0;
    for target in ["wasm32-wasip2", "wasm32-unknown-unknown"] {
        let outcome = run(
            &project,
            &format!("crawlhost plugin build --target {target}"),
        );
        if !outcome
            .stderr
            .contains(&format!("rustup target add {target}"))
        {
            outcome.expect(0);
            run(
                &project,
                "crawlhost plugin test mistaken.wasm https://a.test/",
            )
            .prints(&["accept"]);
            let failed = run(
                &project,
                "crawlhost plugin test mistaken.wasm https://a.test/login",
            );
            failed
                .expect(1)
                .says(&["mistaken failed as filter: no way in"]);
            built += 1;
        }
    }
    assert!(built > 0, "no Wasm target is installed");

    home.write(
        "mistaken/src/lib.rs",
        source.replace("url.path()", "url.pathname()"),
    );
    run(&project, "crawlhost plugin build")
        .expect(1)
        .says(&["no method named `pathname`", "cargo could not build"]);
}
