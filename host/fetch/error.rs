//! Sorts network errors by who is to blame, and puts them in words.

use std::error::Error;
use std::io;

use crawlhost_model::request::{FetchError, FetchErrorKind};
use crawlhost_util::format::clip;
use http::{HeaderMap, HeaderValue, StatusCode};
use rustix::io::Errno;
use rustls::CertificateError;

use crate::verifier::MissingIssuer;

pub type BoxError = Box<dyn Error + Send + Sync>;

pub fn local_trouble(error: &io::Error) -> Option<FetchErrorKind> {
    match Errno::from_io_error(error)? {
        Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM | Errno::ADDRINUSE => {
            Some(FetchErrorKind::Exhausted)
        }
        Errno::NETUNREACH | Errno::NETDOWN | Errno::ADDRNOTAVAIL => Some(FetchErrorKind::NoNetwork),
        _ => None,
    }
}

/// An I/O error's own `source` skips the error that it wraps.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| {
        match error.downcast_ref::<io::Error>() {
            Some(error) => error.get_ref().map(|inner| inner as &dyn Error),
            None => (*error).source(),
        }
    })
}

fn has_io_error(error: &(dyn Error + 'static), kind: io::ErrorKind) -> bool {
    causes(error)
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|io| io.kind() == kind)
}

pub fn is_abrupt_close(error: &hyper::Error) -> bool {
    has_io_error(error, io::ErrorKind::UnexpectedEof)
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let cause = causes(error)
        .last()
        .map(ToString::to_string)
        .unwrap_or_default();
    clip(cause.split(" (os error").next().unwrap_or_default(), 300).into()
}

pub fn unconnected(error: &(dyn Error + 'static), proxied: bool) -> FetchError {
    if let Some(error) = causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        return of_tls(error);
    }
    let connect = if proxied {
        "cannot connect through the proxy"
    } else {
        "cannot connect"
    };
    if has_io_error(error, io::ErrorKind::TimedOut) {
        return FetchError::new(FetchErrorKind::Unreachable, format!("{connect}: timed out"));
    }
    let local = causes(error).find_map(|cause| local_trouble(cause.downcast_ref()?));
    FetchError::new(
        local.unwrap_or(FetchErrorKind::Unreachable),
        format!("{connect}: {}", root_cause(error)),
    )
}

fn of_tls(error: &rustls::Error) -> FetchError {
    use rustls::AlertDescription::{HandshakeFailure, InsufficientSecurity, ProtocolVersion};
    let cause = root_cause(error);
    match error {
        rustls::Error::InvalidCertificate(problem) => of_certificate(problem, &cause),
        rustls::Error::AlertReceived(HandshakeFailure | InsufficientSecurity | ProtocolVersion)
        | rustls::Error::PeerIncompatible(_) => FetchError::new(
            FetchErrorKind::Unreachable,
            format!(
                "TLS failed ({cause}); the server may want a client certificate, or have only old ciphers, \
                 where crawlhost needs TLS 1.2 or later with ECDHE and AES-GCM or ChaCha20"
            ),
        ),
        rustls::Error::InvalidMessage(_) => FetchError::new(
            FetchErrorKind::Unreachable,
            format!("TLS failed ({cause}); if the site has no HTTPS, write http://"),
        ),
        _ => FetchError::new(FetchErrorKind::Unreachable, format!("TLS failed ({cause})")),
    }
}

fn of_certificate(problem: &CertificateError, cause: &str) -> FetchError {
    const UNTRUSTED: &str =
        "no trusted authority signed its certificate; if a private one did, give --ca-file";
    let rejected = |message: String| FetchError::new(FetchErrorKind::Rejected, message);
    match problem {
        CertificateError::UnknownIssuer => rejected(UNTRUSTED.into()),
        CertificateError::Other(other) => match other.0.downcast_ref() {
            Some(MissingIssuer(url)) => FetchError {
                missing_issuer: Some(url.clone()),
                ..rejected(UNTRUSTED.into())
            },
            None => rejected(format!(
                "{cause}; if the site signed its own certificate, give that as --ca-file"
            )),
        },
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            rejected(format!("{cause}; use a name that the certificate is for"))
        }
        CertificateError::ExpiredContext { .. } | CertificateError::NotValidYetContext { .. } => {
            rejected(format!(
                "{cause}; check this machine's clock, or else only the site's owner can mend it"
            ))
        }
        _ => rejected(cause.into()),
    }
}

pub fn unanswered(error: &(dyn Error + 'static)) -> FetchError {
    FetchError::new(
        FetchErrorKind::Unanswered,
        format!("no valid reply: {}", root_cause(error)),
    )
}

/// What an HTTP/2 server said when it ended the stream or the connection.
pub fn said_in_http2<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a h2::Error> {
    causes(error)
        .find_map(|cause| cause.downcast_ref::<h2::Error>())
        .filter(|error| error.is_remote())
}

/// A reply to a forwarded request that is the proxy's own, and says nothing about the site.
pub fn of_proxy(status: StatusCode, headers: &HeaderMap) -> Option<FetchError> {
    // The header of RFC 9209 may also come from the site's own proxies, so it counts only for a failed gateway.
    let names_error =
        |value: &HeaderValue| value.to_str().is_ok_and(|value| value.contains("error="));
    let gateway_failed =
        status.is_server_error() && headers.get_all("proxy-status").iter().any(names_error);
    if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        let message =
            "the proxy refused the login (status 407); check the user and password in its URL";
        Some(FetchError::new(FetchErrorKind::ProxyLogin, message.into()))
    } else if gateway_failed || status.as_u16() >= 400 && headers.contains_key("x-squid-error") {
        let message = format!(
            "the proxy did not pass the request on (status {})",
            status.as_u16()
        );
        Some(FetchError::new(FetchErrorKind::Unreachable, message))
    } else {
        None
    }
}
