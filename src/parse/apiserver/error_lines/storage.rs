//! Objects that could not be written, read or kept in the watch cache.

use super::reasons::{ENCRYPTION, TOO_LARGE};
use super::rule::Rule;
use crate::model::ErrorReason::CacheInconsistent;
use crate::model::Topic::Storage;
use crate::text::between;

pub const RULES: &[Rule] = &[
    Rule::error(Storage, &["unexpected ListAndWatch error"])
        .from(&["cacher.go"])
        .named(resource),
    // The cache logs its reflector's error again, with the resource's proper name.
    Rule::repetition(&["failed to list", "Failed to list"])
        .also(&["storage/cacher"])
        .from(&["reflector.go"]),
    Rule::error(Storage, &["ended with"])
        .also(&["storage/cacher"])
        .from(&["reflector.go"])
        .named(resource),
    Rule::error(Storage, &["Cache consistency check failed"])
        .because(CacheInconsistent)
        .named(resource),
    Rule::error(
        Storage,
        &[
            "Too large resource version",
            "Cache consistency check error",
        ],
    )
    .from(&["stats.go", "checker.go", "delegator.go", "cacher.go"])
    .named(resource),
    Rule::error(
        Storage,
        &[
            "failed to prepare current and previous objects",
            "failed to sync with latest state",
        ],
    )
    .from(&["watcher.go"])
    .named(resource),
    Rule::repetition(TOO_LARGE)
        .also(&["attempt="])
        .unless(&["attempt=0"]),
    Rule::error(Storage, TOO_LARGE).from(&["retry_interceptor.go"]),
    Rule::error(Storage, TOO_LARGE).second(),
    Rule::error(Storage, ENCRYPTION)
        .from(&["transformer.go"])
        .named(resource),
    Rule::error(Storage, ENCRYPTION).second().named(resource),
];

/// Newer versions name the resource, and older ones its Go type.
fn resource(text: &str) -> Option<&str> {
    let starts = [
        "cacher (",
        " resource=\"",
        "\"/registry/",
        "to list ",
        "watch of ",
    ];
    let ends = [')', '"', '/', ':', ' ', ','];
    if let Some(kind) = between(text, ", Kind=", &ends)
        && !text.starts_with("cacher (")
    {
        return Some(kind);
    }
    let name = starts
        .iter()
        .find_map(|start| between(text, start, &ends))?;
    match name.strip_prefix('*') {
        Some(go_type) => go_type.rsplit('.').next(),
        None => Some(name),
    }
}
