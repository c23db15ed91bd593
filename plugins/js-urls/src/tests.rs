//! Tests which imports and navigations are found in scripts.

use std::time::{Duration, Instant};

use super::*;

fn imported(script: &str) -> Vec<String> {
    let mut urls = Vec::new();
    imports(script, |url| urls.push(url));
    urls
}

fn navigated_to(script: &str) -> Vec<String> {
    let mut urls = Vec::new();
    navigations(script, |url, _| urls.push(url));
    urls
}

#[test]
fn every_form_of_import_is_found() {
    let script = "import a, { b as c } from './1.js'\nimport * as d from \"../2.js\" with { type: 'json' };
        import '/3.js'; export { e } from 'https://cdn.test/4.js'; export * as f from '//cdn.test/5.js';
        await import(/* chunk */ `./6.js`); import('./7.json', { with: {} }); [...import('./8.js')]";
    assert_eq!(
        imported(script),
        [
            "./1.js",
            "../2.js",
            "/3.js",
            "https://cdn.test/4.js",
            "//cdn.test/5.js",
            "./6.js",
            "./7.json",
            "./8.js"
        ]
    );
    assert_eq!(
        imported(r#"import{a as b}from"./1";import"./2";export*from"./3";x=()=>import("./4")"#)
            .len(),
        4
    );
}

#[test]
fn workers_and_files_beside_a_module_may_have_bare_names() {
    let script = "new Worker(new URL('sort.js', import.meta.url)); self.importScripts('a.js', \"/b.js\"); 'c.js', 1";
    assert_eq!(imported(script), ["sort.js", "a.js", "/b.js"]);
}

#[test]
fn only_a_whole_literal_url_is_an_import() {
    for script in [
        "import React from 'react'; import 'node:fs'; import('data:text/javascript,1')",
        "import('./locale/' + name); import(`./locale/${name}.js`); importScripts('./' + name)",
        "new URL('/api', location.href); new URL('.', import.meta.url); new URL('data:a/b', import.meta.url)",
        "db.import('./dump'); Array.from('./x'); x = { from: './y', import: './z' }; from`./t`",
        "import './cut",
        "import('./cut'",
    ] {
        assert_eq!(imported(script), [""; 0], "{script}");
    }
}

#[test]
fn comments_strings_and_regexes_are_skipped_exactly() {
    for other in [
        "// import './no'\n",
        "/* import './no' */",
        r#"a = "import './no' \" import './no'";"#,
        "a = 'one \\\r\n import \"./no\"';",
        "a = `import './no' ${ { b: `${c} import './no'` } } \\` import './no'`;",
        r"a = /import '.\/no'/;",
        "a = /[/']\\/\"/g;",
        "if (a(b)) /'/.test(c);",
        "function f() { return /`/ } /'/.test(c);",
        "a = b / 2, c = '/';",
        "a = (b) / 2, c = '/';",
        "a = b[0] / c++ / 2, d = '/';",
        "a = b.default / 1. / 2, c = '/';",
        "a = 'never closed\n",
    ] {
        assert_eq!(
            imported(&format!("{other}import './yes'")),
            ["./yes"],
            "{other}"
        );
    }
    assert_eq!(imported("`a ${await import('./yes')} b`"), ["./yes"]);
}

#[test]
fn escapes_are_decoded() {
    assert_eq!(
        imported(r"import '.\/\x61\u00e9\u{1F600}\'.js'; import './\u12'"),
        ["./aé😀'.js"]
    );
}

#[test]
fn every_form_of_navigation_is_found() {
    for script in [
        "location.href = '/next'",
        "location='/next';return false",
        "window.location = \"/next\"\nfoo()",
        "document.location.href=`/next`",
        "if (old) { top.location = '/next' }",
        "parent.frames[1].location.href = '/next'",
        "self.location.replace('/next')",
        "window\n  .location\n  .assign( '\\/next' )",
        "setTimeout(() => location.href = '/next', 500)",
        "window.setTimeout(\"location.href='/next'\", 500)",
        "<!--\nwindow.location = '/next'\n-->",
        "void window.open('/next', '_blank')",
    ] {
        assert_eq!(navigated_to(script), ["/next"], "{script}");
    }
    let mut kinds = Vec::new();
    navigations("location.href = 'a'; window.open('b')", |_, kind| {
        kinds.push(kind)
    });
    assert_eq!(kinds, [Navigation::Leave, Navigation::Open]);
}

#[test]
fn other_strings_are_not_navigations() {
    for script in [
        "location.href = '/item/' + id; location.href = `/item/${id}`; location.assign('/item/' + id)",
        "location.href = '/a'.concat(b); location.href += '/a'; window.open('/a' + b); location.href = ''",
        "if (location.href == '/a' || window.location != '/b') track('/c')",
        "var location = 'a/b'; shop.location = 'a/b'; location = 'Paris'; geolocation.href = '/a'",
        "shop.location.replace('/', '-'); request.open('GET', '/a'); menu.open('/a')",
        "// location.href = '/a'\n help = \"location.href = '/a'\"",
    ] {
        assert_eq!(navigated_to(script), [""; 0], "{script}");
    }
}

#[test]
fn no_input_panics_or_gives_an_empty_url() {
    let pieces = "import|from|location|.href|=|setTimeout(|importScripts(|./|\\|\\u|\\x|'|\"|`|${|{|}|(|)|[|/|/*|*/|.|,|\n|é| ";
    let pieces: Vec<_> = pieces.split('|').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30_000 {
        let script: String = (0..random.usize(..16))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        for url in imported(&script).iter().chain(&navigated_to(&script)) {
            assert!(!url.is_empty(), "{script}");
        }
    }
}

#[test]
fn repetition_costs_linear_time() {
    for piece in [
        "=/[",
        "import(/[",
        "`${",
        "(",
        "importScripts('a',",
        "location.",
        "import /*",
        "setTimeout('",
    ] {
        let script = piece.repeat(100_000);
        let began = Instant::now();
        imported(&script);
        navigated_to(&script);
        // Far above what an unoptimised build needs, and far below 100,000 squared steps.
        assert!(began.elapsed() < Duration::from_secs(10), "{piece}");
    }
}
