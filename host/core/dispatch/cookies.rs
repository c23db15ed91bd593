//! Which cookies are kept, where, and which go with a request.
//!
//! A crawler follows every link, including the one that switches the language. So it keeps only
//! the cookies that let it in: those from the user, a login, a seed, a redirect or a host's first
//! page, and their renewals. Any other cookie is *spare*. It is sent only when a page is refused without it, and
//! kept if that helps.
//!
//! A cookie with a `Domain` is kept in the jar of the registrable domain's own host (`example.com`
//! for `www.example.com`), which is in the same partition. On a domain that gets the user's
//! credentials, the jars are in memory only.

use anyhow::Result;
use crawlhost_model::link::{HostId, Link, UrlParts, domain_of, is_within};
use crawlhost_model::request::{ActiveRequest, Purpose, ResponseMeta};
use foldhash::HashMap;
use url::Url;

use crate::context::Context;
use crate::frontier::cookie_jar::{self, Cookie, CookieJar};
use crate::hosts::Hosts;

const MAX_SECRET_JARS: usize = 100_000;
/// Parts of the names of cookies that hold a visitor's choice of how pages look.
const PREFERENCE_NAMES: [&str; 15] = [
    "lang",
    "locale",
    "i18n",
    "l10n",
    "culture",
    "sprache",
    "idioma",
    "googtrans",
    "currency",
    "country",
    "region",
    "theme",
    "skin",
    "mobile",
    "desktop",
];
/// Parts of the names of cookies that let a visitor in.
const ACCESS_NAMES: [&str; 6] = ["sess", "token", "auth", "ticket", "consent", "accept"];
/// A cookie's value counts as a preference only if it is at most this long, and is not one of
/// [`YES_VALUES`].
const MAX_CHOICE_BYTES: usize = 12;
const YES_VALUES: [&str; 7] = ["1", "yes", "true", "ok", "on", "all", "agree"];

/// What becomes of a cookie that a response sets.
#[derive(Debug, PartialEq)]
enum Decision {
    Keep,
    Spare,
    Ignore,
}

#[derive(Default)]
pub struct CookiePolicy {
    /// The jars of the domains that get the user's credentials. They are never stored.
    secret_jars: HashMap<HostId, CookieJar>,
}

impl CookiePolicy {
    /// Starts with the cookies that the user gave.
    pub fn new(cx: &Context) -> Self {
        let mut policy = Self::default();
        for given in cx.config.credentials.cookies.iter() {
            let Ok(url) = Url::parse(&format!("https://{}/", given.host)) else {
                continue;
            };
            for cookie in cookie_jar::parse(&url, std::slice::from_ref(&given.set_cookie)) {
                let owner = cx.host_id(jar_name(&cookie, &given.host));
                let jar = policy.secret_jars.entry(owner).or_default();
                jar.insert_given(cookie, &url);
            }
        }
        policy
    }

