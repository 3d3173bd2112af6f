//! Logs of nothing but errors.

use std::time::Duration;

use super::Generator;

/// A storm has this many lines. They take about three seconds.
const STORM_LINES: u64 = 50_000;
const LULL: Duration = Duration::from_secs(120);

impl Generator {
    /// What an apiserver logs while etcd has lost its quorum: mostly one line for each watch.
    pub(super) fn storm_line(&mut self) {
        if self.log.truth.records.is_multiple_of(STORM_LINES) {
            self.log.now += LULL;
        }
        match self.dice.number(0..100) {
            0..3 => self.failed_dial("connect: connection refused"),
            3 => self.trouble(),
            _ => {
                let message = "watch chan error: etcdserver: no leader";
                self.log.record("E etcd3/watcher.go:342", message, &[]);
            }
        }
    }

    /// An error of no known wording, whose words no other line has.
    pub(super) fn distinct_error(&mut self) {
        let file = self.dice.any(&self.cluster.namespaces).replace('-', "_");
        let origin = format!("E plugin/{file}.go:{}", self.dice.number(20..900));
        let [action, cause] = [8, 11].map(|letters| self.dice.word(letters));
        let name = self.cluster.object_name(&mut self.dice);
        let error = format!("cannot {action} {name:?}: the {cause} is out of order");
        if self.dice.percent(50) {
            self.unhandled_error(&origin, &error);
        } else {
            self.log.record(&origin, &error, &[]);
        }
    }
}
