//! An entry of a log store's export: a message among other named values, which are the members of
//! a JSON object or the cells of a CSV row.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::envelope::Envelope;
use super::json::{self, Object};
use crate::model::{EnvelopeTime, Severity};
use crate::text::{clip, split_at_byte};
use crate::time::{LATEST, MILLI, Nanos, SECOND};

/// How many levels of objects within an entry are searched for its parts.
const NESTING: u8 = 2;
const MICRO: Nanos = MILLI / 1000;

/// What a named value tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Message,
    Time,
    Pod,
    Host,
    Program,
    Severity,
    File,
    Stream,
}

/// What stores call each part, the most trusted name first. Only the letters and digits of a name
/// count, in any case, and of a dotted path only its end.
const NAMES: [(Part, &[&str]); 8] = [
    (
        Part::Message,
        &[
            "log",
            "message",
            "textpayload",
            "logs",
            "logmessage",
            "msg",
            "raw",
            "body",
            "line",
            "properties",
        ],
    ),
    (
        Part::Time,
        &[
            "time",
            "timestamp",
            "timegenerated",
            "realtimetimestamp",
            "date",
        ],
    ),
    (
        Part::Pod,
        &["pod", "podname", "pods", "logstreamname", "logstream"],
    ),
    (Part::Host, &["hostname"]),
    (
        Part::Program,
        &[
            "containername",
            "container",
            "componentname",
            "component",
            "category",
            "syslogidentifier",
        ],
    ),
    (Part::Severity, &["severity", "level"]),
    (Part::File, &["file"]),
    (Part::Stream, &["stream"]),
];

/// What a name stands for.
#[derive(Clone, Copy)]
pub struct Meaning {
    pub part: Part,
    /// The name's place among the part's names. The lowest is trusted most.
    rank: usize,
}

pub fn meaning(name: &str) -> Option<Meaning> {
    // Azure's portal puts the zone after a column's name: `TimeGenerated [UTC]`.
    let name = name.rsplit('.').next()?.split(" [").next()?;
    let letters: SmallVec<[u8; 32]> = name
        .bytes()
        .filter(u8::is_ascii_alphanumeric)
        .map(|byte| byte.to_ascii_lowercase())
        .collect();
    NAMES.iter().find_map(|&(part, names)| {
        let rank = names
            .iter()
            .position(|known| known.as_bytes() == &*letters)?;
        Some(Meaning { part, rank })
    })
}

struct Value<'a> {
    rank: usize,
    text: Cow<'a, str>,
}

/// The most trusted value of each part.
#[derive(Default)]
pub struct Entry<'a> {
    values: [Option<Value<'a>>; NAMES.len()],
}

impl<'a> Entry<'a> {
    pub fn from_json(object: &Object<'a>) -> Self {
        let mut entry = Self::default();
        entry.add_members(object, NESTING);
        entry
    }

    fn add_members(&mut self, object: &Object<'a>, levels: u8) {
        for (name, value) in object.members() {
            if !value.starts_with('{') {
                self.add(name, || json::string(value));
            } else if levels > 0
                && let Some(inner) = Object::parse(value)
            {
                self.add_members(&inner, levels - 1);
            }
        }
    }

    /// Keeps the value, unless it is empty or a more trusted name has given the same part.
    pub fn add(&mut self, name: &str, value: impl FnOnce() -> Cow<'a, str>) {
        let Some(Meaning { part, rank }) = meaning(name) else {
            return;
        };
        let slot = &mut self.values[part as usize];
        if slot.as_ref().is_some_and(|known| known.rank <= rank) {
            return;
        }
        let text = value();
        if !matches!(text.as_ref(), "" | "null") {
            *slot = Some(Value { rank, text });
        }
    }

    pub fn get(&self, part: Part) -> Option<&str> {
        let value = self.values[part as usize].as_ref()?;
        Some(&value.text)
    }

    /// Adds who wrote the message, and when, to what the outer envelopes have said.
    pub fn describe<'b>(&'b self, outer: &Envelope<'b>) -> Envelope<'b> {
        let mut envelope = *outer;
        if let Some(time) = self.get(Part::Time) {
            envelope.time = epoch(time).map_or(EnvelopeTime::Text(time), EnvelopeTime::Unix);
        }
        if let Some(pod) = self.get(Part::Pod) {
            envelope.set_pod(pod);
        } else if let Some(host) = self.get(Part::Host) {
            envelope.set_host(host);
        }
        if let Some(program) = self.get(Part::Program) {
            envelope.set_program(program);
        }
        envelope
    }
}

/// Reads a time since 1970, to the microsecond. The number of digits tells its unit.
pub fn epoch(number: &str) -> Option<Nanos> {
    const NANOSECOND_DIGITS: usize = 9;
    let (whole, fraction) = split_at_byte(number, b'.').unwrap_or((number, "0"));
    let unit = match whole.len() {
        10 => SECOND,
        13 => MILLI,
        16 => MICRO,
        19 => 1,
        _ => return None,
    };
    let fraction = clip(fraction, NANOSECOND_DIGITS);
    let numerator = Nanos::from(fraction.parse::<u32>().ok()?);
    let part = numerator * unit / Nanos::pow(10, fraction.len() as u32);
    let whole: Nanos = whole.parse().ok()?;
    let nanos = whole.checked_mul(unit)?.checked_add(part)?;
    if !(0..LATEST).contains(&nanos) {
        return None;
    }
    Some(nanos - nanos % MICRO)
}

/// Reads a level such as `warn`, `ERROR` or `Critical`.
pub fn severity(name: &str) -> Severity {
    match name.as_bytes().first().map(u8::to_ascii_uppercase) {
        Some(b'W') => Severity::Warning,
        Some(b'E') => Severity::Error,
        Some(b'F' | b'C') => Severity::Fatal,
        _ => Severity::Info,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_trusted_name_with_a_value_wins() {
        let json = r#"{"msg":"c","log":null,"a":{"@Message":"b"},"TimeGenerated [UTC]":"t"}"#;
        let entry = Entry::from_json(&Object::parse(json).unwrap());
        assert_eq!(entry.get(Part::Message), Some("b"));
        assert_eq!(entry.get(Part::Time), Some("t"));
        assert_eq!(entry.get(Part::Pod), None);
    }

    #[test]
    fn an_epoch_is_read_in_any_unit() {
        for number in [
            "1738060304.412649",
            "1738060304412.6492",
            "1738060304412649",
            "1738060304412649321",
        ] {
            assert_eq!(epoch(number), Some(1_738_060_304_412_649_000), "{number}");
        }
        for number in ["17380603", "2027-01-02", "9999999999999999999"] {
            assert_eq!(epoch(number), None, "{number}");
        }
    }
}
