//! Small values that outlive a swap of the plugin and a restart of the crawl.

use crate::{Result, sys};

/// The value last saved under `key`.
pub fn load(key: &str) -> Option<Vec<u8>> {
    sys::load(key)
}

/// Saves a value, or removes the key if the value is empty. Fails when the plugin's quota is used
/// up.
pub fn save(key: &str, value: impl AsRef<[u8]>) -> Result {
    Ok(sys::save(key, value.as_ref())?)
}
