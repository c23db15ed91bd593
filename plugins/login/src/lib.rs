//! Reads the responses of a crawl that has `--login` or `--cookies`. It never sees a secret.
//!
//! The host hands it each response under the type [`MIME`], whatever the status, and reads the
//! fields `standing`, `forms` and `notice`. As a filter, it keeps the crawl off the sign-in page.

mod address;
mod form;
mod outline;
mod standing;
#[cfg(test)]
mod tests;

use crawlhost_sdk::{
    Candidate, Filter, Handler, Manifest, Output, Page, Plugin, Result, Settings, Verdict,
};
use serde_json::Value;

use crate::address::Address;
use crate::form::Form;
use crate::outline::Outline;

const MIME: &str = "application/x-crawlhost-login";

struct Login {
    /// The URL of `--login`.
    sign_in_page: Option<Address>,
}

impl Plugin for Login {
    fn manifest() -> Manifest {
        Manifest::new(
            "login",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .handles(MIME, &[])
        .setting("url", "The page with the sign-in form; --login sets it")
    }

    fn new(settings: &Settings) -> Result<Self> {
        let url = settings.get::<String>("url")?;
        Ok(Self {
            sign_in_page: url.as_deref().map(Address::of),
        })
    }
}

impl Handler for Login {
    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let is_html = (page.header("content-type").first())
            .is_none_or(|name| name.to_ascii_lowercase().contains("html"));
        let outline = if is_html {
            Outline::of(&page.text())
        } else {
            Outline::default()
        };
        let standing = standing::of(page, &outline, self.sign_in_page.as_ref());
        out.set_field("standing", standing.name());
        let forms: Value = outline.forms.iter().map(Form::to_json).collect();
        out.set_field_json("forms", &forms.to_string());
        out.set_field("notice", &outline.notice);
        if let Some(base) = &outline.base {
            out.set_base(base);
        }
        Ok(())
    }
}

impl Filter for Login {
    /// Some sites end the session of whoever opens the sign-in page. But a home page that only has
    /// the form while signed out must stay in the crawl.
    fn filter(&mut self, link: &Candidate) -> Result<Verdict> {
        match &self.sign_in_page {
            Some(page) if page.names_sign_in() && Address::of(link.url()).leads_to(page) => {
                Ok(Verdict::refuse("it is the sign-in page"))
            }
            _ => Ok(Verdict::Accept),
        }
    }
}

crawlhost_sdk::plugin!(Login: Handler, Filter);
