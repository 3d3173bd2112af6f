//! Seeded choices.

use std::ops::Range;
use std::time::Duration;

/// Latencies follow a Pareto distribution. A greater exponent makes its tail longer.
const TAIL_EXPONENT: f64 = 0.65;
const REQUEST_TIMEOUT_SECONDS: f64 = 60.0;

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.0.u32(..100) < chance
    }

    pub fn number(&mut self, range: Range<u32>) -> u32 {
        self.0.u32(range)
    }

    pub fn millis(&mut self, range: Range<f64>) -> Duration {
        Duration::from_secs_f64((range.start + self.0.f64() * (range.end - range.start)) / 1e3)
    }

    /// At least `shortest` milliseconds, with the long tail that latencies have, up to a request's
    /// timeout.
    pub fn latency(&mut self, shortest: f64) -> Duration {
        let millis = shortest / (1.0 - self.0.f64()).powf(TAIL_EXPONENT);
        Duration::from_secs_f64((millis / 1e3).min(REQUEST_TIMEOUT_SECONDS))
    }

    pub fn any<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.0.usize(..items.len())]
    }

    /// The first of 30 items comes up four times in ten, the last about once in a hundred.
    pub fn popular<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[(self.0.f64().powi(4) * items.len() as f64) as usize]
    }

    pub fn weighted<T: Copy>(&mut self, items: &[(u32, T)]) -> T {
        let mut roll = self.number(0..items.iter().map(|(weight, _)| weight).sum());
        for &(weight, item) in items {
            if roll < weight {
                return item;
            }
            roll -= weight;
        }
        unreachable!("the roll is below the sum of the weights")
    }

    pub fn suffix(&mut self, length: usize) -> String {
        (0..length)
            .map(|_| char::from(*self.any(b"bcdfghjklmnpqrstvwxz2456789")))
            .collect()
    }

    pub fn word(&mut self, letters: usize) -> String {
        (0..letters).map(|_| self.0.lowercase()).collect()
    }

    pub fn uuid(&mut self) -> String {
        uuid::Builder::from_random_bytes(self.0.u128(..).to_le_bytes())
            .into_uuid()
            .to_string()
    }

    pub fn address(&mut self) -> String {
        format!(
            "10.{}.{}.{}",
            self.number(0..3),
            self.number(0..16),
            self.number(2..250)
        )
    }
}
