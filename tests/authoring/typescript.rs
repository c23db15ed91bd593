//! TypeScript projects, under each compiler.

use std::fs;
use std::path::Path;

use crate::scaffolds::{EVERY_ROLE, crawl_with_every_role, try_samples};
use crate::scrapers::{scrape_a_shop, scraper};
use crate::support::Crawl;
use crate::workshop::{Prints, run, scaffold};

const INSTALL: &str = "npm install --prefer-offline --no-audit --no-fund";

/// Plain JavaScript that uses the host, and goes wrong as its setting says.
const FAULTY: &str = r#"
import { load, save } from "HOST";
console.log("while it is compiled");
let fault;
export const lifecycle = {
  describe(manifest) {
    manifest.identify("faulty", "1", "");
    manifest.addSetting("fault", "", null);
  },
  init(settings) { fault = new Map(settings).get("fault"); },
};
export const analyser = {
  analyse(page, document) {
    if (fault === "error") throw new Error("no way in");
    if (fault === "bug") page.address();
    if (fault === "promise") return Promise.resolve();
    save("key", new TextEncoder().encode("é").map((byte) => byte - 188));
    console.warn(document.title(), { saved: load("key")[0] }, page.read(0n, 2n).length);
  },
};
"#;

/// One test covers all of this, since most of its time goes to `npm install`.
#[test]
#[ignore = "needs Node.js and a package registry"]
fn projects_pass_their_checks_and_build() {
    let home = Crawl::new();
    let shop = scraper(&home, "ts-shop", "typescript");
    run(&shop, INSTALL).expect(0);
    check_and_build(&shop, 2);
    scrape_a_shop(&shop, "ts-shop");

    fs::rename(shop.join("node_modules"), home.path("node_modules")).unwrap();
    let project = scaffold(&home, "all-five", &format!("{EVERY_ROLE},classifier"), "ts");
    check_and_build(&project, 6);
    try_samples(&project, "all-five", EVERY_ROLE);
    crawl_with_every_role(&home);

    mistakes_are_shown(&home, &shop);
}

#[test]
#[ignore = "needs Node.js and a package registry, and takes minutes"]
fn jco_builds_the_same_scraper() {
    let home = Crawl::new();
    let shop = scraper(&home, "jco-shop", "typescript");
    run(
        &shop,
        &format!("{INSTALL} --save-dev @bytecodealliance/jco"),
    )
    .expect(0);
    run(&shop, "npm pkg set crawlhost.compiler=jco").expect(0);
    run(&shop, "crawlhost plugin build")
        .expect(0)
        .says(&["Building with jco"]);
    scrape_a_shop(&shop, "jco-shop");
}

fn check_and_build(project: &Path, tests: usize) {
    run(project, "npm test").prints(&[&format!("pass {tests}")]);
    run(project, "npm run check").prints(&[]);
    run(project, "crawlhost plugin build").expect(0);
}

fn mistakes_are_shown(home: &Crawl, shop: &Path) {
    home.write("ts-shop/src/plugin.ts", "export const lifecycle = {};");
    run(shop, "crawlhost plugin build").expect(1).says(&[
        "No matching export",
        "\"analyser\"",
        "esbuild could not",
    ]);

    let types = fs::read_to_string(shop.join("wit/plugin.d.ts")).unwrap();
    let mut quoted = types.split('"');
    let host = quoted.find(|text| text.starts_with("crawlhost:plugin/host@"));
    home.write("ts-shop/faulty.js", FAULTY.replace("HOST", host.unwrap()));
    run(shop, "npm pkg set main=faulty.js").expect(0);
    run(shop, "crawlhost plugin build").expect(0);
    for (fault, status, message) in [
        ("none", 0, "Tools {\"saved\":7} 2"),
        ("error", 1, "failed as analyser: no way in"),
        ("bug", 1, "failed as analyser: TypeError"),
        ("promise", 1, "analyse returned a promise"),
    ] {
        let line = format!("crawlhost plugin test faulty.wasm shop.html --set fault={fault}");
        run(shop, &line).expect(status).says(&[message]);
    }
}
