//! Checks that the committed components match their sources, and that a mismatch would be noticed.

use std::fs;
use std::path::Path;

use crawlhost_packager::{install, stale};

#[test]
fn the_committed_components_were_built_from_this_checkout() {
    let stale = stale(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap();
    let reasons: String = stale
        .iter()
        .map(|plugin| format!("plugins/{}.wasm {}\n", plugin.name, plugin.reason))
        .collect();
    let names: Vec<&str> = stale.iter().map(|plugin| plugin.name.as_str()).collect();
    assert!(
        stale.is_empty(),
        "{reasons}Run `plugins/build {}` and commit the result.",
        names.join(" ")
    );
}

#[test]
fn any_change_but_one_to_tests_is_noticed() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("freshness");
    let _ = fs::remove_dir_all(&root);
    let write = |path: &str, text: &str| {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    };
    write(
        "plugins/one/Cargo.toml",
        "crate-type = [\"cdylib\"]\nsdk = { path = \"../sdk\" }",
    );
    let sources = [
        "wit/plugin.wit",
        "plugins/one/src/lib.rs",
        "plugins/sdk/src/a/b.rs",
        "plugins/sdk/Cargo.toml",
    ];
    for path in sources {
        write(path, "");
    }
    let plugins = root.join("plugins");
    let reasons = || {
        stale(&plugins)
            .unwrap()
            .into_iter()
            .map(|plugin| plugin.reason)
            .collect::<Vec<_>>()
    };
    assert_eq!(reasons(), ["has not been built"]);

    for path in sources {
        install(&plugins, "one", b"component").unwrap();
        write("plugins/one/src/tests.rs", path);
        assert!(reasons().is_empty());
        write(path, "changed");
        assert_eq!(reasons(), ["was built from other source"], "{path}");
    }
    install(&plugins, "one", b"component").unwrap();
    write("plugins/one.wasm", "another");
    assert_eq!(reasons(), ["differs from the recorded build"]);
}
