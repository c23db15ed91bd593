//! Checks a server's certificate as a browser does.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, SignatureScheme};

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
        // That error is found after the dates are checked, so only the name is left to check.
        if let Err(Error::InvalidCertificate(CertificateError::Other(_))) = result
            && self.extra_roots.iter().any(|root| root == leaf)
        {
            rustls::client::verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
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

fn is_unknown_issuer(result: &Result<ServerCertVerified, Error>) -> bool {
    matches!(
        result,
        Err(Error::InvalidCertificate(CertificateError::UnknownIssuer))
    )
}
