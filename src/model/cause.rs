//! What the time of a slow request went on.

use crate::time::Nanos;

super::labels!(
    #[derive(Default)]
    Cause {
        Storage = "storage",
        Webhook = "webhook",
        Response = "response",
        /// Waiting for a seat in API Priority and Fairness. Only an audit event shows it.
        Queue = "queue",
        #[default]
        Other = "other",
    }
);

/// A request's time by [`Cause`]. The parts add up to its duration.
pub type Times = [Nanos; Cause::ALL.len()];

impl Cause {
    /// The cause that took most of the time.
    pub fn largest(times: &Times) -> Self {
        let causes = Self::ALL.iter().copied();
        causes
            .max_by_key(|&cause| times[cause as usize])
            .unwrap_or_default()
    }
}
