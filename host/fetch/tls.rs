//! Whose certificates are believed: the system's authorities, and those in `--ca-file`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use crate::Issuers;
use crate::verifier::Verifier;

fn crypto_provider() -> CryptoProvider {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds fast with only a C compiler"
    )]
    rustls::crypto::ring::default_provider()
}

/// Makes ring the process's default TLS provider, unless there is a default already.
///
/// This crate does not need a default. Call it before using a library that builds its own TLS client, such as
/// the object store's.
pub fn install_crypto() {
    let _ = crypto_provider().install_default();
}

/// `issuers` fill the gaps in servers' chains.
pub fn config(ca_file: Option<&Path>, issuers: Arc<Issuers>) -> Result<ClientConfig> {
    let provider = Arc::new(crypto_provider());
    let given =
        ca_file.map(|path| read(path).with_context(|| format!("--ca-file {}", path.display())));
    let given = given.transpose()?.unwrap_or_default();
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?;
    let builder = match rustls_platform_verifier::Verifier::new_with_extra_roots(
        given.clone(),
        provider,
    ) {
        Ok(system) => builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier {
                system,
                given,
                issuers,
            })),
        // It fails only if it has no authority at all.
        Err(_) => {
            tracing::warn!(
                "this machine has no CA certificates, so HTTPS will fail; install ca-certificates"
            );
            builder.with_root_certificates(RootCertStore::empty())
        }
    };
    Ok(builder.with_no_client_auth())
}

fn read(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = crawlhost_model::input::read_text(path)?;
    let certificates =
        CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
    let certificates = certificates
        .ok()
        .context("a certificate in it is cut short or damaged; copy it again")?;
    ensure!(
        !certificates.is_empty(),
        "it holds no certificate; give a PEM file"
    );
    let (_, unusable) =
        RootCertStore::empty().add_parsable_certificates(certificates.iter().cloned());
    ensure!(
        unusable == 0,
        "a certificate in it is not valid X.509; copy it again"
    );
    Ok(certificates)
}
