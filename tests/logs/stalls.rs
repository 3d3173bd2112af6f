//! What is a stall, and what only looks like one.

use crate::support::*;

const RESOURCES: [&str; 4] = ["pods", "nodes", "leases", "secrets"];

/// Reads that waited for storage, printed in the order of their ends.
fn reads(times: impl IntoIterator<Item = (i64, i64)>) -> String {
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort_by_key(|&(_, end)| end);
    times
        .iter()
        .zip(RESOURCES.iter().cycle())
        .map(|(&(start, end), resource)| slow_get(resource, "kubelet/1", start, end))
        .collect()
}

fn stalls(log: String) -> Vec<(i64, i64)> {
    read(log)
        .of_kind("stall")
        .iter()
        .map(|span| span.millis())
        .collect()
}

#[test]
fn a_stall_runs_from_the_first_start_to_the_release_and_links_its_victims() {
    let output = read(reads([(0, 3000), (900, 3010), (2400, 3040)]));
    let stall = output.named("Stall storage");
    assert_eq!(stall.millis(), (0, 3000));
    let requests = output.of_kind("trace");
    let victims: Vec<_> = requests.iter().map(|span| &span.0.span_id).collect();
    let links: Vec<_> = stall.0.links.iter().map(|link| &link.span_id).collect();
    assert_eq!(links, victims);
    assert_eq!(
        output.by("stall_duration_seconds_sum", &["cause"]),
        sums([("storage", 3)])
    );
}

#[test]
fn two_requests_or_one_client_on_one_resource_are_no_stall() {
    assert_eq!(stalls(reads([(0, 3000), (900, 3010)])), []);
    assert_eq!(
        stalls(
            (0..9)
                .map(|index| slow_get("pods", "Helm/3", index, 3000 + index))
                .collect()
        ),
        []
    );
}

#[test]
fn requests_held_by_a_webhook_a_reader_or_their_own_deadline_are_no_stall() {
    for body in [
        vec![nested("Call mutating webhook", &webhook_fields("a"), 0, 1000) + "]"],
        vec![step("Writing http response done", "", 0, 1000)],
        vec![
            nested("Create etcd3", "key:a", 0, 1000),
            step("Txn call failed", "err:context deadline exceeded", 0, 1000) + "]",
        ],
    ] {
        let burst = RESOURCES.map(|resource| {
            block(
                "Create",
                &request_fields("POST", resource, "Helm/3"),
                0,
                1000,
                &body,
            )
        });
        assert_eq!(stalls(burst.concat()), [], "{body:?}");
    }
}

#[test]
fn stalls_do_not_overlap_and_a_second_wave_is_part_of_one() {
    let waves = |ends: [i64; 2]| {
        reads(
            ends.into_iter()
                .flat_map(|end| (0..4).map(move |index| (index * 100, end + index))),
        )
    };
    assert_eq!(stalls(waves([2000, 4000])), [(0, 2000), (2000, 4000)]);
    assert_eq!(stalls(waves([2000, 2250])), [(0, 2250)]);
}

#[test]
fn a_straggler_just_before_the_release_does_not_hide_it() {
    assert_eq!(
        stalls(reads([(100, 2800), (0, 3000), (900, 3010), (2400, 3020)])),
        [(0, 3000)]
    );
}

#[test]
fn a_backlog_that_takes_a_while_to_drain_is_one_stall() {
    assert_eq!(
        stalls(reads((0..400).map(|index| (index * 10, 5000 + index * 2)))),
        [(0, 5000)]
    );
}

/// A minute of slow requests, at most `gap` apart, each of which takes at most `longest`.
fn steady_slowness(seed: u64, gap: i64, longest: i64) -> Vec<(i64, i64)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut times = Vec::new();
    let mut start = random.i64(0..=gap);
    while start < 60_000 {
        times.push((start, start + random.i64(550..=longest)));
        start += random.i64(0..=gap);
    }
    times
}

/// Holds whatever would end from 30 s to 35 s, and releases it within a few milliseconds.
fn freeze(times: &mut [(i64, i64)]) {
    for (_, end) in times {
        if (30_000..35_000).contains(end) {
            *end = 35_000 + *end % 9;
        }
    }
}

#[test]
fn steady_slowness_is_no_stall_and_hides_none() {
    for (seed, gap, longest) in [
        (1, 20, 600),
        (2, 20, 3000),
        (3, 60, 600),
        (4, 200, 1500),
        (5, 400, 3000),
    ] {
        let mut times = steady_slowness(seed, gap, longest);
        let by_chance = stalls(reads(times.clone()));
        let stalled: i64 = by_chance.iter().map(|(start, end)| end - start).sum();
        assert!(
            stalled < 3000,
            "a request every {gap} ms or less gave {stalled} ms of stalls"
        );

        freeze(&mut times);
        let found = stalls(reads(times));
        let is_freeze =
            |&(start, end): &(i64, i64)| start <= 30_000 && (35_000..35_300).contains(&end);
        assert!(found.iter().any(is_freeze), "{gap}: {found:?}");
    }
}
