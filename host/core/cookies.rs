//! Which cookies are kept, where, and which go with a request.
//!
//! A crawler follows every link, the one that switches the language too. So it keeps only the cookies that let it in:
//! those from a seed, a redirect or a host's first page, and their renewals. Any other is spare. It is sent only when
//! a page is refused without it, and kept if that helps.
//!
//! A cookie with a `Domain` is in the jar of the host that has the registrable domain's name, which is in the same
//! partition. On a domain that gets the user's credentials, the jars are in memory only.

use anyhow::Result;
use crawlhost_model::link::{HostId, Link, UrlParts, domain_of, is_within};
use crawlhost_model::request::{ActiveRequest, Purpose, ResponseMeta};
use foldhash::HashMap;
use url::Url;

use crate::Core;
use crate::frontier::cookies;
use crate::frontier::cookies::{Cookie, Cookies};

const MAX_SECRET_JARS: usize = 100_000;
/// Parts of the names of cookies that hold a visitor's choice of how pages look.
const PREFERENCES: [&str; 15] = [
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
const PASSES: [&str; 6] = ["sess", "token", "auth", "ticket", "consent", "accept"];
/// A choice is a short word, and none of these.
const MAX_CHOICE_BYTES: usize = 12;
const ASSENTS: [&str; 7] = ["1", "yes", "true", "ok", "on", "all", "agree"];

/// What the core needs to know of the user's headers, which is not their values.
#[derive(Clone, Default)]
pub struct Credentials {
    /// The seeds' sites get some.
    pub for_seeds: bool,
    /// The hosts and domains that get some of their own.
    pub hosts: Vec<String>,
    pub cookie_names: Vec<String>,
}

#[derive(Default)]
pub(super) struct SecretJars(HashMap<HostId, Cookies>);

/// What becomes of a cookie that a reply sets.
#[derive(Debug, PartialEq)]
enum Fate {
    Kept,
    Spare,
    Ignored,
}

impl Core {
    /// The header for a request.
    pub(super) fn cookies_for(
        &mut self,
        id: HostId,
        link: &Link,
        with_spare: bool,
    ) -> Result<Option<String>> {
        let parts = link.parts();
        let domain = domain_of(parts.host);
        let domain_id = (domain != parts.host).then(|| self.policy.partitioner.host_id(domain));
        let mut matching = Vec::new();
        if self.is_signed_in(&parts)? {
            if self.scope.is_downgrade(id, &parts)? {
                return Ok(None);
            }
            // What is stored is from a time without credentials, or from a release that stored sessions.
            self.frontier.host(&self.store, id)?.cookies = Cookies::default();
            let jars = domain_id
                .iter()
                .chain([&id])
                .filter_map(|owner| self.secret_jars.0.get(owner));
            matching.extend(jars.flat_map(|jar| jar.matching(&link.url)));
        } else {
            for owner in domain_id.into_iter().chain([id]) {
                matching.extend(
                    self.frontier
                        .peek(&self.store, owner, |host| host.cookies.matching(&link.url))?,
                );
            }
        }
        if with_spare {
            matching.extend(
                self.frontier
                    .host(&self.store, id)?
                    .now
                    .spare_cookies
                    .matching(&link.url),
            );
        }
        Ok(cookies::header(matching))
    }

    /// Takes in a reply's cookies. Returns whether to ask for its URL again, this time with the spare ones.
    pub(super) fn take_cookies(
        &mut self,
        ticket: &ActiveRequest,
        reply: &ResponseMeta,
    ) -> Result<bool> {
        let ActiveRequest { id, link, .. } = ticket;
        let is_refusal = matches!(reply.status, 401 | 403);
        let host = self.frontier.host(&self.store, id.host)?;
        let spare = if is_refusal || ticket.has_spare_cookies {
            host.now.spare_cookies.matching(&link.url)
        } else {
            Vec::new()
        };
        let has_served = host.pages > 0;
        let is_page = matches!(ticket.purpose, Purpose::Page);
        let is_worth_a_try =
            is_page && is_refusal && !ticket.has_spare_cookies && !spare.is_empty();
        let has_helped = is_page && ticket.has_spare_cookies && reply.status < 300;
        if reply.set_cookies.is_empty() && !has_helped {
            return Ok(is_worth_a_try);
        }
        let Ok(url) = Url::parse(&link.url) else {
            return Ok(false);
        };
        for cookie in spare.into_iter().filter(|_| has_helped) {
            self.jar_for(&cookie, id.host, link)?.insert(cookie, &url);
        }
        for cookie in cookies::parse(&url, &reply.set_cookies) {
            let is_given = self
                .policy
                .credentials
                .cookie_names
                .iter()
                .any(|name| name == cookie.name());
            let kept = self
                .jar_for(&cookie, id.host, link)?
                .value_of(cookie.name());
            let is_unchanged = kept == Some(cookie.value());
            let lets_in = is_given || kept.is_some() || !has_served;
            match if is_unchanged {
                Fate::Kept
            } else {
                fate(&cookie, link, reply, lets_in)
            } {
                Fate::Kept => self.jar_for(&cookie, id.host, link)?.insert(cookie, &url),
                Fate::Spare => self
                    .frontier
                    .host(&self.store, id.host)?
                    .now
                    .spare_cookies
                    .insert(cookie, &url),
                Fate::Ignored => {}
            }
        }
        Ok(is_worth_a_try)
    }

    fn is_signed_in(&mut self, parts: &UrlParts) -> Result<bool> {
        let Credentials {
            for_seeds, hosts, ..
        } = &self.policy.credentials;
        let shares_domain = |name: &String| is_within(parts.host, domain_of(name));
        Ok(hosts.iter().any(shares_domain) || *for_seeds && self.scope.has_domain_of(parts)?)
    }

    fn jar_for(&mut self, cookie: &Cookie, host: HostId, link: &Link) -> Result<&mut Cookies> {
        let parts = link.parts();
        let name = if cookies::is_for_domain(cookie) {
            domain_of(parts.host)
        } else {
            parts.host
        };
        let owner = if name == parts.host {
            host
        } else {
            self.policy.partitioner.host_id(name)
        };
        if !self.is_signed_in(&parts)? {
            return Ok(&mut self
                .frontier
                .named_host(&self.store, owner, &format!("http://{name}/"))?
                .cookies);
        }
        let jars = &mut self.secret_jars.0;
        if jars.len() >= MAX_SECRET_JARS && !jars.contains_key(&owner) {
            jars.clear();
        }
        Ok(jars.entry(owner).or_default())
    }
}

/// `lets_in` says that it renews a cookie, or comes before the host has served any page.
fn fate(cookie: &Cookie, link: &Link, reply: &ResponseMeta, lets_in: bool) -> Fate {
    let was_redirected = link.provenance.hops > 0;
    // A gate sends the visitor back to the URL that sent them to it.
    let target = reply
        .location
        .as_ref()
        .and_then(|location| Url::parse(&link.url).ok()?.join(location).ok());
    let is_gate = target.is_some_and(|target| {
        target.as_str() == link.url
            || was_redirected && link.referrer.as_deref() == Some(target.as_str())
    });
    if link.provenance.from_seed || is_gate {
        Fate::Kept
    } else if is_preference(cookie, &link.parts()) {
        Fate::Ignored
    } else if lets_in || was_redirected || reply.location.is_some() {
        Fate::Kept
    } else {
        Fate::Spare
    }
}

/// Its name says so, or the link chose its value, as `/switch/de` and `?sort=price` do.
fn is_preference(cookie: &Cookie, url: &UrlParts) -> bool {
    let name = cookie.name().to_ascii_lowercase();
    let value = cookie.value().to_ascii_lowercase();
    if PASSES.iter().any(|part| name.contains(part)) {
        return false;
    }
    let choice = value.split(['-', '_']).next().unwrap_or_default();
    let may_be_choice =
        (2..=MAX_CHOICE_BYTES).contains(&choice.len()) && !ASSENTS.contains(&choice);
    let is_in_url = || {
        url.target
            .split(['/', '?', '&', '=', '-', '_', '.'])
            .any(|word| word.eq_ignore_ascii_case(choice))
    };
    PREFERENCES.iter().any(|part| name.contains(part)) || may_be_choice && is_in_url()
}

#[cfg(test)]
mod tests {
    use crawlhost_model::link::LinkKind;

    use super::*;

    fn fate_of(target: &str, line: &str, location: Option<&str>, lets_in: bool) -> Fate {
        let link = Link::new(format!("http://a.test{target}"), LinkKind::Page);
        let cookie = cookies::parse(&Url::parse(&link.url).unwrap(), &[line.into()]).remove(0);
        fate(
            &cookie,
            &link,
            &ResponseMeta {
                location: location.map(Into::into),
                ..ResponseMeta::default()
            },
            lets_in,
        )
    }

    #[test]
    fn a_choice_is_ignored_however_it_is_set_unless_a_gate_demands_it() {
        assert_eq!(fate_of("/?lang=de", "lang=de", None, true), Fate::Ignored);
        assert_eq!(
            fate_of("/switch/7", "site_locale=3", Some("/"), false),
            Fate::Ignored
        );
        assert_eq!(
            fate_of("/to/fr?back=/", "l=fr_FR", Some("/"), false),
            Fate::Ignored
        );
        assert_eq!(fate_of("/a", "lang=en", Some("/a"), false), Fate::Kept);
    }

    #[test]
    fn a_redirect_or_a_renewal_lets_in_and_any_other_is_spare() {
        assert_eq!(
            fate_of("/enter?agree=yes", "adult=yes", Some("/"), false),
            Fate::Kept
        );
        assert_eq!(fate_of("/a", "id=2", None, true), Fate::Kept);
        assert_eq!(fate_of("/a", "last=a7", None, false), Fate::Spare);
    }
}
