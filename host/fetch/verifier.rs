//! Checks a server's certificate as a browser does.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};

use crate::issuers::Issuers;

/// The system's verifier, with two additions: it fills gaps in a chain, and it trusts a site's own
/// certificate if that is in `--ca-file`.
#[derive(Debug)]
pub struct Verifier {
    pub system: rustls_platform_verifier::Verifier,
    /// The certificates in `--ca-file`.
    pub extra_roots: Vec<CertificateDer<'static>>,
    pub issuers: Arc<Issuers>,
}

/// The error for a chain that ends at no trusted authority, but might with the certificate at this
/// URL.
#[derive(Debug)]
pub struct MissingIssuer(pub String);

impl std::fmt::Display for MissingIssuer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the issuer's certificate is at {}", self.0)
    }
}

impl std::error::Error for MissingIssuer {}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verify = |intermediates: &[CertificateDer]| {
            self.system
                .verify_server_cert(leaf, intermediates, name, ocsp, now)
        };
        let result = verify(intermediates);

        if is_unknown_issuer(&result) {
            let mut chain = vec![leaf.clone()];
            chain.extend_from_slice(intermediates);
            let missing_url = self.issuers.complete_chain(&mut chain);
            let result = verify(&chain[1..]);
            if is_unknown_issuer(&result)
                && let Some(url) = missing_url
            {
                let error = OtherError(Arc::new(MissingIssuer(url)));
                return Err(CertificateError::Other(error).into());
            }
            return result;
        }

        // `openssl req -x509` marks a certificate as an authority, which a site's own may not be.

        if let Err(Error::InvalidCertificate(CertificateError::Other(_))) = result
            && self.extra_roots.iter().any(|root| root == leaf)
        {
            check_dates_and_name(leaf, name, now)?;

            return Ok(ServerCertVerified::assertion());
        }
        result
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.system.supported_verify_schemes()
    }
}

/// Checks a certificate that the user trusts as it is.
///
/// The system's error does not show that the dates are good: macOS gives an expired certificate the
/// same kind of error as one that is marked as an authority.
fn check_dates_and_name(
    leaf: &CertificateDer,
    name: &ServerName,
    now: UnixTime,
) -> Result<(), Error> {
    let leaf = ParsedCertificate::try_from(leaf)?;
    // rustls checks the dates first, and only then fails for want of an issuer.
    let no_roots = RootCertStore::empty();
    let result = verify_server_cert_signed_by_trust_anchor(&leaf, &no_roots, &[], now, &[]);
    match result {
        Ok(())
        | Err(Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::Other(_),
        )) => verify_server_name(&leaf, name),
        Err(error) => Err(error),
    }
}

fn is_unknown_issuer(result: &Result<ServerCertVerified, Error>) -> bool {
    matches!(
        result,
        Err(Error::InvalidCertificate(CertificateError::UnknownIssuer))
    )
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

    use super::*;

    #[test]
    fn a_certificate_that_is_trusted_as_it_is_still_needs_its_dates_and_name() {
        for is_ca in [IsCa::Ca(BasicConstraints::Unconstrained), IsCa::NoCa] {
            let mut params = CertificateParams::new(["a.test".into()]).unwrap();
            params.is_ca = is_ca;
            params.not_before = date_time_ymd(2020, 1, 1);
            params.not_after = date_time_ymd(2022, 1, 1);
            let certificate = params.self_signed(&KeyPair::generate().unwrap()).unwrap();
            let fault = |name: &str, year: i32| {
                let seconds = date_time_ymd(year, 6, 1).unix_timestamp() as u64;
                let now = UnixTime::since_unix_epoch(std::time::Duration::from_secs(seconds));
                match check_dates_and_name(certificate.der(), &name.try_into().unwrap(), now) {
                    Ok(()) => None,
                    Err(Error::InvalidCertificate(fault)) => Some(fault),
                    Err(error) => panic!("{error}"),
                }
            };
            assert_eq!(fault("a.test", 2021), None);
            assert!(matches!(
                fault("a.test", 2019),
                Some(CertificateError::NotValidYetContext { .. })
            ));
            assert!(matches!(
                fault("a.test", 2023),
                Some(CertificateError::ExpiredContext { .. })
            ));
            assert!(matches!(
                fault("b.test", 2021),
                Some(CertificateError::NotValidForNameContext { .. })
            ));
        }
    }
}
