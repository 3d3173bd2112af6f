//! Splits a slow request's time into causes, by the latency annotations of its audit event.

use super::duration;
use crate::model::{Cause, Times};
use crate::time::Nanos;

/// Time that no annotation accounts for is `other`. That includes the storage of most writes, as
/// the apiserver leaves their calls out of the `etcd` annotation.
pub fn times(latencies: &[(&str, &str)], whole: Nanos) -> Times {
    let mut times = Times::default();
    for &(name, value) in latencies {
        let time = duration::parse(value).map_or(0, |(time, _)| time);
        match name.rsplit('/').next().unwrap_or_default() {
            "etcd" => times[Cause::Storage as usize] += time,
            "apf-queue-wait" => times[Cause::Queue as usize] += time,
            "mutating-webhook" | "validating-webhook" => times[Cause::Webhook as usize] += time,
            // A response is written while it is serialized, so the two overlap.
            "response-write" | "serialize-response-object" => {
                times[Cause::Response as usize] = time.max(times[Cause::Response as usize]);
            }
            _ => {}
        }
    }
    // Validating webhooks run side by side, and their times are added up all the same.
    let mut left = whole;
    for cause in [
        Cause::Queue,
        Cause::Storage,
        Cause::Response,
        Cause::Webhook,
    ] {
        times[cause as usize] = times[cause as usize].min(left);
        left -= times[cause as usize];
    }
    times[Cause::Other as usize] = left;
    times
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::MILLI;

    fn millis(latencies: &[(&str, &str)], whole: i64) -> Vec<(&'static str, i64)> {
        let times = times(latencies, whole * MILLI);
        let causes = Cause::ALL.iter().zip(times);
        let causes = causes.filter(|(_, time)| *time > 0);
        causes
            .map(|(cause, time)| (cause.label(), time / MILLI))
            .collect()
    }

    #[test]
    fn the_parts_add_up_to_the_whole() {
        let list = [
            ("apiserver.latency.k8s.io/apf-queue-wait", "100ms"),
            ("apiserver.latency.k8s.io/etcd", "130ms"),
            ("apiserver.latency.k8s.io/response-write", "480ms"),
            (
                "apiserver.latency.k8s.io/serialize-response-object",
                "700ms",
            ),
            ("apiserver.latency.k8s.io/total", "1s"),
        ];
        assert_eq!(
            millis(&list, 1000),
            [
                ("storage", 130),
                ("response", 700),
                ("queue", 100),
                ("other", 70)
            ]
        );
        let side_by_side = [("apiserver.latency.k8s.io/validating-webhook", "2.4s")];
        assert_eq!(millis(&side_by_side, 900), [("webhook", 900)]);
        assert_eq!(millis(&[], 900), [("other", 900)]);
    }
}