    /// The `Cookie` header for a request.
    pub fn header_for(
        &self,
        id: HostId,
        link: &Link,
        with_spare: bool,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<Option<String>> {
        let url = link.parts();
        let domain = domain_of(url.host);
        let domain_id = (domain != url.host).then(|| cx.host_id(domain));
        let jar_owners = domain_id.into_iter().chain([id]);
        let mut cookies = Vec::new();
        if is_signed_in(&url, cx)? {
            if cx.scope.is_downgrade(id, &url)? || is_other_service(id, &url, cx)? {
                return Ok(None);
            }
            // Discard any stored cookies. They come from a run without credentials, or from an
            // older release that stored session cookies.
            hosts.get(id, cx)?.cookies = CookieJar::default();
            for jar in jar_owners.filter_map(|owner| self.secret_jars.get(&owner)) {
                cookies.extend(jar.matching(&link.url));
            }
        } else {
            let frontier = hosts.frontier();
            for owner in jar_owners {
                cookies
                    .extend(frontier.peek(&cx.db, owner, |host| host.cookies.matching(&link.url))?);
            }
        }
        if with_spare {
            cookies.extend(hosts.get(id, cx)?.runtime.spare_cookies.matching(&link.url));
        }
        Ok(cookie_jar::header(cookies))
    }

    /// Stores a response's cookies. Returns whether to ask for its URL again, this time with the
    /// spare cookies.
    pub fn on_response(
        &mut self,
        request: &ActiveRequest,
        response: &ResponseMeta,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<bool> {
        let ActiveRequest { id, link, .. } = request;
        let is_page = matches!(request.purpose, Purpose::Page);
        let host = hosts.get(id.host, cx)?;
        let spare = &host.runtime.spare_cookies;
        let is_first_page = host.pages == 0;
        let should_retry = is_page
            && matches!(response.status, 401 | 403)
            && !request.has_spare_cookies
            && !spare.matching(&link.url).is_empty();
        let mut helpful = Vec::new();
        if is_page && request.has_spare_cookies && response.status < 300 {
            helpful = spare.matching(&link.url);
        }
        if response.set_cookies.is_empty() && helpful.is_empty() {
            return Ok(should_retry);
        }

        let Ok(url) = Url::parse(&link.url) else {
            return Ok(false);
        };
        for cookie in helpful {
            self.jar_for(&cookie, link, hosts, cx)?.insert(cookie, &url);
        }
        for cookie in cookie_jar::parse(&url, &response.set_cookies) {
            let user_cookies = &cx.config.credentials.cookie_names;
            let is_users = user_cookies.iter().any(|name| name == cookie.name());
            let jar = self.jar_for(&cookie, link, hosts, cx)?;
            let old_value = jar.value_of(cookie.name());
            let is_for_session = matches!(request.purpose, Purpose::Session);
            let decision = if is_for_session || old_value == Some(cookie.value()) {
                Decision::Keep
            } else {
                let may_let_in = is_users || old_value.is_some() || is_first_page;
                decide(&cookie, link, response, may_let_in)
            };
            match decision {
                Decision::Keep => jar.insert(cookie, &url),
                Decision::Spare => {
                    let host = hosts.get(id.host, cx)?;
                    host.runtime.spare_cookies.insert(cookie, &url);
                }
                Decision::Ignore => {}
            }
        }
        Ok(should_retry)
    }

    /// The jar in which to keep a cookie that came with the response to this link.
    fn jar_for<'a>(
        &'a mut self,
        cookie: &Cookie,
        link: &Link,
        hosts: &'a mut Hosts,
        cx: &mut Context,
    ) -> Result<&'a mut CookieJar> {
        let url = link.parts();
        let name = jar_name(cookie, url.host);
        let owner = cx.host_id(name);
        if !is_signed_in(&url, cx)? {
            let host = hosts.get_for_url(owner, &format!("http://{name}/"), cx)?;
            return Ok(&mut host.cookies);
        }
        if self.secret_jars.len() >= MAX_SECRET_JARS && !self.secret_jars.contains_key(&owner) {
            self.secret_jars.clear();
        }
        Ok(self.secret_jars.entry(owner).or_default())
    }
}

/// The name of the host whose jar keeps a cookie that `host` has set.
fn jar_name<'a>(cookie: &Cookie, host: &'a str) -> &'a str {
    if cookie_jar::is_for_domain(cookie) {
        domain_of(host)
    } else {
        host
    }
}

/// Whether some host in the URL's domain gets the user's credentials.
fn is_signed_in(url: &UrlParts, cx: &mut Context) -> Result<bool> {
    let credentials = &cx.config.credentials;
    let shares_domain = |name: &String| is_within(url.host, domain_of(name));
    if credentials.hosts.iter().any(shares_domain) {
        return Ok(true);
    }
    Ok(credentials.for_seeds && cx.scope.has_domain_of(url)?)
}

