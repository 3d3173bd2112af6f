//! How often to try again, and to warn, while a collector fails.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// The same kind of warning is logged once in this time.
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// The growing delays, and the warnings, of one kind of outage.
pub struct Outage {
    schedule: ExponentialBuilder,
    /// It is `None` between outages.
    delays: Option<ExponentialBackoff>,
    pub warnings: Throttle,
}

impl Outage {
    /// Jitter adds up to as much again to each delay.
    pub fn new(first_delay: Duration, longest_delay: Duration) -> Self {
        let schedule = ExponentialBuilder::new()
            .with_min_delay(first_delay)
            .with_max_delay(longest_delay)
            .with_jitter()
            .without_max_times();
        Self {
            schedule,
            delays: None,
            warnings: Throttle::default(),
        }
    }

    pub fn next_delay(&mut self) -> Duration {
        let delays = self.delays.get_or_insert_with(|| self.schedule.build());
        delays.next().unwrap_or_default()
    }

    pub fn is_ongoing(&self) -> bool {
        self.delays.is_some()
    }

    pub fn end(&mut self) {
        self.delays = None;
        self.warnings = Throttle::default();
    }
}

/// Keeps a warning from filling the log.
#[derive(Default)]
pub struct Throttle {
    last: Option<Instant>,
}

impl Throttle {
    pub fn allows(&mut self) -> bool {
        let is_due = self
            .last
            .is_none_or(|last| last.elapsed() > WARNING_INTERVAL);
        if is_due {
            self.last = Some(Instant::now());
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_longest_and_start_again_after_the_end() {
        let mut outage = Outage::new(Duration::from_secs(1), Duration::from_secs(4));
        for _ in 0..2 {
            for least in [1, 2, 4, 4] {
                let delay = outage.next_delay().as_secs();
                assert!((least..=2 * least).contains(&delay), "{delay}");
            }
            assert!(outage.warnings.allows());
            assert!(!outage.warnings.allows());
            outage.end();
        }
    }
}
