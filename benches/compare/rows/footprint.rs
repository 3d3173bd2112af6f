//! What one apiserver costs Prometheus and the collector.
//!
//! Series are the samples on its page, every bucket counted. They grow with the kinds of work that have been slow, so
//! a short log shows a usual server, and a long one a server on which everything has been slow at some time.
//! The page is zipped here, at the fastest level. Spans are counted as the receiver gets them, uncompressed.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::Bench;
use crate::inputs::Kind;
use crate::receiver::Receiver;
use crate::table::{Row, Table};

pub fn add(bench: &Bench, table: &mut Table) {
    let long = bench.megabytes;
    for (kind, megabytes) in [
        (Kind::PLAIN_1, 1),
        (Kind::PLAIN_70, 1),
        (Kind::PLAIN_70, long),
        (Kind::VERBOSE, long),
    ] {
        table.add(
            &format!("footprint/series/{}-{megabytes}MB", kind.name),
            || {
                let input = bench.inputs.log(kind, megabytes)?;
                let (_, page) = bench.exporter.replay(&input, &[])?;
                let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
                zipped.write_all(page.0.as_bytes())?;
                let (series, traces) = (page.series().count(), input.truth.traces);
                let (size, zipped) = (page.0.len() / 1000, zipped.finish()?.len() / 1000);
                Ok(vec![Row::new(
                    "",
                    format!(
                        "{series} series after {traces} traces, {size} kB, {zipped} kB gzipped"
                    ),
                )])
            },
        );
    }
    table.add("footprint/spans", || {
        let (input, receiver) = (bench.inputs.log(Kind::PLAIN_70, 1)?, Receiver::start()?);
        let (_, page) = bench.exporter.replay(&input, &[receiver.flag()])?;
        receiver.check(&input.truth, &page)?;
        let (spans, bytes) = (receiver.spans() as f64, receiver.bytes() as f64);
        let (per_trace, per_span) = (spans / input.truth.traces as f64, bytes / spans);
        Ok(vec![Row::new(
            "",
            format!("{per_trace:.1} spans a trace, {per_span:.0} bytes a span"),
        )])
    });
}
