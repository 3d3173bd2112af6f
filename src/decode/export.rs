//! An entry of a log store's export: a message among other named values, as JSON members or CSV columns.

use std::borrow::Cow;

use super::Envelope;
use super::json::{self, Object};
use crate::model::{EnvelopeTime, Severity};
use crate::text::digits::{POWERS_OF_TEN, leading_number};
use crate::text::programs::is_foreign;
use crate::text::split_at_byte;
use crate::time::{LATEST, Nanos, SECOND};

#[derive(Clone, Copy, PartialEq, Eq)]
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

/// What stores call each part, the most trusted name first. Case, `@`, `_` and a dotted path do not count.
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

/// The part that a name stands for, and how little that name is trusted.
pub fn part(name: &str) -> Option<(Part, usize)> {
    let name = name.rsplit('.').next()?.split(" [").next()?;
    let letters = || {
        name.bytes()
            .filter(u8::is_ascii_alphanumeric)
            .map(|byte| byte.to_ascii_lowercase())
    };
    NAMES.iter().find_map(|(part, names)| {
        Some((
            *part,
            names.iter().position(|known| letters().eq(known.bytes()))?,
        ))
    })
}

#[derive(Default)]
pub struct Entry<'a> {
    parts: [Option<(usize, Cow<'a, str>)>; NAMES.len()],
}

impl<'a> Entry<'a> {
    pub fn from_json(object: &Object<'a>) -> Self {
        let mut entry = Self::default();
        entry.add_members(object, 2);
        entry
    }

    fn add_members(&mut self, object: &Object<'a>, depth: u8) {
        for (name, value) in object.members() {
            if !value.starts_with('{') {
                self.add(name, || json::string(value));
            } else if let Some(inner) = (depth > 0).then(|| Object::parse(value)).flatten() {
                self.add_members(&inner, depth - 1);
            }
        }
    }

    pub fn add(&mut self, name: &str, value: impl FnOnce() -> Cow<'a, str>) {
        let Some((part, doubt)) = part(name) else {
            return;
        };
        let slot = &mut self.parts[part as usize];
        if slot.as_ref().is_none_or(|(known, _)| doubt < *known) {
            let value = value();
            if !matches!(value.as_ref(), "" | "null") {
                *slot = Some((doubt, value));
            }
        }
    }

    pub fn get(&self, part: Part) -> Option<&str> {
        self.parts[part as usize]
            .as_ref()
            .map(|(_, value)| value.as_ref())
    }

    /// Adds who wrote the message, and when.
    pub fn describe<'b>(&'b self, envelope: &mut Envelope<'b>) {
        if let Some(time) = self.get(Part::Time) {
            envelope.time = epoch(time).map_or(EnvelopeTime::Text(time), EnvelopeTime::Unix);
        }
        match (self.get(Part::Pod), self.get(Part::Host)) {
            (Some(pod), _) => envelope.set_pod(pod),
            (None, Some(host)) => envelope.set_host(host),
            (None, None) => {}
        }
        if let Some(program) = self.get(Part::Program) {
            envelope.origin.is_foreign = is_foreign(program);
        }
    }
}

/// Time since 1970 in seconds or in any thousandth of them, told apart by size, to the microsecond.
pub fn epoch(number: &str) -> Option<Nanos> {
    let (whole, fraction) = split_at_byte(number, b'.').unwrap_or((number, "0"));
    let unit = match whole.len() {
        10 => SECOND,
        13 => SECOND / 1_000,
        16 => SECOND / 1_000_000,
        19 => 1,
        _ => return None,
    };
    let (fraction, places) = leading_number(&fraction.as_bytes()[..fraction.len().min(9)])?;
    let part = fraction * unit / POWERS_OF_TEN[places];
    let nanos = whole
        .parse::<Nanos>()
        .ok()?
        .checked_mul(unit)?
        .checked_add(part)?;
    (0..LATEST).contains(&nanos).then_some(nanos / 1000 * 1000)
}

pub fn severity(name: &str) -> Severity {
    match name
        .bytes()
        .next()
        .map(|initial| initial.to_ascii_uppercase())
    {
        Some(b'W') => Severity::Warning,
        Some(b'E') => Severity::Error,
        Some(b'F' | b'C') => Severity::Fatal,
        _ => Severity::Info,
    }
}
