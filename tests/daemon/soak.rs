//! `cargo test --profile profiling --test daemon soak -- --ignored --nocapture`

use std::time::{Duration, Instant};

use crate::support::collector::HTTP;
use crate::support::disk::{append, rotate_as_kubelet};
use crate::support::exporter::POD_GLOB;
use crate::support::{Collector, Node, Records, setting};

const BYTES_PER_SECOND: usize = 10_000_000;
/// The kubelet looks at a log's size this often.
const ROTATION_SECONDS: u64 = 10;

#[test]
#[ignore = "takes ten minutes, or SOAK_SECONDS"]
fn memory_and_open_files_stay_flat_at_10_mb_a_second() {
    let seconds = setting("SOAK_SECONDS").unwrap_or(600);
    assert!(
        seconds >= 180,
        "the first minute is warm-up, and two more are compared"
    );
    let (collector, mut records) = (Collector::new(HTTP), Records::default());
    let node = Node::sending_to(&collector);
    let live = node.pod_log(1, 0);
    let exporter = node.run(POD_GLOB);
    let (began, mut bytes, mut samples) = (Instant::now(), 0, Vec::new());
    for second in 1..=seconds {
        while bytes < second as usize * BYTES_PER_SECOND {
            let text = (0..400)
                .map(|_| records.request_of("kubelet", "pods"))
                .collect::<String>()
                + &records.some(10);
            let text = records.in_cri(&text, 16 << 10);
            bytes += text.len();
            append(&live, text);
            let due = Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND as f64);
            std::thread::sleep(due.saturating_sub(began.elapsed()));
        }
        if second % ROTATION_SECONDS == 0 {
            rotate_as_kubelet(&live, (second / ROTATION_SECONDS - 1) as usize);
        }
        exporter.assert_exact(records.counts);
        collector.take_requests();
        samples.push((exporter.memory_kib("VmRSS"), exporter.open_files().len()));
    }
    let elapsed = began.elapsed();
    collector.gets_each_once(records.counts);
    let most = |minute: &[(u64, usize)]| {
        minute
            .iter()
            .fold((0, 0), |most, now| (now.0.max(most.0), now.1.max(most.1)))
    };
    let (first, last) = (
        most(&samples[60..120]),
        most(&samples[samples.len() - 60..]),
    );
    println!(
        "{bytes} bytes in {elapsed:.0?}: {:?}, {} spans",
        records.counts,
        collector.taken()
    );
    println!(
        "most resident KiB and open files: {first:?} in the second minute, {last:?} in the last"
    );
    // Deleted files stay open for some seconds, so their number varies by a few.
    assert!(last.0 <= first.0 + 2048 && last.1 <= first.1 + 4);
}
