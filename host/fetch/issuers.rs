//! Completes certificate chains from which a server has left out an intermediate certificate.
//!
//! A certificate may give the URL of its issuer's (RFC 5280, 4.2.2.1). What is fetched from there
//! only fills a gap: the chain must still end at a trusted authority.

use std::sync::Mutex;

use crawlhost_model::link::{MAX_URL_BYTES, fetchable};
use crawlhost_util::sync::lock;
use foldhash::HashMap;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use url::Url;

const MAX_URLS: usize = 1024;
/// The most certificates that are taken from one file, and that are added to one chain.
const MAX_CERTIFICATES: usize = 4;
const MAX_FILE_BYTES: usize = 64 << 10;
/// In DER: the object identifier of `caIssuers`, then the tag of a URI.
const CA_ISSUERS: &[u8] = b"\x06\x08\x2b\x06\x01\x05\x05\x07\x30\x02\x86";

/// The certificates that have been fetched, by their URL.
#[derive(Debug, Default)]
pub struct Issuers(Mutex<HashMap<String, Vec<CertificateDer<'static>>>>);

impl Issuers {
    /// Stores the certificates in a file that was fetched from `url`. Returns whether it held any.
    pub fn add(&self, url: &str, file: &[u8]) -> bool {
        let certificates = parse_certificates(&file[..file.len().min(MAX_FILE_BYTES)]);
        if certificates.is_empty() {
            return false;
        }
        let mut by_url = lock(&self.0);
        if by_url.len() >= MAX_URLS {
            by_url.clear();
        }
        by_url.insert(url.into(), certificates);
        true
    }

    /// Appends the fetched issuers of a chain's certificates, and their issuers in turn. Returns
    /// the first URL of an issuer that has not been fetched.
    pub(crate) fn complete_chain(&self, chain: &mut Vec<CertificateDer<'_>>) -> Option<String> {
        let by_url = lock(&self.0);
        let max_len = chain.len() + MAX_CERTIFICATES;
        let mut missing = None;
        for position in 0..max_len {
            let Some(certificate) = chain.get(position) else {
                break;
            };
            let Some(url) = issuer_url(certificate) else {
                continue;
            };
            let Some(issuers) = by_url.get(&url) else {
                missing.get_or_insert(url);
                continue;
            };
            for issuer in issuers {
                if chain.len() < max_len && !chain.contains(issuer) {
                    chain.push(issuer.clone());
                }
            }
        }
        missing
    }
}

/// Returns the URL at which a certificate says that its issuer's can be fetched.
///
/// A search for the field's bytes is enough, since nothing is trusted because of it. An `https` URL
/// is skipped, as in browsers, because it could need an issuer of its own.
fn issuer_url(certificate: &[u8]) -> Option<String> {
    memchr::memmem::find_iter(certificate, CA_ISSUERS).find_map(|at| {
        // DER writes a length in one byte, or from 128 on as 0x81 and one byte.
        let (length, rest) = match &certificate[at + CA_ISSUERS.len()..] {
            [length @ ..=0x7f, rest @ ..] | [0x81, length, rest @ ..] => {
                (usize::from(*length), rest)
            }
            _ => return None,
        };
        let text = str::from_utf8(rest.get(..length)?).ok()?;
        let url = Url::parse(text).ok()?;
        fetchable(url).filter(|url| url.starts_with("http:") && url.len() <= MAX_URL_BYTES)
    })
}

/// Returns the certificates in a file. Authorities publish one in DER, several in a PKCS #7 bundle,
/// or either in PEM.
fn parse_certificates(file: &[u8]) -> Vec<CertificateDer<'static>> {
    let pem = CertificateDer::pem_slice_iter(file).map_while(Result::ok);
    let der = (0..file.len()).filter_map(|offset| leading_certificate(&file[offset..]));
    pem.chain(der).take(MAX_CERTIFICATES).collect()
}

/// Returns the DER certificate that `bytes` start with, if they do. A certificate is recognised as
/// a sequence that starts with a sequence that starts with version 3.
fn leading_certificate(bytes: &[u8]) -> Option<CertificateDer<'static>> {
    const VERSION_3: &[u8] = &[0xa0, 3, 2, 1, 2];
    // 0x30 starts a sequence. Its length follows in one byte after 0x81, or in two after 0x82.
    let [0x30, 0x82, high, low, outer @ ..] = bytes else {
        return None;
    };
    let inner = match outer {
        [0x30, 0x81, _, inner @ ..] | [0x30, 0x82, _, _, inner @ ..] => inner,
        _ => return None,
    };
    if !inner.starts_with(VERSION_3) {
        return None;
    }
    let length = 4 + usize::from(u16::from_be_bytes([*high, *low]));
    Some(CertificateDer::from(bytes.get(..length)?.to_vec()))
}
