//! The API key, and what is done with it: checking callers, signing webhooks, and sealing the
//! secrets that a job needs after a restart.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_util::disk;
use data_encoding::HEXLOWER;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac::{self, HMAC_SHA256};
use ring::rand::{SecureRandom, SystemRandom};

pub struct Keys {
    /// Keys are compared by their tags, which takes the same time however much of them agrees.
    comparing: hmac::Key,
    expected: hmac::Tag,
    signing: hmac::Key,
    sealing: LessSafeKey,
}

pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    let result = SystemRandom::new().fill(&mut bytes);
    result.map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(bytes)
}

/// Reads the key in a file. If there is none, makes one and shows it.
pub fn stored_key(path: &Path) -> Result<String> {
    let stored = disk::read_if_exists(path)?.unwrap_or_default();
    let stored = String::from_utf8_lossy(&stored).trim().to_owned();
    if !stored.is_empty() {
        tracing::info!("The API key is in {}.", path.display());
        return Ok(stored);
    }
    // Some clients refuse a key that does not start as Firecrawl's do.
    let key = format!("fc-{}", HEXLOWER.encode(&random_bytes::<16>()?));
    let write = || {
        // Only its owner can read such a file.
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        writeln!(file, "{key}")?;
        file.as_file().sync_data()?;
        anyhow::Ok(file.persist(path)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    tracing::info!("The API key is {key}");
    tracing::info!(
        "It is kept in {}. To choose your own, set CRAWLHOST_API_KEY.",
        path.display()
    );
    Ok(key)
}

impl Keys {
    pub fn new(api_key: &str, webhook_secret: Option<&str>) -> Result<Self> {
        ensure!(
            api_key.bytes().all(|byte| byte.is_ascii_graphic()),
            "the API key has a character that a header cannot carry; use letters, digits and punctuation"
        );
        let comparing = hmac::Key::new(HMAC_SHA256, &random_bytes::<32>()?);
        let from_api_key = hmac::Key::new(HMAC_SHA256, api_key.as_bytes());
        let sealing = hmac::sign(&from_api_key, b"the secrets of jobs");
        let sealing = UnboundKey::new(&CHACHA20_POLY1305, sealing.as_ref());
        Ok(Self {
            expected: hmac::sign(&comparing, api_key.as_bytes()),
            comparing,
            signing: hmac::Key::new(HMAC_SHA256, webhook_secret.unwrap_or(api_key).as_bytes()),
            sealing: LessSafeKey::new(sealing.expect("a SHA-256 tag is as long as the key")),
        })
    }

    pub fn accepts(&self, given: &str) -> bool {
        hmac::verify(&self.comparing, given.as_bytes(), self.expected.as_ref()).is_ok()
    }

    /// Returns the value of a webhook's `X-Firecrawl-Signature`.
    pub fn signature(&self, body: &str) -> String {
        let tag = hmac::sign(&self.signing, body.as_bytes());
        format!("sha256={}", HEXLOWER.encode(tag.as_ref()))
    }

    /// Encrypts bytes, and puts the nonce in front.
    pub fn seal(&self, mut plain: Vec<u8>) -> Result<Vec<u8>> {
        let nonce = random_bytes::<NONCE_LEN>()?;
        let unique = Nonce::assume_unique_for_key(nonce);
        let result = self
            .sealing
            .seal_in_place_append_tag(unique, Aad::empty(), &mut plain);
        result.map_err(|_| anyhow!("cannot encrypt a job's secrets"))?;
        Ok([&nonce, plain.as_slice()].concat())
    }

    /// Returns `None` if the bytes were sealed under another API key.
    pub fn unseal(&self, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let (nonce, rest) = sealed.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        Some(
            self.sealing
                .open_in_place(nonce, Aad::empty(), rest)
                .ok()?
                .to_vec(),
        )
    }
}
