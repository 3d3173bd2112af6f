//! The checksum that guards stored JSON: the XXH3 of its text, in hexadecimal.

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

pub fn checksum(json: impl AsRef<[u8]>) -> String {
    format!("{:016x}", xxh3_64(json.as_ref()))
}

/// Parses the JSON if it has this checksum.
pub fn verify<T: DeserializeOwned>(json: &RawValue, expected: &str) -> Result<T> {
    ensure!(checksum(json.get()) == expected, "its checksum is wrong");
    Ok(serde_json::from_str(json.get())?)
}
