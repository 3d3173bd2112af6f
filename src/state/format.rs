//! A state file: JSON with a format version and a checksum.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

/// Any change to a stored type that an older file does not fit needs the next number and a migration in [`decode`].
pub const VERSION: u64 = 1;

#[derive(Debug)]
pub enum Unusable {
    Damaged(String),
    Newer(u64),
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    checksum: String,
    #[serde(borrow)]
    state: &'a RawValue,
}

pub fn encode(state: &impl Serialize) -> String {
    let state = serde_json::to_string(state).expect("every stored type has a JSON form");
    format!(
        "{{\"version\":{VERSION},\"checksum\":\"{}\",\"state\":{state}}}\n",
        checksum(&state)
    )
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unusable> {
    let damaged = |error: serde_json::Error| Unusable::Damaged(error.to_string());
    let Versioned { version } = serde_json::from_slice(bytes).map_err(damaged)?;
    if version > VERSION {
        return Err(Unusable::Newer(version));
    }
    let envelope: Envelope<'_> = serde_json::from_slice(bytes).map_err(damaged)?;
    if envelope.checksum != checksum(envelope.state.get()) {
        return Err(Unusable::Damaged("its checksum is wrong".into()));
    }
    serde_json::from_str(envelope.state.get()).map_err(damaged)
}

fn checksum(state: &str) -> String {
    format!("{:016x}", xxh3_64(state.as_bytes()))
}
