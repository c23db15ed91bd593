//! `--login` signs in, does so again when the session lapses, and guards the password.

use crate::intranet::{Intranet, PASSWORD, Wall};
use crate::secrets::{package_text, stored_text};
use crate::support::{Crawl, Site, html, page, paths, redirect, reply};

#[test]
fn a_form_opens_the_site_and_no_secret_is_kept() {
    let intranet = Intranet::new(|_| {});
    let mut crawl = Crawl::new();
    crawl.env.push(("SECRET", PASSWORD.into()));
    let outcome = intranet.log_in(&crawl, "env:SECRET", &["-v"]).expect(0);
    intranet.assert_read(&crawl);
    assert_eq!(intranet.posts(), 1);
    let status = crawl.command(&["status", "--json"]).expect(0).stdout;
    let stored = stored_text(&crawl, "crawl");
    for text in [stored, package_text(&crawl), outcome.stderr, status] {
        assert!(!text.contains("opensesame"));
    }

    let resumed = crawl.command(&["--refresh"]).expect(2);
    resumed.says(&["/signin", "give --login-field", "--login ''"]);
    let fields = ["--login-field=user=ada", "--login-field=secret=env:SECRET"];
    crawl.run(&[&fields[..], &["--refresh"]].concat());
    assert_eq!(intranet.posts(), 2);
    intranet.assert_read(&crawl);
}

#[test]
fn a_lapse_loses_no_page_however_the_site_shows_it() {
    for wall in [Wall::Redirect, Wall::Form, Wall::Notice, Wall::Bare] {
        for (offers_sign_out, per_host) in [(true, "1"), (true, "8"), (false, "1"), (false, "8")] {
            eprintln!("{wall:?}, offers_sign_out: {offers_sign_out}, per_host: {per_host}");
            let intranet = Intranet::new(|site| {
                (site.wall, site.lifetime) = (wall, 4);
                site.offers_sign_out = offers_sign_out;
            });
            let crawl = Crawl::new();
            (intranet.log_in(&crawl, PASSWORD, &["--per-host", per_host])).expect(0);
            intranet.assert_read(&crawl);
            assert!((4..=7).contains(&intranet.posts()), "{}", intranet.posts());
        }
    }
}

#[test]
fn pages_that_are_closed_to_the_user_fail_and_cost_few_logins() {
    // Three are usual. An open page that happens to go first after a sign-in makes that seem to
    // have helped, which allows one or two more.
    for (offers_sign_out, most_posts) in [(true, 1), (false, 5)] {
        let intranet = Intranet::new(|site| site.offers_sign_out = offers_sign_out);
        let closed = paths("admin", 8);
        intranet.site.put("/more", page(&closed));
        let crawl = Crawl::new();
        (intranet.log_in(&crawl, PASSWORD, &[&intranet.site.url("/more")])).expect(0);
        assert!(intranet.posts() <= most_posts, "{}", intranet.posts());
        let rows = crawl.rows();
        for path in closed {
            let row = &rows[&intranet.site.url(&path)];
            assert!(
                row["error"].as_str().unwrap().contains("login wall"),
                "{row}"
            );
        }
        assert!(!rows.contains_key(&intranet.site.url("/signin")));
    }
}

#[test]
fn a_wrong_password_is_sent_once() {
    for (asks_again, cause) in [
        (true, "saying \"… is wrong.\""),
        (false, "still asks to log in"),
    ] {
        let intranet = Intranet::new(|site| site.asks_again = asks_again);
        let crawl = Crawl::new();
        let outcome = intranet.log_in(&crawl, "opensesame?", &[]).expect(1);
        let outcome = outcome.says(&["cannot log in at", cause]);
        assert!(!outcome.stderr.contains("opensesame"));
        assert_eq!(intranet.posts(), 1);
        assert!(crawl.rows().is_empty());

        intranet.log_in(&crawl, PASSWORD, &[]).expect(0);
        intranet.assert_read(&crawl);
    }
}

