//! Fills in a sign-in form, and decides where a password may go.

use std::cmp::Reverse;

use crawlhost_model::link::{UrlParts, domain_of, fetchable};
use crawlhost_model::session::{FieldKind, Form};
use crawlhost_util::format::{clip, printable};
use url::{Url, form_urlencoded};

use crate::config::Login;
use crate::dispatch::session::Submission;

/// Picks the form that has most of the user's fields. A form to register has the password twice, and
/// so loses a tie.
pub fn choose<'a>(forms: &'a [Form], login: &Login) -> Option<&'a Form> {
    forms.iter().min_by_key(|form| {
        let known = login.fields.iter().filter(|(name, _)| form.has(name));
        (
            Reverse(known.count()),
            names_of(form, FieldKind::Password).count(),
        )
    })
}

fn names_of(form: &Form, kind: FieldKind) -> impl Iterator<Item = &str> {
    let fields = form.fields.iter().filter(move |field| field.kind == kind);
    fields.map(|field| field.name.as_str())
}

/// Fails for what is plainly a slip, since a site may count each refusal against the account.
pub fn fill(form: &Form, login: &Login) -> Result<Submission, String> {
    if !form.is_post {
        return Err(
            "its form is not sent by POST, so it needs a script or would put the password \
             in a URL; sign in with a browser, and give --cookies"
                .into(),
        );
    }
    let is_given = |name: &str| login.fields.iter().any(|(given, _)| given == name);
    let (known, unknown): (Vec<_>, Vec<_>) =
        (login.fields.iter().map(|(name, _)| name.clone())).partition(|name| form.has(name));
    let has_blank = names_of(form, FieldKind::Text).any(|name| !is_given(name));
    if !names_of(form, FieldKind::Password).any(is_given) || (has_blank && !unknown.is_empty()) {
        let names = names_of(form, FieldKind::Text).chain(names_of(form, FieldKind::Password));
        return Err(format!(
            "its form has the fields {}; give --login-field NAME=VALUE by those names",
            printable(clip(&Vec::from_iter(names).join(", "), 300))
        ));
    }

    let mut body = form_urlencoded::Serializer::new(String::new());
    for field in form.fields.iter().filter(|field| !is_given(&field.name)) {
        if let Some(value) = &field.value {
            body.append_pair(&field.name, value);
        }
    }
    Ok(Submission {
        body: body.extend_pairs(&login.fields).finish(),
        names: known,
    })
}

/// Resolves a reference against a URL.
pub fn join(url: &str, reference: &str) -> Option<String> {
    fetchable(Url::parse(url).ok()?.join(reference).ok()?)
}

/// Fails unless `url` is on the site of `--login`, and is as well protected.
pub fn check_trusted(url: &str, login: &Login) -> Result<(), String> {
    let (given, url) = (UrlParts::of(&login.url), UrlParts::of(url));
    let origin = url.origin;
    if given.https && !url.https {
        Err(format!(
            "it leads to {origin}, and a password is not sent over plain HTTP; sign in with a browser, and give --cookies"
        ))
    } else if domain_of(given.host) != domain_of(url.host) || given.port != url.port {
        Err(format!(
            "it leads to {origin}, and a password is not sent to another site; \
             give that site's page as --login if you trust it, or else --cookies"
        ))
    } else {
        Ok(())
    }
}

/// A shorter value is part of many words by chance.
const MIN_DISTINCT_CHARS: usize = 4;

/// Hides a value wherever it is not in the middle of a word.
fn hide_word(text: &str, value: &str) -> String {
    let mut hidden = text.to_owned();
    for (start, _) in text.rmatch_indices(value) {
        let end = start + value.len();
        let is_in_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if !is_in_word {
            hidden.replace_range(start..end, "…");
        }
    }
    hidden
}

/// Makes a site's own words fit to show. They may repeat what was sent.
pub fn quote(notice: &str, login: &Login) -> String {
    let mut values: Vec<_> = login.fields.iter().map(|(_, value)| value).collect();
    // One value may be part of another.
    values.sort_by_key(|value| Reverse(value.len()));
    let mut notice = notice.to_owned();
    for value in values {
        // The plugin has done the same to the notice.
        let value = Vec::from_iter(value.split_whitespace()).join(" ");
        if value.chars().count() >= MIN_DISTINCT_CHARS {
            notice = notice.replace(&value, "…");
        } else if !value.is_empty() {
            notice = hide_word(&notice, &value);
        }
    }
    printable(clip(&notice, 200))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_hides_what_was_sent_and_keeps_its_other_words() {
        let fields = [("user", "a"), ("pw", "hunter2")];
        let login = Login {
            url: String::new(),
            fields: fields
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
        };
        assert_eq!(
            quote("Wrong password (xhunter2) for 'a'", &login),
            "Wrong password (x…) for '…'"
        );
    }

    #[test]
    fn a_password_stays_on_its_site_and_off_plain_http() {
        for (given, url, is_trusted) in [
            ("https://www.a.com/in", "https://id.a.com/x", true),
            ("http://a.com/in", "https://a.com/x", true),
            ("https://a.com/in", "http://a.com/x", false),
            ("https://a.com/in", "https://a.com:8443/x", false),
            ("https://a.com/in", "https://a.com.b.com/x", false),
            ("https://me.github.io/in", "https://you.github.io/x", false),
        ] {
            let login = Login {
                url: given.into(),
                fields: Vec::new(),
            };
            assert_eq!(check_trusted(url, &login).is_ok(), is_trusted, "{url}");
        }
    }
}
