//! Configures TLS to trust the system's certificate authorities, and those in `--ca-file`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::kx_group::{SECP256R1, SECP384R1, X25519};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier as SystemVerifier;

use crate::issuers::Issuers;
use crate::signatures;
use crate::verifier::Verifier;

pub(crate) fn crypto_provider() -> CryptoProvider {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds fast with only a C compiler"
    )]
    let mut provider = rustls::crypto::ring::default_provider();
    // A key is made for the first group in every handshake. Browsers send X25519 too, and ring's
    // P-384 costs more than all the rest of a handshake.
    provider.kx_groups = vec![X25519, SECP256R1, SECP384R1];
    let for_chains = &mut provider.signature_verification_algorithms.all;
    *for_chains = signatures::faster(for_chains);
    provider
}

/// Builds a TLS client's configuration. `issuers` fill the gaps in servers' certificate chains.
pub fn tls_config(ca_file: Option<&Path>, issuers: Arc<Issuers>) -> Result<ClientConfig> {
    let extra_roots = match ca_file {
        Some(path) => {
            read_ca_file(path).with_context(|| format!("--ca-file {}", path.display()))?
        }
        None => Vec::new(),
    };
    let provider = Arc::new(crypto_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?;
    let builder = match SystemVerifier::new_with_extra_roots(extra_roots.clone(), provider) {
        Ok(system) => {
            let verifier = Verifier {
                system,
                extra_roots,
                issuers,
            };
            builder
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(verifier))
        }
        // The system's verifier fails only if it has no authority at all.
        Err(_) => {
            tracing::warn!(
                "this machine has no CA certificates, so HTTPS will fail; install ca-certificates"
            );
            builder.with_root_certificates(RootCertStore::empty())
        }
    };
    Ok(builder.with_no_client_auth())
}

fn read_ca_file(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = crawlhost_model::input::read_text(path)?;
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes())
        .collect::<Result<_, _>>()
        .map_err(|_| anyhow!("a certificate in it is cut short or damaged; copy it again"))?;
    ensure!(
        !certificates.is_empty(),
        "it holds no certificate; give a PEM file"
    );
    let (_, invalid_count) =
        RootCertStore::empty().add_parsable_certificates(certificates.iter().cloned());
    ensure!(
        invalid_count == 0,
        "a certificate in it is not valid X.509; copy it again"
    );
    Ok(certificates)
}
