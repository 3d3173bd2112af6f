//! Following a control plane's logs gives the incidents that reading them afterwards does.

use std::fs;
use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;
use regex::Regex;
use rustix::process::Signal;

use crate::support::collector::HTTP;
use crate::support::disk::{append, list};
use crate::support::page::Page;
use crate::support::{Collector, Node, becomes};

const LOGS: [&str; 5] = [
    "cp-1/audit.log",
    "cp-1/etcd.log",
    "cp-1/kube-apiserver.log",
    "cp-2/audit.log",
    "cp-2/kube-apiserver.log",
];
/// Each is counted by comparing logs.
const FAMILIES: [&str; 4] = [
    "incidents_total",
    "incident_seconds_total",
    "slow_requests_total",
    "stall_duration_seconds_count",
];

struct Line {
    /// `hh:mm:ss`
    second: String,
    log: &'static str,
    text: String,
}

/// The lines of a recording with a slow webhook, a defragmentation, a freeze and CPU starvation, in time order.
fn recording() -> Vec<Line> {
    let stamp = Regex::new(r#"(?:^[IWE][0-9]{4} |"(?:ts|stageTimestamp)":"[-0-9]+T)([0-9:]{8})"#);
    let stamp = stamp.unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/control-plane/logs");
    let mut lines = Vec::new();
    for log in LOGS {
        let mut whole = String::new();
        let file = fs::File::open(folder.join(format!("{log}.gz"))).unwrap();
        GzDecoder::new(file).read_to_string(&mut whole).unwrap();
        let mut second = String::new();
        for text in whole.split_inclusive('\n') {
            if let Some(found) = stamp.captures(text) {
                second = second.max(found[1].to_owned());
            }
            lines.push(Line {
                second: second.clone(),
                log,
                text: text.into(),
            });
        }
    }
    lines.sort_by(|one, other| one.second.cmp(&other.second));
    lines
}

fn compared(page: &Page) -> Vec<(String, f64)> {
    let series = page.0.iter().filter(|(name, value)| {
        **value > 0.0 && FAMILIES.iter().any(|family| name.contains(family))
    });
    // Servers that share a name are summed up in another order.
    let rounded = series.map(|(name, value)| (name.clone(), (value * 1e6).round()));
    rounded.collect()
}

/// Writes the recording second by second. After one second in `kill_every` the exporter is killed,
/// and `while_down` is called.
fn follow(kill_every: Option<u8>, mut while_down: impl FnMut(&Node)) {
    let collector = Collector::new(HTTP);
    let node = Node::sending_to(&collector);
    let mut random = fastrand::Rng::with_seed(1);
    for log in LOGS {
        append(&node.path(&format!("logs/{log}")), "");
    }
    let arguments = "logs --year 2027 --timezone UTC";
    let mut exporter = node.run(arguments);
    let lines = recording();
    for second in lines.chunk_by(|one, other| one.second == other.second) {
        for line in second {
            append(&node.path(&format!("logs/{}", line.log)), &line.text);
        }
        exporter.scrape();
        if kill_every.is_some_and(|seconds| random.u8(..seconds) == 0) {
            exporter.signal(Signal::KILL);
            exporter.wait();
            while_down(&node);
            exporter = node.run(arguments);
        }
    }
    let offline = Node::new();
    let logs = node.path("logs");
    let replay = format!("replay {} --year 2027 --metrics -", logs.display());
    let replay = offline.assert_exit(&replay, 0, &[]);
    let afterwards = Page::parse(&replay.output());
    assert_eq!(afterwards.sum_of("incidents_total", "etcd_defrag"), 1);
    assert_eq!(afterwards.sum_of("incidents_total", "apiserver_paused"), 2);
    assert_eq!(afterwards.sum_of("incidents_total", "webhook"), 1);
    assert_eq!(afterwards.sum("incidents_total"), 4);
    becomes(compared(&afterwards), "the live totals", || {
        compared(&exporter.scrape())
    });
    let causes = [
        "apiserver_paused",
        "apiserver_paused",
        "etcd_defrag",
        "webhook",
    ];
    let names = causes.map(|cause| format!("Incident {cause}")).to_vec();
    becomes(names, "the spans of incidents", || collector.incidents());
}

#[test]
fn live_incidents_are_those_of_the_saved_logs() {
    follow(None, |_| {});
}

#[test]
fn kills_change_no_incident() {
    follow(Some(4), |_| {});
}

/// Each log has a state file of its own, and a kill may come between the writing of two.
#[test]
fn a_kill_between_the_saves_of_two_logs_changes_no_incident() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut earlier = Vec::new();
    follow(Some(5), |node| {
        let folder = node.state_file(".metrics.json").unwrap().with_file_name("");
        let mut files = list(&folder);
        files.retain(|path| path.to_string_lossy().ends_with(".metrics.json"));
        let read = |path| (fs::read(&path).unwrap(), path);
        let latest: Vec<_> = files.into_iter().map(read).collect();
        for (state, path) in std::mem::replace(&mut earlier, latest) {
            if random.bool() {
                fs::write(path, state).unwrap();
            }
        }
    });
}
