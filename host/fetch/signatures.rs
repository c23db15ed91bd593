//! Checks the signatures on certificates with less work, and with the same results.
//!
//! Most of the web's chains share a few intermediate certificates, so a signature that was good is
//! remembered. That is a fact of arithmetic only: dates, names and trust are checked on every
//! connection, and so is the server's proof that it has its key.

use std::sync::{Mutex, OnceLock};

use crawlhost_util::sync::lock;
use foldhash::HashSet;
use ring::digest::{Context, SHA256};
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm};

/// For each algorithm. Sites' own certificates fill the set, which then starts again.
const MAX_REMEMBERED: usize = 2048;

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

/// Returns a faster equivalent of each of ring's `algorithms`. They are made once, since rustls
/// needs them to live for ever.
pub fn faster(algorithms: &[Algorithm]) -> &'static [Algorithm] {
    static FASTER: OnceLock<Vec<Algorithm>> = OnceLock::new();
    let wrap = |&inner| -> Algorithm { Box::leak(Box::new(Remembering::new(inner))) };
    FASTER.get_or_init(|| algorithms.iter().map(wrap).collect())
}

#[derive(Debug)]
struct Remembering {
    inner: Algorithm,
    /// A hash of the key, the message and the signature of each check that passed.
    good: Mutex<HashSet<Box<[u8]>>>,
}

impl Remembering {
    fn new(inner: Algorithm) -> Self {
        Self {
            inner,
            good: Mutex::default(),
        }
    }

    fn check(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        #[cfg(target_arch = "x86_64")]
        if p384::can_replace(self.inner) {
            return p384::check(key, message, signature);
        }
        self.inner.verify_signature(key, message, signature)
    }
}

impl SignatureVerificationAlgorithm for Remembering {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let mut hash = Context::new(&SHA256);
        for part in [key, message, signature] {
            hash.update(&part.len().to_le_bytes());
            hash.update(part);
        }
        let hash = hash.finish();
        if lock(&self.good).contains(hash.as_ref()) {
            return Ok(());
        }
        self.check(key, message, signature)?;
        let mut good = lock(&self.good);
        if good.len() >= MAX_REMEMBERED {
            good.clear();
        }
        good.insert(hash.as_ref().into());
        Ok(())
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.inner.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.inner.signature_alg_id()
    }
}

/// ECDSA on P-384, with which large authorities sign sites' certificates. ring takes longer over
/// one such signature than a crawl does over a page, and graviola takes about a tenth of that.
#[cfg(target_arch = "x86_64")]
mod p384 {
    use graviola::hashing::Sha384;
    use graviola::signing::ecdsa::{P384, VerifyingKey};
    use rustls::pki_types::{InvalidSignature, alg_id};

    pub fn can_replace(algorithm: super::Algorithm) -> bool {
        algorithm.public_key_alg_id() == alg_id::ECDSA_P384
            && algorithm.signature_alg_id() == alg_id::ECDSA_SHA384
            // graviola panics on a processor that lacks any of these.
            && is_x86_feature_detected!("adx")
            && is_x86_feature_detected!("aes")
            && is_x86_feature_detected!("avx")
            && is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("pclmulqdq")
    }

    pub fn check(key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        VerifyingKey::<P384>::from_x962_uncompressed(key)
            .and_then(|key| key.verify_asn1::<Sha384>(&[message], signature))
            .map_err(|_| InvalidSignature)
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256, PKCS_ECDSA_P384_SHA384, SigningKey};
    use rustls::pki_types::alg_id;

    use super::*;

    const MESSAGE: &[u8] = b"a certificate";

    /// Returns the key and a signature of [`MESSAGE`].
    fn sign(algorithm: &'static rcgen::SignatureAlgorithm) -> (Vec<u8>, Vec<u8>) {
        let pair = KeyPair::generate_for(algorithm).unwrap();
        (pair.public_key_raw().into(), pair.sign(MESSAGE).unwrap())
    }

    fn find(key: AlgorithmIdentifier, signature: AlgorithmIdentifier) -> Algorithm {
        let all = crate::tls::crypto_provider()
            .signature_verification_algorithms
            .all;
        let matches =
            |it: &&Algorithm| it.public_key_alg_id() == key && it.signature_alg_id() == signature;
        *all.iter().find(matches).unwrap()
    }

    #[test]
    fn a_good_signature_vouches_for_nothing_that_differs_from_it() {
        for (signing, curve, hash) in [
            (
                &PKCS_ECDSA_P256_SHA256,
                alg_id::ECDSA_P256,
                alg_id::ECDSA_SHA256,
            ),
            (
                &PKCS_ECDSA_P384_SHA384,
                alg_id::ECDSA_P384,
                alg_id::ECDSA_SHA384,
            ),
        ] {
            let passes = |[key, message, signature]: &[Vec<u8>; 3]| {
                find(curve, hash)
                    .verify_signature(key, message, signature)
                    .is_ok()
            };
            let (key, signature) = sign(signing);
            let good = [key, MESSAGE.into(), signature];
            assert!(passes(&good));

            for part in 0..3 {
                for position in 0..good[part].len() {
                    let mut bad = good.clone();
                    bad[part][position] ^= 1;
                    assert!(!passes(&bad), "byte {position} of part {part} is changed");
                    bad[part].truncate(position);
                    assert!(!passes(&bad), "part {part} ends at {position}");
                }
            }
            let [key, message, signature] = good.clone();
            let other_key = [sign(signing).0, message.clone(), signature.clone()];
            // A failure is not remembered as a pass.
            assert!(!passes(&other_key) && !passes(&other_key));
            let zeros = b"\x30\x06\x02\x01\x00\x02\x01\x00".to_vec();
            assert!(!passes(&[key.clone(), message.clone(), zeros]));
            assert!(!passes(&[key, Vec::new(), [message, signature].concat()]));
            assert!(passes(&good));
        }
    }

    #[test]
    fn a_signature_is_remembered_only_for_its_own_algorithm() {
        let (key, signature) = sign(&PKCS_ECDSA_P384_SHA384);
        let with =
            |hash| find(alg_id::ECDSA_P384, hash).verify_signature(&key, MESSAGE, &signature);
        assert!(with(alg_id::ECDSA_SHA384).is_ok());
        assert!(with(alg_id::ECDSA_SHA256).is_err());
    }
}
