//! The state of logs that vanished while no exporter followed them.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::support::{Node, Records, disk};

#[test]
fn only_the_state_of_a_log_that_is_gone_and_unclaimed_is_swept() {
    let node = Node::new();
    for (server, name) in (1..).zip(["gone.log", "held.log", "stopped.log"]) {
        disk::append(&node.path(name), Records::of_server(server).some(1));
    }
    node.run("gone.log held.log stopped.log").terminate();
    let _holder = node.run("held.log");
    disk::remove(&node.path("gone.log"));
    disk::remove(&node.path("held.log"));
    let last_week = SystemTime::now() - Duration::from_secs(7 * 24 * 60 * 60);
    for path in disk::list(&node.path("state")) {
        let _ = File::open(path).and_then(|file| file.set_modified(last_week));
    }

    node.run("other.log").says("its log is long gone");
    let left = format!("{:?}", disk::list(&node.path("state")));
    let is_left = ["gone-log", "held-log", "stopped-log"].map(|name| left.contains(name));
    assert_eq!(is_left, [false, true, true]);
}
