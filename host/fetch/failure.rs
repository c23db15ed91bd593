//! Sorts network errors by who is to blame, and puts them in words.

use std::error::Error;
use std::io;

use rustix::io::Errno;

use crate::core::{Failure, Trouble};
use crate::terminal::clip;

pub type Cause = Box<dyn Error + Send + Sync>;

pub fn local_trouble(error: &io::Error) -> Option<Trouble> {
    match Errno::from_io_error(error)? {
        Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM | Errno::ADDRINUSE => Some(Trouble::Exhausted),
        Errno::NETUNREACH | Errno::NETDOWN | Errno::ADDRNOTAVAIL => Some(Trouble::NoNetwork),
        _ => None,
    }
}

/// An I/O error's own `source` skips the error that it wraps.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &dyn Error),
        None => (*error).source(),
    })
}

fn has_io_error(error: &(dyn Error + 'static), kind: io::ErrorKind) -> bool {
    causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|io| io.kind() == kind)
}

pub fn is_abrupt_close(error: &hyper::Error) -> bool {
    has_io_error(error, io::ErrorKind::UnexpectedEof)
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let cause = causes(error).last().map(ToString::to_string).unwrap_or_default();
    clip(cause.split(" (os error").next().unwrap_or_default(), 300).into()
}

pub fn unconnected(error: &(dyn Error + 'static), proxied: bool) -> Failure {
    let (cause, local) = (root_cause(error), causes(error).find_map(|cause| local_trouble(cause.downcast_ref()?)));
    let connect = if proxied { "cannot connect through the proxy" } else { "cannot connect" };
    let (trouble, message) = match causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::InvalidCertificate(_)) => {
            (Trouble::Rejected, format!("{cause}; if its certificate is from a private authority, give --ca-file"))
        }
        Some(_) => (Trouble::Unreachable, format!("TLS failed ({cause}); if the site has no HTTPS, write http://")),
        None if has_io_error(error, io::ErrorKind::TimedOut) => (Trouble::Unreachable, format!("{connect}: timed out")),
        None => (local.unwrap_or(Trouble::Unreachable), format!("{connect}: {cause}")),
    };
    Failure { trouble, message }
}

pub fn unanswered(error: &(dyn Error + 'static)) -> Failure {
    Failure { trouble: Trouble::Unanswered, message: format!("no valid reply: {}", root_cause(error)) }
}
