//! Converts network errors into [`FetchError`]s, which say who is to blame and what to do.

use std::error::Error;
use std::io;

use crawlhost_model::request::{FetchError, FetchErrorKind};
use crawlhost_util::format::clip;
use http::{HeaderMap, HeaderValue, StatusCode};
use rustix::io::Errno;
use rustls::CertificateError;

use crate::verifier::MissingIssuer;

pub type BoxError = Box<dyn Error + Send + Sync>;

/// Returns the kind of an error that this machine caused, or `None` if the server may be to blame.
pub fn local_error_kind(error: &io::Error) -> Option<FetchErrorKind> {
    match Errno::from_io_error(error)? {
        Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM | Errno::ADDRINUSE => {
            Some(FetchErrorKind::Exhausted)
        }
        Errno::NETUNREACH | Errno::NETDOWN | Errno::ADDRNOTAVAIL => Some(FetchErrorKind::NoNetwork),
        _ => None,
    }
}

/// Iterates over an error and its causes. That includes the error which an I/O error wraps, though
/// its `source` method skips that one.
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

/// Whether the server closed the connection without ending TLS first.
pub fn is_abrupt_close(error: &hyper::Error) -> bool {
    has_io_error(error, io::ErrorKind::UnexpectedEof)
}

/// Returns the message of the innermost cause, without the system's error number.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    let cause = causes(error)
        .last()
        .map(ToString::to_string)
        .unwrap_or_default();
    let message = cause.split(" (os error").next().unwrap_or_default();
    clip(message, 300).into()
}

/// Converts a failure to connect.
pub fn from_connect(error: &(dyn Error + 'static), is_proxied: bool) -> FetchError {
    if let Some(error) = causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        return from_tls(error);
    }
    let prefix = if is_proxied {
        "cannot connect through the proxy"
    } else {
        "cannot connect"
    };
    if has_io_error(error, io::ErrorKind::TimedOut) {
        return FetchError::new(FetchErrorKind::Unreachable, format!("{prefix}: timed out"));
    }
    let local = causes(error).find_map(|cause| local_error_kind(cause.downcast_ref()?));
    FetchError::new(
        local.unwrap_or(FetchErrorKind::Unreachable),
        format!("{prefix}: {}", root_cause(error)),
    )
}

fn from_tls(error: &rustls::Error) -> FetchError {
    use rustls::AlertDescription::{HandshakeFailure, InsufficientSecurity, ProtocolVersion};
    let cause = root_cause(error);
    let message = match error {
        rustls::Error::InvalidCertificate(problem) => return from_certificate(problem, &cause),
        rustls::Error::AlertReceived(HandshakeFailure | InsufficientSecurity | ProtocolVersion)
        | rustls::Error::PeerIncompatible(_) => format!(
            "TLS failed ({cause}); the server may want a client certificate, or have only old ciphers, \
             where crawlhost needs TLS 1.2 or later with ECDHE and AES-GCM or ChaCha20"
        ),
        rustls::Error::InvalidMessage(_) => {
            format!("TLS failed ({cause}); if the site has no HTTPS, write http://")
        }
        _ => format!("TLS failed ({cause})"),
    };
    FetchError::new(FetchErrorKind::Unreachable, message)
}

fn from_certificate(problem: &CertificateError, cause: &str) -> FetchError {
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

/// Converts a failure to get a response over an open connection.
pub fn from_send(error: &(dyn Error + 'static)) -> FetchError {
    FetchError::new(
        FetchErrorKind::Unanswered,
        format!("no valid reply: {}", root_cause(error)),
    )
}

/// Returns the error with which an HTTP/2 server ended the stream or the connection, if it did.
pub fn remote_http2_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a h2::Error> {
    causes(error)
        .find_map(|cause| cause.downcast_ref::<h2::Error>())
        .filter(|error| error.is_remote())
}

/// Returns an error if the response to a forwarded request is the proxy's own, and so says nothing
/// about the site.
pub fn from_proxy_response(status: StatusCode, headers: &HeaderMap) -> Option<FetchError> {
    if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        let message =
            "the proxy refused the login (status 407); check the user and password in its URL";
        return Some(FetchError::new(FetchErrorKind::ProxyLogin, message.into()));
    }
    // `Proxy-Status` (RFC 9209) may also come from the site's own proxies, so it counts only with
    // a server error.
    let names_error =
        |value: &HeaderValue| value.to_str().is_ok_and(|value| value.contains("error="));
    let gateway_failed =
        status.is_server_error() && headers.get_all("proxy-status").iter().any(names_error);
    let squid_failed = status.as_u16() >= 400 && headers.contains_key("x-squid-error");
    if !gateway_failed && !squid_failed {
        return None;
    }
    let message = format!(
        "the proxy did not pass the request on (status {})",
        status.as_u16()
    );
    Some(FetchError::new(FetchErrorKind::Unreachable, message))
}
