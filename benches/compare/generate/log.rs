//! The log's clock, and its records in each format.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::Truth;

const START: Timestamp = Timestamp::constant(1_773_043_200, 0);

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

    /// `origin` is a severity and a caller, as in `W etcd3/watcher.go:573`. Fields make the record a structured one.
    pub fn record(&mut self, origin: &str, message: &str, fields: &[(&str, Value)]) {
        let (severity, caller) = origin.split_once(' ').expect("a severity and a caller");
        self.now += Duration::from_nanos(23_417);
        self.truth.records += 1;
        self.truth.lines += message.lines().count() as u64;
        self.truth.error_records += u64::from(severity == "E");
        let record = if self.format == Format::Json {
            let millis = self.now.as_nanosecond() as f64 / 1e6;
            let level = if severity == "E" { "" } else { r#","v":0"# };
            let fields: String = fields
                .iter()
                .map(|(key, value)| format!(r#","{key}":{value}"#))
                .collect();
            format!(
                r#"{{"ts":{millis},"caller":"{caller}","msg":{}{level}{fields}}}"#,
                Value::from(message)
            )
        } else {
            let file = caller.rsplit_once('/').map_or(caller, |(_, file)| file);
            let header = format!(
                "{severity}{}       1 {file}]",
                self.now.strftime("%m%d %H:%M:%S%.6f")
            );
            let fields: String = fields
                .iter()
                .map(|(key, value)| format!(" {key}={value}"))
                .collect();
            if fields.is_empty() {
                format!("{header} {message}")
            } else {
                format!("{header} {message:?}{fields}")
            }
        };
        record.lines().for_each(|line| self.line(line));
    }

    pub fn line(&mut self, line: &str) {
        let before = self.text.len();
        if self.format == Format::Cri {
            self.now += Duration::from_nanos(3_571);
            self.text += &format!("{} stderr F ", self.now);
        }
        self.text += line;
        self.text.push('\n');
        self.truth.bytes += (self.text.len() - before) as u64;
    }
}

/// As Go prints a duration, which below a minute is as Rust does.
pub fn go_duration(duration: Duration) -> String {
    let minutes = duration.as_secs() / 60;
    match duration - Duration::from_mins(minutes) {
        rest if minutes == 0 => format!("{rest:?}"),
        rest => format!("{minutes}m{}s", rest.as_secs_f64()),
    }
}
