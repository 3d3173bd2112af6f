//! Who was refused on what, and who called deprecated APIs.

use std::cmp::Reverse;

use compact_str::{CompactString, format_compact};

use super::context::FactContext;
use super::table::{FoldingTable, Named, OTHER};
use super::values::Seen;
use crate::analyze::server::client_of_user_agent;
use crate::model::{Refusal, Request};

/// Joins the parts of a row's name. Only the last part, the caller, can hold it.
const SEPARATOR: char = ' ';

/// The requests of one caller that got one answer.
#[derive(Debug)]
pub struct RefusedCalls {
    pub refusal: Refusal,
    pub caller: CompactString,
    pub verb: CompactString,
    pub resource: CompactString,
    pub seen: Seen,
}

/// The requests of one caller to one deprecated API.
#[derive(Debug)]
pub struct DeprecatedCalls {
    pub caller: CompactString,
    /// Such as `batch/v1beta1`.
    pub api_version: CompactString,
    pub resource: CompactString,
    pub removed_release: Option<CompactString>,
    pub seen: Seen,
}

#[derive(Default)]
pub struct CallTables {
    /// By [`Refusal`], so that each code's total stays exact when rows are folded.
    refused: [FoldingTable<Seen>; Refusal::ALL.len()],
    deprecated: FoldingTable<Seen>,
    /// This and the next are reused, so that a request allocates nothing.
    name_buffer: String,
    client_buffer: String,
}

impl CallTables {
    pub fn add(
        &mut self,
        context: FactContext,
        request: &Request<'_>,
        client: &str,
        resource: &str,
    ) {
        let once = Seen::once(context.time);
        if let Some(refusal) = request.refusal() {
            self.write_name(&[request.verb.label(), resource], request, client);
            *self.refused[refusal as usize].row(context.apiserver, &self.name_buffer) += once;
        }
        if let Some(api) = request.deprecated_api {
            let parts = [api.group, api.version, resource, api.removed_release];
            self.write_name(&parts, request, client);
            *self.deprecated.row(context.apiserver, &self.name_buffer) += once;
        }
    }

    /// Joins `parts` and the best name that the log has for the caller.
    fn write_name(&mut self, parts: &[&str], request: &Request<'_>, client: &str) {
        let name = &mut self.name_buffer;
        name.clear();
        for part in parts {
            name.extend(part.split(SEPARATOR));
            name.push(SEPARATOR);
        }
        let has_user = !request.user.is_empty();
        if has_user && !request.user.starts_with("system:") {
            name.push_str(request.user);
        } else if !has_user && request.refusal() == Some(Refusal::Unauthorized) {
            name.push_str(client_of_user_agent(
                request.user_agent,
                &mut self.client_buffer,
            ));
            if !request.address.is_empty() {
                name.extend([" at ", request.address]);
            }
        } else {
            name.push_str(client);
        }
    }

    pub fn merge(&mut self, other: Self, indexes: &[usize]) {
        for (own, other) in self.refused.iter_mut().zip(other.refused) {
            own.merge(other, indexes);
        }
        self.deprecated.merge(other.deprecated, indexes);
    }

    pub fn has_folded(&self) -> bool {
        self.deprecated.has_folded || self.refused.iter().any(|table| table.has_folded)
    }

    /// Returns the most frequent first.
    pub fn take_refused(&mut self, apiserver: usize) -> Vec<RefusedCalls> {
        let mut calls = Vec::new();
        for (table, &refusal) in self.refused.iter_mut().zip(Refusal::ALL) {
            for Named { name, row } in table.take_rows(apiserver) {
                let [verb, resource, caller] = split(&name);
                calls.push(RefusedCalls {
                    refusal,
                    caller: caller.into(),
                    verb: verb.into(),
                    resource: resource.into(),
                    seen: row,
                });
            }
        }
        calls.sort_by_key(|calls| (calls.caller == OTHER, Reverse(calls.seen.count)));
        calls
    }

    /// Returns the most frequent first.
    pub fn take_deprecated(&mut self, apiserver: usize) -> Vec<DeprecatedCalls> {
        let mut calls = Vec::new();
        for Named { name, row } in self.deprecated.take_rows(apiserver) {
            let [group, version, resource, release, caller] = split(&name);
            calls.push(DeprecatedCalls {
                caller: caller.into(),
                api_version: match group {
                    "" | OTHER => version.into(),
                    _ => format_compact!("{group}/{version}"),
                },
                resource: resource.into(),
                removed_release: match release {
                    "" | OTHER => None,
                    _ => Some(release.into()),
                },
                seen: row,
            });
        }
        calls
    }
}

/// The parts of a row's name. All parts of a folded row are `other`.
fn split<const N: usize>(name: &str) -> [&str; N] {
    let mut parts = name.splitn(N, SEPARATOR);
    std::array::from_fn(|_| parts.next().unwrap_or(OTHER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_may_have_spaces_and_a_folded_row_has_no_parts() {
        assert_eq!(split("GET pods Jo Doe"), ["GET", "pods", "Jo Doe"]);
        assert_eq!(split(OTHER), [OTHER; 3]);
    }
}
