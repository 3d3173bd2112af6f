//! Tells the apiserver's start from those of the other programs in its process, as in k3s.
//!
//! In old releases the kubelet and kube-proxy print the same `Version:` line as the apiserver. Only the
//! apiserver says just before it which external host it uses. Where it does not say that, the first
//! of several such lines is its own, as the other programs start once it serves.

use crate::checkpoint::SharedProcess;
use crate::model::Event;
use crate::time::{MINUTE, Nanos, SECOND};

/// kube-proxy changed its wording in the release after this one, and the kubelet earlier.
const LAST_MINOR_WITH_SAME_LINE: u16 = 22;
/// The apiserver prints its version within this time of naming its external host.
const AFTER_PREAMBLE: Nanos = SECOND;
/// The other programs have started within this time of the apiserver.
const START_UP: Nanos = 2 * MINUTE;

/// Whether the event is the apiserver's.
pub fn admits(memory: &mut SharedProcess, is_shared: bool, time: Nanos, event: &Event<'_>) -> bool {
    match event {
        Event::Preamble => memory.last_preamble = Some(time),
        Event::Start { minor, .. } => {
            let within = |earlier: Option<Nanos>, limit| {
                earlier.is_some_and(|earlier| (time - earlier).abs() < limit)
            };
            let is_own = !is_shared
                || *minor > LAST_MINOR_WITH_SAME_LINE
                || within(memory.last_preamble.take(), AFTER_PREAMBLE)
                || !within(memory.last_start, START_UP);
            if is_own {
                memory.last_start = Some(time);
            }
            return is_own;
        }
        _ => {}
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(is_shared: bool, minor: u16, events: &[(Nanos, bool)]) -> Vec<Nanos> {
        let mut memory = SharedProcess::default();
        let mut admitted = Vec::new();
        for &(seconds, has_preamble) in events {
            let time = seconds * SECOND;
            if has_preamble {
                admits(&mut memory, is_shared, time, &Event::Preamble);
            }
            if admits(
                &mut memory,
                is_shared,
                time,
                &Event::Start { version: "", minor },
            ) {
                admitted.push(seconds);
            }
        }
        admitted
    }

    #[test]
    fn the_kubelets_and_the_proxys_version_are_no_starts() {
        let events = [
            (0, true),
            (9, false),
            (10, false),
            (30, true),
            (39, false),
            (900, false),
        ];
        assert_eq!(starts(true, 19, &events), [0, 30, 900]);
    }

    #[test]
    fn every_start_counts_where_no_other_program_can_have_printed_it() {
        let events = [(0, false), (9, false)];
        assert_eq!(starts(false, 19, &events), [0, 9]);
        assert_eq!(starts(true, 30, &events), [0, 9]);
    }
}
