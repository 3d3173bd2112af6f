//! JSON streams, wrappers, rows and audit tables. Neither the chunks in which the bytes come, nor a
//! restart after each chunk, may change the records.

#![no_main]

use apiserver_log_exporter::decode::{Decoder, Lines, Records};
use apiserver_log_exporter::model::{Origin, Record};

struct Descriptions(Vec<String>);

impl Records for Descriptions {
    fn record(&mut self, origin: &Origin<'_>, record: Record<'_>) {
        self.0.push(format!("{origin:?} {record:?}"));
    }
}

fn decode(input: &[u8], chunk_bytes: usize) -> Vec<String> {
    let mut records = Descriptions(Vec::new());
    let mut lines = Lines::default();
    let mut decoder = Decoder::default();
    for chunk in input.chunks(chunk_bytes) {
        lines.feed(chunk, &mut |line| decoder.line(line, &mut records));
        lines = Lines::restore(lines.save());
        decoder = Decoder::restore(decoder.save());
    }
    lines.end_line(&mut |line| decoder.line(line, &mut records));
    decoder.flush(&mut records);
    records.0
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    assert_eq!(
        decode(input, usize::MAX),
        decode(input, 16 + input.len() % 97)
    );
});
