//! Judges whether a response was made for a visitor who is signed in.

use crawlhost_sdk::Page;

use crate::address::{Address, letters, mentions_sign_in};
use crate::outline::Outline;

/// A page with a password field and no more text than this is nothing but the form.
const MAX_BARE_FORM_BYTES: usize = 200;
/// A page with more text than this, menus included, is no refusal, whatever its title.
const MAX_REFUSAL_BYTES: usize = 3000;
/// The letters of the titles and headlines of pages that turn a stranger away.
const REFUSAL_TITLES: [&str; 8] = [
    "loginrequired",
    "signinrequired",
    "pleaselogin",
    "pleasesignin",
    "notloggedin",
    "permissiondenied",
    "accessdenied",
    "anmeldungerforderlich",
];

#[derive(Clone, Copy)]
pub enum Standing {
    /// The page offers to sign out.
    In,
    /// Nothing tells.
    Unknown,
    /// A stranger would get this, but so might a member.
    Doubtful,
    /// The response is a demand to sign in, and not the page.
    Out,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::In => "in",
            Self::Unknown => "unknown",
            Self::Doubtful => "doubtful",
            Self::Out => "out",
        }
    }
}

pub fn of(page: &Page, outline: &Outline, sign_in_page: Option<&Address>) -> Standing {
    let own = Address::of(&page.url());
    let standing = match page.status() {
        401 => return Standing::Out,
        302 | 303 | 307 => match page.header("location").first() {
            Some(target) => of_redirect(&Address::of(target), &own, sign_in_page),
            None => Standing::Unknown,
        },
        status @ (200..300 | 403 | 404) => of_body(status, outline, &own),
        _ => Standing::Unknown,
    };
    match standing {
        // Whoever asks for a sign-in page gets one.
        Standing::Out if own.names_sign_in() => Standing::Doubtful,
        other => other,
    }
}

fn of_redirect(target: &Address, own: &Address, sign_in_page: Option<&Address>) -> Standing {
    let is_given = sign_in_page.is_some_and(|page| target.leads_to(page));
    if target.names_sign_in() && (is_given || target.is_on_host_of(own)) {
        Standing::Out
    } else if is_given || target.names_sign_in() {
        // A home page that has the form, or a sign-on host that may send the crawl straight back.
        Standing::Doubtful
    } else {
        Standing::Unknown
    }
}

fn of_body(status: u16, outline: &Outline, own: &Address) -> Standing {
    if outline.offers_sign_out {
        return Standing::In;
    }
    let has_form = !outline.forms.is_empty();
    let has_link = (outline.sign_in_links.iter()).any(|link| link.is_on_host_of(own));
    let title = letters(&outline.title);
    let headlines = letters(&outline.headlines);
    let is_refusal = status == 403
        || REFUSAL_TITLES
            .iter()
            .any(|words| title.contains(words) || headlines.contains(words))
        || (has_form && (mentions_sign_in(&title) || outline.text_bytes <= MAX_BARE_FORM_BYTES));
    if !has_form && !has_link && status != 403 {
        Standing::Unknown
    } else if (has_form || has_link) && is_refusal && outline.text_bytes <= MAX_REFUSAL_BYTES {
        Standing::Out
    } else {
        Standing::Doubtful
    }
}
