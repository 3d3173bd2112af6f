//! Counts an event once although two parts of the apiserver log it, in either order, and either line may be lost.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::Reporter;
use crate::time::{Nanos, SECOND};

const WINDOW: Nanos = 5 * SECOND;
/// A webhook that times out under load fails thousands of calls at once, and their lines interleave.
const KEPT: usize = 512;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Unanswered {
    key: u64,
    reporter: Reporter,
    time: Nanos,
    count: u32,
}

/// Events that only one reporter has told so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Echoes(VecDeque<Unanswered>);

impl Echoes {
    /// Whether the line tells of a new event.
    pub fn is_new(&mut self, name: &str, reporter: Reporter, time: Nanos) -> bool {
        let key = xxh3_64(name.as_bytes());
        while self
            .0
            .front()
            .is_some_and(|old| (time - old.time).abs() > WINDOW)
            || self.0.len() >= KEPT
        {
            self.0.pop_front();
        }
        match self.0.iter().rposition(|other| other.key == key) {
            Some(index) if self.0[index].reporter != reporter => {
                self.0[index].count -= 1;
                if self.0[index].count == 0 {
                    self.0.remove(index);
                }
                return false;
            }
            Some(index) if (time - self.0[index].time).abs() < SECOND => self.0[index].count += 1,
            _ => self.0.push_back(Unanswered {
                key,
                reporter,
                time,
                count: 1,
            }),
        }
        true
    }
}
