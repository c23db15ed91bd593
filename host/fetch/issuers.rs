//! Intermediate certificates that servers leave out, and that their own certificates say where to get (RFC 5280,
//! 4.2.2.1). They only fill a gap in a chain, which must still end at a trusted authority.

use std::sync::Mutex;

use crawlhost_model::link::{MAX_URL_BYTES, fetchable};
use crawlhost_util::sync::lock;
use foldhash::HashMap;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use url::Url;

const URLS_KEPT: usize = 1024;
/// The most certificates that are taken from one file, and that are added to one chain.
const MAX_CERTIFICATES: usize = 4;
const MAX_FILE_BYTES: usize = 64 << 10;
/// In DER: the object identifier of `caIssuers`, then the tag of a URI.
const CA_ISSUERS: &[u8] = b"\x06\x08\x2b\x06\x01\x05\x05\x07\x30\x02\x86";

/// The certificates that have been fetched, by their URL.
#[derive(Debug, Default)]
pub struct Issuers(Mutex<HashMap<String, Vec<CertificateDer<'static>>>>);

impl Issuers {
    /// Takes in what a URL gave. Returns whether it held a certificate.
    pub fn add(&self, url: &str, file: &[u8]) -> bool {
        let certificates = certificates_in(&file[..file.len().min(MAX_FILE_BYTES)]);
        if certificates.is_empty() {
            return false;
        }
        let mut known = lock(&self.0);
        if known.len() >= URLS_KEPT {
            known.clear();
        }
        known.insert(url.into(), certificates);
        true
    }

    /// Adds the fetched issuers of the chain's certificates to it, and theirs in turn. Returns the first URL of an
    /// issuer that has not been fetched.
    pub(super) fn extend(&self, chain: &mut Vec<CertificateDer<'_>>) -> Option<String> {
        let known = lock(&self.0);
        let longest = chain.len() + MAX_CERTIFICATES;
        let mut missing = None;
        for position in 0..longest {
            let Some(certificate) = chain.get(position) else {
                break;
            };
            let Some(url) = issuer_url(certificate) else {
                continue;
            };
            let Some(issuers) = known.get(&url) else {
                missing.get_or_insert(url);
                continue;
            };
            for issuer in issuers {
                if chain.len() < longest && !chain.contains(issuer) {
                    chain.push(issuer.clone());
                }
            }
        }
        missing
    }
}

/// A search for its bytes is enough, since nothing is believed because of it. An `https` URL is passed over, as in
/// browsers: it could need an issuer of its own.
fn issuer_url(certificate: &[u8]) -> Option<String> {
    memchr::memmem::find_iter(certificate, CA_ISSUERS).find_map(|at| {
        let (length, rest) = match &certificate[at + CA_ISSUERS.len()..] {
            [length @ ..=0x7f, rest @ ..] | [0x81, length, rest @ ..] => {
                (usize::from(*length), rest)
            }
            _ => return None,
        };
        let url = Url::parse(str::from_utf8(rest.get(..length)?).ok()?).ok()?;
        fetchable(url).filter(|url| url.starts_with("http:") && url.len() <= MAX_URL_BYTES)
    })
}

/// Authorities publish one certificate in DER, several in a PKCS #7 bundle, or either in PEM.
fn certificates_in(file: &[u8]) -> Vec<CertificateDer<'static>> {
    let pem = CertificateDer::pem_slice_iter(file).map_while(Result::ok);
    let der = (0..file.len()).filter_map(|at| match file[at..] {
        // A sequence that starts with a sequence that starts with version 3.
        [
            0x30,
            0x82,
            high,
            low,
            0x30,
            0x82,
            _,
            _,
            0xa0,
            3,
            2,
            1,
            2,
            ..,
        ]
        | [0x30, 0x82, high, low, 0x30, 0x81, _, 0xa0, 3, 2, 1, 2, ..] => {
            let length = 4 + usize::from(u16::from_be_bytes([high, low]));
            Some(CertificateDer::from(file.get(at..at + length)?.to_vec()))
        }
        _ => None,
    });
    pem.chain(der).take(MAX_CERTIFICATES).collect()
}
