//! The log's clock, and its records in each format.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::Truth;

pub const MICROSECONDS: &str = "%Y-%m-%dT%H:%M:%S%.6fZ";
const START: Timestamp = Timestamp::constant(1_773_043_200, 0);
/// How far the clock moves for each record, and for each line that the runtime wraps.
const RECORD_GAP: Duration = Duration::from_nanos(23_417);
const ENVELOPE_GAP: Duration = Duration::from_nanos(3_571);

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Plain,
    /// Plain, in the container runtime's envelope.
    Cri,
    /// `--logging-format=json`.
    Json,
}

pub struct Log {
    format: Format,
    pub now: Timestamp,
    pub text: String,
    pub truth: Truth,
}

impl Log {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            now: START,
            text: String::new(),
            truth: Truth::default(),
        }
    }

    /// `origin` is a severity and a caller, as in `W etcd3/watcher.go:573`. Fields make the record
    /// a structured one.
    pub fn record(&mut self, origin: &str, message: &str, fields: &[(&str, Value)]) {
        let (severity, caller) = origin.split_once(' ').expect("a severity and a caller");
        self.now += RECORD_GAP;
        self.truth.records += 1;
        self.truth.lines += message.lines().count() as u64;
        if severity == "E" {
            self.truth.error_records += 1;
        }
        let record = match self.format {
            Format::Json => self.json_record(severity, caller, message, fields),
            Format::Plain | Format::Cri => self.text_record(severity, caller, message, fields),
        };
        for line in record.lines() {
            self.line(line);
        }
    }

    /// A line of etcd. `origin` is a level and a caller.
    pub fn zap_record(&mut self, origin: &str, message: &str, fields: &[(&str, Value)]) {
        let (level, caller) = origin.split_once(' ').expect("a level and a caller");
        self.now += RECORD_GAP;
        let time = self.now.strftime(MICROSECONDS);
        let fields = json_members(fields);
        self.line(&format!(
            r#"{{"level":"{level}","ts":"{time}","caller":"{caller}","msg":"{message}"{fields}}}"#
        ));
    }

    fn json_record(
        &self,
        severity: &str,
        caller: &str,
        message: &str,
        fields: &[(&str, Value)],
    ) -> String {
        let millis = self.now.as_nanosecond() as f64 / 1e6;
        let message = Value::from(message);
        let level = if severity == "E" { "" } else { r#","v":0"# };
        let fields = json_members(fields);
        format!(r#"{{"ts":{millis},"caller":"{caller}","msg":{message}{level}{fields}}}"#)
    }

    fn text_record(
        &self,
        severity: &str,
        caller: &str,
        message: &str,
        fields: &[(&str, Value)],
    ) -> String {
        let file = caller.rsplit_once('/').map_or(caller, |(_, file)| file);
        let time = self.now.strftime("%m%d %H:%M:%S%.6f");
        let header = format!("{severity}{time}       1 {file}]");
        if fields.is_empty() {
            return format!("{header} {message}");
        }
        let fields: String = fields
            .iter()
            .map(|(key, value)| format!(" {key}={value}"))
            .collect();
        format!("{header} {message:?}{fields}")
    }

    pub fn line(&mut self, line: &str) {
        let before = self.text.len();
        if self.format == Format::Cri {
            self.now += ENVELOPE_GAP;
            self.text += &format!("{} stderr F ", self.now);
        }
        self.text += line;
        self.text.push('\n');
        self.truth.bytes += (self.text.len() - before) as u64;
    }
}

/// Each with a comma before it.
fn json_members(fields: &[(&str, Value)]) -> String {
    let member = |(key, value): &(&str, Value)| format!(r#","{key}":{value}"#);
    fields.iter().map(member).collect()
}

/// As Go prints a duration, which below a minute is as Rust does.
pub fn go_duration(duration: Duration) -> String {
    let minutes = duration.as_secs() / 60;
    match duration - Duration::from_mins(minutes) {
        rest if minutes == 0 => format!("{rest:?}"),
        rest => format!("{minutes}m{}s", rest.as_secs_f64()),
    }
}
