//! A site behind a form, for the tests of signing in.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use url::form_urlencoded;

use crate::support::{Crawl, Hit, Outcome, Site, html, paths, prose, redirect, reply};

pub const PASSWORD: &str = "opensesame wörd&more";
const NOTES: usize = 12;

/// What a stranger gets in the place of a page.
#[derive(Clone, Copy, Debug)]
pub enum Wall {
    Redirect,
    /// The form, with status 403.
    Form,
    /// A notice that links to the form, with status 200, as in MediaWiki.
    Notice,
    /// Status 403 and nothing else.
    Bare,
    /// Status 404, as if there were no such page.
    Hidden,
}

pub struct State {
    pub wall: Wall,
    pub password: &'static str,
    /// How many pages a session gets.
    pub lifetime: u32,
    pub offers_sign_out: bool,
    /// If false, a wrong password gets a page without the form.
    pub asks_again: bool,
    pub is_home_public: bool,
    pub sessions: HashMap<String, u32>,
    tokens: u32,
}

pub struct Intranet {
    pub site: Site,
    state: Arc<Mutex<State>>,
}

impl Intranet {
    pub fn new(change: impl FnOnce(&mut State)) -> Self {
        let mut state = State {
            wall: Wall::Redirect,
            password: PASSWORD,
            lifetime: u32::MAX,
            offers_sign_out: true,
            asks_again: true,
            is_home_public: false,
            sessions: HashMap::new(),
            tokens: 0,
        };
        change(&mut state);
        let (site, state) = (Site::new(), Arc::new(Mutex::new(state)));
        let shared = state.clone();
        site.otherwise(move |hit| shared.lock().unwrap().answer(hit));
        Self { site, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Crawls from the home page with `--login`.
    pub fn log_in(&self, crawl: &Crawl, password: &str, more: &[&str]) -> Outcome {
        let (form, home) = (self.site.url("/signin"), self.site.url("/"));
        let secret = format!("secret={password}");
        let fields = ["--login-field", "user=ada", "--login-field", &secret];
        let args = [&["--login", &form, &home], &fields[..], more].concat();
        crawl.start(&args).finish()
    }

    /// Writes `cookies.txt`, with a new session.
    pub fn export_cookies(&self, crawl: &Crawl) {
        let (host, id) = (self.site.address.ip(), self.state().open_session());
        let line = format!("#HttpOnly_{host}\tFALSE\t/\tFALSE\t0\tsid\t{id}");
        crawl.write("cookies.txt", format!("\u{feff}# Cookies\r\n{line}\r\n"));
    }

    pub fn posts(&self) -> usize {
        let hits = self.site.hits();
        hits.iter().filter(|hit| hit.method == "POST").count()
    }

    /// The export has every note and the home page, and nothing else that the site sent.
    #[track_caller]
    pub fn assert_read(&self, crawl: &Crawl) {
        let mut rows = crawl.rows();
        rows.retain(|url, row| url.starts_with(&self.site.url("/")) && row["status"].is_u64());
        for path in paths("note", NOTES).into_iter().chain(["/".into()]) {
            let row = rows.remove(&self.site.url(&path)).unwrap_or_default();
            let text = row["text"].as_str().unwrap_or_default();
            assert!(text.contains("Members read"), "{path}: {row}");
        }
        assert!(rows.is_empty(), "{rows:#?}");
        assert!(!self.site.asked().contains(&"/leave".into()));
    }
}

impl State {
    fn open_session(&mut self) -> String {
        let id = format!("opensesame{}", fastrand::u64(..));
        self.sessions.insert(id.clone(), self.lifetime);
        id
    }

    fn answer(&mut self, hit: &Hit) -> Vec<u8> {
        match hit.path.as_str() {
            "/signin" => self.form(200, ""),
            "/session" => self.submit(hit),
            "/" if self.is_home_public => self.content("/", false),
            path if !path.starts_with("/admin") && self.admits(hit) => {
                self.content(path, self.offers_sign_out)
            }
            _ => match self.wall {
                Wall::Redirect => redirect(302, "/signin"),
                Wall::Form => self.form(403, ""),
                Wall::Notice => html("<title>Login required</title><a href=/signin>Log in</a>"),
                Wall::Bare => reply(403, &[], "No."),
                Wall::Hidden => reply(404, &[], "Not found."),
            },
        }
    }

    fn admits(&mut self, hit: &Hit) -> bool {
        let mut cookies = hit.header("cookie").split("; ");
        let id = cookies.find_map(|cookie| cookie.strip_prefix("sid="));
        let left = id.and_then(|id| self.sessions.get_mut(id));
        left.filter(|left| **left > 0)
            .map(|left| *left -= 1)
            .is_some()
    }

    fn content(&self, path: &str, offers_sign_out: bool) -> Vec<u8> {
        let text = prose(xxhash_rust::xxh3::xxh3_64(path.as_bytes()), 60);
        let mut page = format!("<title>{path}</title><p>Members read {text}</p>");
        for note in paths("note", NOTES).iter().filter(|_| path == "/") {
            page += &format!("<a href={note}>{note}</a> ");
        }
        if offers_sign_out {
            page += "<a href=/leave>Sign out</a>";
        }
        html(page)
    }

    fn form(&mut self, status: u16, error: &str) -> Vec<u8> {
        self.tokens += 1;
        let token = self.tokens;
        let page = format!(
            "<p class=error>{error}</p><form action=/search><input name=q></form>
             <form method=post action=/join><input name=user><input type=password name=secret>
               <input type=password name=again></form>
             <form method=post action=session><input type=hidden name=token value='{token}&amp;'>
               <input name=user><input type=password name=secret><button name=go>Go</button></form>"
        );
        let cookie = format!("Set-Cookie: csrf=opensesame{token}");
        reply(status, &["Content-Type: text/html", &cookie], page)
    }

    fn submit(&mut self, hit: &Hit) -> Vec<u8> {
        let sent: HashMap<_, _> = form_urlencoded::parse(hit.body.as_bytes()).collect();
        let token = sent["token"].strip_suffix('&').unwrap();
        let is_genuine = (hit.header("cookie")).contains(&format!("csrf=opensesame{token}"))
            && hit.header("referer") == format!("{}/signin", hit.header("origin"))
            && sent.contains_key("go");
        if is_genuine && sent["user"] == "ada" && sent["secret"] == self.password {
            let cookie = format!("Set-Cookie: sid={}; HttpOnly", self.open_session());
            reply(303, &["Location: /", &cookie], "")
        } else if self.asks_again {
            self.form(200, &format!("{} is wrong.", sent["secret"]))
        } else {
            html("That did not work.")
        }
    }
}
