//! What one apiserver costs Prometheus and the collector.
//!
//! Series are the samples on its page, every bucket counted. They grow with the kinds of work that
//! have been slow, so a short log shows a usual server, and a long one a server on which everything
//! has been slow at some time. The page is zipped here, at the fastest level. Spans are counted as
//! the receiver gets them, uncompressed.

use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::Bench;
use crate::inputs::LogKind;
use crate::receiver::Receiver;
use crate::table::{ResultTable, Row};

pub fn add(bench: &Bench, table: &mut ResultTable) {
    let long = bench.megabytes;
    for (kind, megabytes) in [
        (LogKind::PLAIN_1, 1),
        (LogKind::PLAIN_70, 1),
        (LogKind::PLAIN_70, long),
        (LogKind::VERBOSE, long),
    ] {
        let name = format!("footprint/series/{}-{megabytes}MB", kind.name);
        table.add(&name, || measure_series(bench, kind, megabytes));
    }
    table.add("footprint/spans", || measure_spans(bench));
}

fn measure_series(bench: &Bench, kind: LogKind, megabytes: u64) -> Result<Vec<Row>> {
    let input = bench.inputs.log(kind, megabytes)?;
    let (_, page) = bench.exporter.replay(&input, &[])?;
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(page.0.as_bytes())?;
    let series = page.series().count();
    let traces = input.truth.traces;
    let size = page.0.len() / 1000;
    let zipped = encoder.finish()?.len() / 1000;
    let figure = format!("{series} series after {traces} traces, {size} kB, {zipped} kB gzipped");
    Ok(vec![Row::new("", figure)])
}

fn measure_spans(bench: &Bench) -> Result<Vec<Row>> {
    let input = bench.inputs.log(LogKind::PLAIN_70, 1)?;
    let receiver = Receiver::start()?;
    let (_, page) = bench.exporter.replay(&input, &[receiver.flag()])?;
    receiver.check(&input.truth, &page)?;
    let spans = receiver.spans() as f64;
    let per_trace = spans / input.truth.traces as f64;
    let per_span = receiver.bytes() as f64 / spans;
    let figure = format!("{per_trace:.1} spans a trace, {per_span:.0} bytes a span");
    Ok(vec![Row::new("", figure)])
}
