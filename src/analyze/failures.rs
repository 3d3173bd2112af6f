//! Recent webhook failures. A trace does not show when or why a call failed, and the failure's own line does.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Ids, Reason, WebhookFailure};
use crate::time::{MILLI, Nanos, SECOND, SLOW};

const KEPT: usize = 256;
/// How long after a call's end its line can be written.
const DELAY: Nanos = 20 * MILLI;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failures(VecDeque<(u64, Nanos, Reason)>);

impl Failures {
    /// Returns the ids of the failure's span, which differ even between identical lines.
    pub fn add(&mut self, failure: &WebhookFailure<'_>, time: Nanos) -> Ids {
        let entry = (xxh3_64(failure.webhook.as_bytes()), time, failure.reason);
        let twins = self
            .0
            .iter()
            .rev()
            .take_while(|other| other.1 == time)
            .filter(|other| **other == entry)
            .count();
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        self.0.push_back(entry);
        Ids::new(
            Ids::hash(
                &[failure.webhook, failure.reason.label()],
                &[time, twins as i64],
            ),
            "",
        )
    }

    /// The failure of the call that began at `start` and was over by `end`.
    pub fn of_call(
        &self,
        webhook: &str,
        start: Nanos,
        end: Nanos,
        is_answered: bool,
    ) -> Option<(Nanos, Reason)> {
        let webhook = xxh3_64(webhook.as_bytes());
        // A traced call is slow, though at -v=4 all are traced.
        let earliest = if is_answered {
            end - MILLI
        } else {
            end.min(start + SLOW) - MILLI
        };
        let recent = self
            .0
            .iter()
            .rev()
            .take_while(|(_, time, _)| *time >= earliest);
        let candidates = recent.filter(|(name, time, reason)| {
            *name == webhook
                && *time <= end + DELAY
                && (!is_answered || *reason == Reason::BadResponse)
        });
        // Other requests may call the same webhook meanwhile. A timeout comes after whole seconds.
        let doubt = |time: Nanos, reason: Reason| match reason {
            Reason::Timeout => (time - end)
                .abs()
                .min(((time - start + SECOND / 2) % SECOND - SECOND / 2).abs()),
            _ => (time - end).abs(),
        };
        candidates
            .map(|&(_, time, reason)| (time, reason))
            .min_by_key(|&(time, reason)| doubt(time, reason))
    }
}