#[test]
fn a_password_that_stops_working_ends_the_run_and_loses_nothing() {
    for asks_again in [true, false] {
        let intranet = std::sync::Arc::new(Intranet::new(|site| site.asks_again = asks_again));
        let shared = intranet.clone();
        let changing = Site::new();
        changing.on("/", move |_| {
            let mut site = shared.state();
            site.password = "another";
            site.sessions.clear();
            page(&[""; 0])
        });
        // The other site is reached only by a link from a note, and so in the middle of the crawl.
        let first = &paths("note", 1)[0];
        let note = format!("<p>Members read <a href={}>on</a>", changing.url("/"));
        intranet.site.put(first, html(note));
        let crawl = Crawl::new();
        let flags = ["--scope=all", "--allow-private", "--delay=0.1"];
        intranet.log_in(&crawl, PASSWORD, &flags).expect(1);
        assert_eq!(intranet.posts(), 2);

        changing.put("/", page(&[""; 0]));
        intranet.log_in(&crawl, "another", &[]).expect(0);
        intranet.assert_read(&crawl);
    }
}

#[test]
fn a_password_goes_to_no_other_site_and_into_no_url() {
    let other = Site::new();
    let form = |attributes: &str| {
        html(format!(
            "<form {attributes}><input name=user><input type=password name=secret></form>"
        ))
    };
    other.put("/in", form("method=post"));
    let elsewhere = other.url("/in");
    for (form_page, cause) in [
        (
            form(&format!("method=post action={elsewhere}")),
            "another site",
        ),
        (redirect(302, &elsewhere), "another site"),
        (form("method=post action=/onward"), "another site"),
        (form("action=/onward"), "not sent by POST"),
    ] {
        let intranet = Intranet::new(|_| {});
        intranet.site.put("/signin", form_page);
        intranet.site.put("/onward", redirect(307, &elsewhere));
        let outcome = intranet.log_in(&Crawl::new(), PASSWORD, &["--allow-private"]);
        outcome.expect(1).says(&[cause]);
        assert!(!intranet.site.asked().concat().contains("opensesame"));
    }
    assert!(other.hits().iter().all(|hit| hit.method == "GET"));
}

#[test]
fn a_form_that_cannot_be_used_is_explained_and_not_sent() {
    let renamed = "<form method=post><input name=log><input type=password name=pwd></form>";
    for (path, answer, cause) in [
        ("/signin", html(renamed), "the fields log, pwd"),
        (
            "/signin",
            html("<div id=app></div>"),
            "no form with a password field",
        ),
        ("/signin", reply(404, &[], ""), "status 404"),
        ("/signin", reply(503, &[], ""), "status 503"),
        ("/signin", redirect(302, "/signin"), "redirects without end"),
        (
            "/robots.txt",
            html("User-agent: *\nDisallow: /signin"),
            "robots.txt forbids",
        ),
    ] {
        let intranet = Intranet::new(|_| {});
        intranet.site.put(path, answer);
        let outcome = intranet.log_in(&Crawl::new(), PASSWORD, &["--retries=0"]);
        outcome.expect(1).says(&["cannot log in at", cause]);
        assert_eq!(intranet.posts(), 0);
    }
}

#[test]
fn a_wrong_call_is_refused_before_any_request() {
    let site = Site::new();
    let (crawl, url) = (Crawl::new(), site.url("/"));
    let login = format!("--login={url}");
    for (flags, cause) in [
        (&["--login-field=a=opensesame"][..], "give --login URL"),
        (&[&login], "give --login-field"),
        (&[&login, "--login-field=opensesame"], "NAME=VALUE"),
        (&[&login, "--login-field=a=env:UNSET"], "UNSET is not set"),
        (
            &[&login, "--login-field=a=b", "--disable=login"],
            "--disable login",
        ),
        (
            &[&login, "--cluster", &format!("nats://{}", site.address)],
            "for one machine",
        ),
    ] {
        let outcome = crawl.command(&[flags, &[&url]].concat());
        assert!(
            !outcome
                .expect(2)
                .says(&[cause])
                .stderr
                .contains("opensesame")
        );
    }
    assert!(site.hits().is_empty());
}

#[test]
fn the_session_goes_to_no_other_port() {
    let intranet = Intranet::new(|_| {});
    let other = Site::at(intranet.site.address.ip());
    other.put("/", html("Another program"));
    intranet.site.put("/more", page(&[other.url("/")]));
    let flags = [
        "--allow-private",
        "--scope=all",
        &intranet.site.url("/more"),
    ];
    intranet.log_in(&Crawl::new(), PASSWORD, &flags).expect(0);
    assert!(other.asked().contains(&"/".into()));
    assert!(
        other
            .hits()
            .iter()
            .all(|hit| hit.header("cookie").is_empty())
    );
}
