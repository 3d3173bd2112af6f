//! Decodes text for the unit tests of the forms.

use super::{Decoder, Lines, Records};
use crate::checkpoint::Decoding;
use crate::model::{DatastoreLine, Origin, Record};
use crate::text::programs::is_foreign;

/// A line of klog's, which decodes to `info a.go up`.
pub const UP: &str = "I0102 08:52:06.635007       1 a.go:7] up";

struct Descriptions(Vec<String>);

impl Records for Descriptions {
    fn record(&mut self, origin: &Origin<'_>, record: Record<'_>) {
        let what = match record {
            Record::Message(message) => {
                let severity = message.severity.label();
                format!("{severity} {} {}", message.file, message.text)
            }
            Record::TraceLine(line) => line.to_owned(),
            Record::Audit(event) => format!("audit {} {}", event.id, event.stage),
            Record::Datastore(line) => describe_datastore(line),
            Record::Unsupported(advice) => format!("unsupported {advice}"),
            Record::ErrorValue { file, text } => format!("value {file} {text}"),
            Record::Section => "section".to_owned(),
            Record::Crash(..) => "crash".to_owned(),
            Record::Oversized => "oversized".to_owned(),
            Record::Unrecognized(line, _) => format!("unrecognized {line}"),
        };
        let mut who = String::new();
        if is_foreign(if origin.program.is_empty() {
            origin.pod
        } else {
            origin.program
        }) {
            who.push_str("foreign ");
        }
        let name = if origin.pod.is_empty() {
            origin.host
        } else {
            origin.pod
        };
        if !name.is_empty() {
            who.extend([name, ": "]);
        }
        self.0.push(who + &what);
    }
}

fn describe_datastore(line: &DatastoreLine<'_>) -> String {
    let severity = line.severity.label();
    let mut text = format!("{} {severity} {}", line.product.label(), line.message);
    for (name, _) in line.fields {
        if !["level", "ts", "caller", "msg"].contains(name) {
            text.extend([" ", name, "=", &line.field(name)]);
        }
    }
    text
}

/// Describes each record of the log. All state passes through its stored form after each line.
pub fn decode(log: impl AsRef<[u8]>) -> Vec<String> {
    decode_after(Decoding::default(), log)
}

/// Like [`decode`], but goes on from a checkpoint.
pub fn decode_after(saved: Decoding, log: impl AsRef<[u8]>) -> Vec<String> {
    let mut records = Descriptions(Vec::new());
    let mut decoder = Decoder::restore(saved);
    let mut lines = Lines::default();
    let mut decode_line = |line: super::Line<'_>| {
        decoder.line(line, &mut records);
        decoder = Decoder::restore(decoder.save());
    };
    lines.feed(log.as_ref(), &mut decode_line);
    lines.end_line(&mut decode_line);
    decoder.flush(&mut records);
    records.0
}