/// Whether the URL has a port that the user did not name. A browser would send it the session too, but
/// another port is often another program, with another owner.
fn is_other_service(id: HostId, url: &UrlParts, cx: &mut Context) -> Result<bool> {
    let credentials = &cx.config.credentials;
    let has_session = credentials.login.is_some() || !credentials.cookies.is_empty();
    let login_port = credentials
        .login
        .as_ref()
        .and_then(|login| UrlParts::of(&login.url).port);
    match url.port {
        Some(port) if has_session && url.port != login_port => {
            // A folder from 0.1.0 knows its seeds' sites, but not their ports.
            Ok(!cx.scope.has_port(url, port)? && !cx.scope.is_seed_site(id, url)?)
        }
        _ => Ok(false),
    }
}

/// Decides what to do with a new cookie. `may_let_in` says that it may grant access: it renews one
/// of the user's or the site's, or comes with the host's first page.
fn decide(cookie: &Cookie, link: &Link, response: &ResponseMeta, may_let_in: bool) -> Decision {
    let is_in_redirect = link.provenance.hops > 0 || response.location.is_some();
    if link.provenance.from_seed || is_gate(link, response) {
        Decision::Keep
    } else if is_preference(cookie, &link.parts()) {
        Decision::Ignore
    } else if may_let_in || is_in_redirect {
        Decision::Keep
    } else {
        Decision::Spare
    }
}

/// Whether the response sends the visitor back to the same URL, or to the one that redirected here.
fn is_gate(link: &Link, response: &ResponseMeta) -> bool {
    let Some(location) = &response.location else {
        return false;
    };
    let Ok(target) = Url::parse(&link.url).and_then(|base| base.join(location)) else {
        return false;
    };
    let returns_to_source =
        link.provenance.hops > 0 && link.referrer.as_deref() == Some(target.as_str());
    target.as_str() == link.url || returns_to_source
}

/// Whether the cookie holds a visitor's choice. Either its name says so, or the link chose its
/// value, as `/switch/de` and `?sort=price` do.
fn is_preference(cookie: &Cookie, url: &UrlParts) -> bool {
    let name = cookie.name().to_ascii_lowercase();
    if ACCESS_NAMES.iter().any(|part| name.contains(part)) {
        return false;
    }
    if PREFERENCE_NAMES.iter().any(|part| name.contains(part)) {
        return true;
    }
    let value = cookie.value().to_ascii_lowercase();
    let choice = value.split(['-', '_']).next().unwrap_or_default();
    let mut url_words = url.target.split(['/', '?', '&', '=', '-', '_', '.']);
    (2..=MAX_CHOICE_BYTES).contains(&choice.len())
        && !YES_VALUES.contains(&choice)
        && url_words.any(|word| word.eq_ignore_ascii_case(choice))
}

#[cfg(test)]
mod tests {
    use crawlhost_model::link::LinkKind;

    use super::Decision::{Ignore, Keep, Spare};
    use super::*;

    fn check(target: &str, set_cookie: &str, location: Option<&str>, may_let_in: bool) -> Decision {
        let link = Link::new(format!("http://a.test{target}"), LinkKind::Page);
        let url = Url::parse(&link.url).unwrap();
        let cookie = cookie_jar::parse(&url, &[set_cookie.into()]).remove(0);
        let response = ResponseMeta {
            location: location.map(Into::into),
            ..ResponseMeta::default()
        };
        decide(&cookie, &link, &response, may_let_in)
    }

    #[test]
    fn a_choice_is_ignored_however_it_is_set_unless_a_gate_demands_it() {
        assert_eq!(check("/?lang=de", "lang=de", None, true), Ignore);
        assert_eq!(
            check("/switch/7", "site_locale=3", Some("/"), false),
            Ignore
        );
        assert_eq!(check("/to/fr?back=/", "l=fr_FR", Some("/"), false), Ignore);
        assert_eq!(check("/a", "lang=en", Some("/a"), false), Keep);
    }

    #[test]
    fn a_redirect_or_a_renewal_lets_in_and_any_other_is_spare() {
        assert_eq!(
            check("/enter?agree=yes", "adult=yes", Some("/"), false),
            Keep
        );
        assert_eq!(check("/a", "id=2", None, true), Keep);
        assert_eq!(check("/a", "last=a7", None, false), Spare);
    }
}
