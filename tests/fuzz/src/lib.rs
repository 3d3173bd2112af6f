//! Runs bytes through every stage and sink. Nothing may panic or overflow, and what comes out must be well formed.

use apiserver_log_exporter::engine::Engine;
use apiserver_log_exporter::metrics::Totals;
use apiserver_log_exporter::model::{Fact, Identity, Server, Sink};
use apiserver_log_exporter::parse::TimeDefaults;
use apiserver_log_exporter::spans::Spans;
use apiserver_log_exporter::time::{DAY, Nanos};

#[allow(dead_code)]
#[path = "../../logs/chunks.rs"]
mod chunks;

const NOW: Nanos = 20_000 * DAY;

struct Invariants;

impl Sink for Invariants {
    fn accept(&mut self, _: &Server, _: Nanos, fact: &Fact<'_>) {
        match fact {
            Fact::Trace(trace) => {
                for item in &trace.block.items {
                    let parent = &trace.block.items[usize::from(item.parent)];
                    assert!([parent.start, item.start, item.end, parent.end].is_sorted());
                }
                if let Some(request) = &trace.request {
                    assert!(request.times.iter().all(|&time| time >= 0));
                    assert_eq!(
                        request.times.iter().sum::<Nanos>(),
                        trace.block.root().duration()
                    );
                }
            }
            Fact::PlacedCall(call, placement) => {
                assert!(call.start <= call.end && !call.key.contains(['"', '\\']));
                assert!(placement.interval.start <= placement.interval.end);
            }
            Fact::Stall(stall) => assert!(stall.start < stall.end),
            Fact::Request { request, .. } => {
                assert!(request.duration >= 0 && !request.path.contains('?'))
            }
            Fact::WebhookFailure(failure, _) => {
                let error = failure.error.redacted();
                let mut queries = error.split('?').skip(1);
                assert!(!queries.any(|query| query.starts_with(char::is_alphanumeric)));
            }
            _ => {}
        }
    }
}

pub fn read(log: &[u8], chunk: usize) {
    let mut engine = Engine::new(TimeDefaults {
        zone: jiff::tz::TimeZone::UTC,
        year: None,
    });
    let chunks: Vec<&[u8]> = log.chunks(chunk).collect();
    engine.add(Identity::default(), chunks::Chunks::new(&chunks, NOW));
    let mut spans = Spans::new([].into());
    let mut sinks = (Invariants, (Totals::default(), &mut spans));
    engine.poll(NOW);
    engine
        .read_to_end(NOW, &mut sinks, |_, _| Ok::<_, ()>(()))
        .expect("nothing is written");
    spans
        .batch
        .write_json(&mut std::io::sink())
        .expect("the spans are valid OTLP");
}

/// Reads each line of the input between the two texts, so that the fuzzer starts deep inside one parser.
pub fn read_lines_within(before: &str, input: &[u8], after: &str) {
    let lines = input
        .split(|&byte| byte == b'\n')
        .map(|line| [before.as_bytes(), line, after.as_bytes()].concat());
    read(&lines.collect::<Vec<_>>().join(&b'\n'), usize::MAX);
}
