//! What the tests share.

pub mod collector;
pub mod disk;
pub mod exporter;
pub mod http;
pub mod page;
pub mod pki;
pub mod proxy;
pub mod records;

use std::fmt::Debug;
use std::time::{Duration, Instant};

pub use collector::{Answer, Collector};
pub use exporter::{Exporter, Node};
pub use records::{Counts, Records};

/// Long enough for a loaded machine. Only a test that fails waits this long.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Polls until `look` gives `wanted`.
#[track_caller]
pub fn becomes<T: PartialEq + Debug>(wanted: T, what: &str, mut look: impl FnMut() -> T) {
    let began = Instant::now();
    loop {
        let found = look();
        if found == wanted {
            return;
        }
        assert!(
            began.elapsed() < DEADLINE,
            "{what}: still {found:?}, not {wanted:?}"
        );
        std::thread::sleep(
            (began.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(200)),
        );
    }
}

#[track_caller]
pub fn eventually(what: &str, is_so: impl FnMut() -> bool) {
    becomes(true, what, is_so);
}

pub fn sleep(seconds: u64) {
    std::thread::sleep(Duration::from_secs(seconds));
}

/// A number from the environment.
pub fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}
