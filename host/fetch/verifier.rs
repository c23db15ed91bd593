//! Checks a server's certificate as a browser does.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, SignatureScheme};

use crate::Issuers;

/// The system's verifier, with two additions: it fills gaps in a chain, and it believes a site's own certificate if
/// that is in `--ca-file`.
#[derive(Debug)]
pub struct Verifier {
    pub system: rustls_platform_verifier::Verifier,
    pub given: Vec<CertificateDer<'static>>,
    pub issuers: Arc<Issuers>,
}

/// The chain ends at no trusted authority, but might with the certificate at this URL.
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
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self
            .system
            .verify_server_cert(own, intermediates, name, ocsp, now)
        {
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                let mut chain: Vec<_> = [own].into_iter().chain(intermediates).cloned().collect();
                let missing = self.issuers.extend(&mut chain);
                match (
                    self.system
                        .verify_server_cert(own, &chain[1..], name, ocsp, now),
                    missing,
                ) {
                    (
                        Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)),
                        Some(url),
                    ) => Err(
                        CertificateError::Other(OtherError(Arc::new(MissingIssuer(url)))).into(),
                    ),
                    (verdict, _) => verdict,
                }
            }
            // `openssl req -x509` marks a certificate as an authority, which a site's own may not be. That is found
            // after its dates are checked, so only its name is left to check.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.given.iter().any(|it| it == own) =>
            {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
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
