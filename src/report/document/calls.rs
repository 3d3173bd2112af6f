//! The JSON of refused and deprecated calls.

use serde::Serialize;

use crate::summary::{self, Seen};

#[derive(Serialize)]
pub struct RefusedCalls<'a> {
    code: u16,
    caller: &'a str,
    verb: &'a str,
    resource: &'a str,
    #[serde(flatten)]
    seen: Seen,
}

impl<'a> From<&'a summary::RefusedCalls> for RefusedCalls<'a> {
    fn from(calls: &'a summary::RefusedCalls) -> Self {
        Self {
            code: calls.refusal.code(),
            caller: &calls.caller,
            verb: &calls.verb,
            resource: &calls.resource,
            seen: calls.seen,
        }
    }
}

#[derive(Serialize)]
pub struct DeprecatedCalls<'a> {
    caller: &'a str,
    api_version: &'a str,
    resource: &'a str,
    removed_release: Option<&'a str>,
    #[serde(flatten)]
    seen: Seen,
}

impl<'a> From<&'a summary::DeprecatedCalls> for DeprecatedCalls<'a> {
    fn from(calls: &'a summary::DeprecatedCalls) -> Self {
        Self {
            caller: &calls.caller,
            api_version: &calls.api_version,
            resource: &calls.resource,
            removed_release: calls.removed_release.as_deref(),
            seen: calls.seen,
        }
    }
}
