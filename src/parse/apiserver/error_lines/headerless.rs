//! Lines without a klog header that tell of trouble: those of Go's HTTP server, and the rest of a
//! gRPC record that has several lines.

use crate::model::{EnvelopeTime, Message, Severity, Stamp};
use crate::text::between;

const PREFACE_ERROR: &str = "http2: server: error reading preface";

/// The members of the address that gRPC 1.45 to 1.55 prints as indented JSON.
const DIAL_MEMBERS: [&str; 5] = [
    "\"ServerName\": ",
    "\"Attributes\": ",
    "\"BalancerAttributes\": ",
    "\"Type\": ",
    "\"Metadata\": ",
];

pub enum Headerless<'a> {
    /// A record of its own.
    Record(Message<'a>),
    /// The address of the failed dial above.
    DialAddress(&'a str),
    /// The error of the failed dial above.
    DialError(Message<'a>),
    /// A line that adds nothing to the record above.
    Detail,
}

pub fn opens_dial(text: &str) -> bool {
    text.ends_with("createTransport failed to connect to {")
}

/// Whether the line is one that this file knows.
pub fn is_error_line(line: &str) -> bool {
    read(line, EnvelopeTime::Unknown).is_some()
}

pub fn read<'a>(line: &'a str, envelope: EnvelopeTime<'a>) -> Option<Headerless<'a>> {
    if let Some(address) = line.strip_prefix("\"Addr\": \"") {
        return Some(Headerless::DialAddress(address.split('"').next()?));
    }
    if line.starts_with("}. Err: ") {
        return Some(Headerless::DialError(warning("logging.go", line)));
    }
    if DIAL_MEMBERS.iter().any(|member| line.starts_with(member)) {
        return Some(Headerless::Detail);
    }
    // An audit backend's error lists the events that were lost.
    if line == "Impacted events:" || line.contains("Z AUDIT: id=\"") {
        return Some(Headerless::Detail);
    }
    let mut message = warning("log.go", &line[line.find(PREFACE_ERROR)?..]);
    let time = between(line, "time=\"", &['"']).or_else(|| between(line, "\"ts\":\"", &['"']));
    message.stamp.envelope = time.map_or(envelope, EnvelopeTime::Text);
    Some(Headerless::Record(message))
}

fn warning<'a>(file: &'a str, text: &'a str) -> Message<'a> {
    Message {
        severity: Severity::Warning,
        stamp: Stamp::default(),
        file,
        text,
    }
}
