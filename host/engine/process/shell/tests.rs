//! Tests which pages are taken for shells.

use super::*;

const SCRIPT: &str = "<script src=/js/site.js></script>";

#[derive(Debug, PartialEq)]
enum Verdict {
    Shell,
    Suspect,
    Plain,
}

/// Puts a page's own part in a site's template, whose menu has this many entries.
fn in_template(own: &str, entries: usize) -> (String, usize) {
    let menu = "<li><a href=/a>Another page</a>".repeat(entries);
    let html = format!(
        "<title>A site</title>{SCRIPT}<nav><ul>{menu}</ul></nav>{own}\
         <footer>All rights reserved <span id=year></span></footer>"
    );
    (html, 13 * entries + 30)
}

fn verdict(html: &str, text: usize, links: usize) -> Verdict {
    let found = suspect(html.as_bytes(), text, links);
    let said_shell = found.as_ref().is_some_and(|found| found.is_shell);
    assert_eq!(said_shell, is_shell(html.as_bytes(), text), "{html}");
    match found {
        Some(_) if said_shell => Verdict::Shell,
        Some(_) => Verdict::Suspect,
        None => Verdict::Plain,
    }
}

#[test]
fn a_page_without_a_template_is_a_shell_if_a_script_is_all_that_it_has() {
    for (html, expected) in [
        ("<script src=a.js></script>", Verdict::Shell),
        ("<DIV id=x></DIV><SCRIPT src=a.js></SCRIPT>", Verdict::Shell),
        (
            "<app-root>Loading...</app-root><script>1</script>",
            Verdict::Shell,
        ),
        ("<script>document.write('Hello')</script>", Verdict::Shell),
        ("<div id=root></div>", Verdict::Plain),
        ("<!-- <script src=a.js></script> -->", Verdict::Plain),
        (
            "<div id=app></div><script type=application/ld+json>{}</script>",
            Verdict::Plain,
        ),
        (
            "<h1>Coming soon</h1><script src=count.js></script>",
            Verdict::Suspect,
        ),
        (
            "<iframe src=/a></iframe><script src=count.js></script>",
            Verdict::Suspect,
        ),
        (
            "<p title='a>b'>Thank you<script src=count.js></script>",
            Verdict::Suspect,
        ),
    ] {
        assert_eq!(verdict(html, 10, 0), expected, "{html}");
    }
}

#[test]
fn a_sites_menus_do_not_hide_a_shell_however_long_they_are() {
    let story = "A sentence that goes on. ".repeat(10);
    let fill = "<script>fetch('/p').then(r => r.text()).then(t => prices.innerHTML = t)</script>";
    let plea = "<noscript>Please enable JavaScript.</noscript>";
    for (main, expected) in [
        ("", Verdict::Shell),
        ("<h1>Prices</h1><div id=list></div>", Verdict::Shell),
        (
            "<h1>Prices</h1><div class='big spinner'></div>",
            Verdict::Shell,
        ),
        ("<h1>Prices</h1><price-list></price-list>", Verdict::Shell),
        (
            "<h1>Prices</h1><p>In euros.<p>Loading the prices…",
            Verdict::Shell,
        ),
        (
            &format!("<p>In euros.</p><ul id=prices></ul>{fill}"),
            Verdict::Shell,
        ),
        (
            &format!("<p>In euros.</p><div id=list></div>{plea}"),
            Verdict::Shell,
        ),
        (
            "<h1>Prices</h1><p>In euros.</p><div id=list></div>",
            Verdict::Suspect,
        ),
        (
            &format!("<img src=a.jpg><div id=comments></div>{plea}"),
            Verdict::Suspect,
        ),
        (
            &format!(
                "<div id=thread></div><noscript>{}</noscript>",
                story.repeat(3)
            ),
            Verdict::Suspect,
        ),
        (
            &format!("<aside><div id=share></div>{story}</aside>"),
            Verdict::Plain,
        ),
        ("<h1>Coming soon</h1>", Verdict::Plain),
        ("<h1>PI</h1><doc-toolbar></doc-toolbar>3.14", Verdict::Plain),
        ("<h1>Docks</h1><p>Loading docks", Verdict::Plain),
        (
            "<h1>mod.rs</h1><pre id=code>pub mod a;</pre>",
            Verdict::Plain,
        ),
        (
            &format!("<p>{story}</p><ul id=prices></ul>{fill}"),
            Verdict::Plain,
        ),
    ] {
        for entries in [5, 500] {
            let (html, text) = in_template(&format!("<main>{main}</main>"), entries);
            assert_eq!(verdict(&html, text, entries), expected, "{main}");
        }
    }
}

#[test]
fn an_empty_mount_makes_a_shell_unless_the_page_has_prose_of_its_own() {
    let story = format!("<p>{}</p>", "A sentence that goes on. ".repeat(30));
    for (own, expected) in [
        ("<div id=\"root\" class=x>\n</div>", Verdict::Shell),
        (&format!("{story}<div id='app'></div>"), Verdict::Suspect),
        (
            "<div id=root><h1>From the server</h1></div>",
            Verdict::Plain,
        ),
        (&format!("{story}<div id=apple></div>"), Verdict::Plain),
    ] {
        let (html, text) = in_template(own, 40);
        assert_eq!(verdict(&html, text + own.len(), 40), expected, "{own}");
    }
}

#[test]
fn pages_have_one_template_unless_their_scripts_or_empty_elements_differ() {
    let template = |slot: &str, script: &str| {
        let html =
            format!("<main><h1>A</h1>b<div id={slot}></div></main><script src={script}></script>");
        suspect(html.as_bytes(), 10, 0).unwrap().template
    };
    let usual = template("post-1", "site.js?v=1");
    assert_eq!(usual, template("post-22", "../../site.js?v=2"));
    assert_ne!(usual, template("post-1", "prices.js"));
    assert_ne!(usual, template("prices", "site.js"));
}

#[test]
fn html_that_is_cut_anywhere_is_read_without_a_panic() {
    let html = "<!doctype html><!-- a --><main id='a>b' x=\"y\" z=><h1>é</h2></p><p id=></p><script>a</b</script><";
    for end in 0..html.len() {
        assert!(content_text(&html.as_bytes()[..end]) <= 2);
    }
}
