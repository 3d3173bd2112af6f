//! Prometheus text and OpenMetrics.
//!
//! The `prometheus` crate's encoder has no exemplars, and writes `le="1"` for `le="1.0"`.

use std::io::{self, Write};

use super::series::{Exemplar, Series};
use super::snapshot::{FamilyView, Snapshot, Value};
use crate::time::{Nanos, seconds};

/// The text is written out whenever this much has gathered.
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    OpenMetrics,
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Text => "text/plain; version=0.0.4; charset=utf-8",
            Self::OpenMetrics => {
                "application/openmetrics-text; version=1.0.0; charset=utf-8; escaping=underscores"
            }
        }
    }
}

pub fn write(snapshot: &Snapshot<'_>, format: Format, out: impl Write) -> io::Result<()> {
    let mut encoder = TextEncoder::new(format, out);
    for family in snapshot.families() {
        encoder.family(&family);
        for (labels, value) in &family.rows {
            encoder.series(labels);
            encoder.sample(value, None)?;
        }
    }
    encoder.finish()
}

/// Takes a family, then each of its series, each followed by its samples.
pub struct TextEncoder<W> {
    out: W,
    format: Format,
    text: String,
    /// The name of the current family.
    name: String,
    /// `{key="value"` for the current series, without the closing brace. Empty without labels.
    labels: String,
    /// `,le="0.6"} ` for each bucket of the current family.
    bounds: Vec<String>,
    /// A space and the timestamp of the current sample, or nothing.
    timestamp: String,
}

impl<W: Write> TextEncoder<W> {
    pub fn new(format: Format, out: W) -> Self {
        Self {
            out,
            format,
            text: String::new(),
            name: String::new(),
            labels: String::new(),
            bounds: Vec::new(),
            timestamp: String::new(),
        }
    }

    pub fn family(&mut self, family: &FamilyView<'_>) {
        let mut name = family.name;
        // OpenMetrics names a counter's family without the suffix that its samples have.
        if self.format == Format::OpenMetrics && family.type_name() == "counter" {
            name = name.strip_suffix("_total").unwrap_or(name);
        }
        self.text.extend(["# HELP ", name, " ", family.help, "\n"]);
        self.text
            .extend(["# TYPE ", name, " ", family.type_name(), "\n"]);
        family.name.clone_into(&mut self.name);
        self.bounds.clear();
    }

    pub fn series(&mut self, labels: &[(&str, &str)]) {
        self.labels.clear();
        for (index, (key, value)) in labels.iter().enumerate() {
            self.labels.push(if index == 0 { '{' } else { ',' });
            self.labels.extend([key, "=\""]);
            for character in value.chars() {
                match character {
                    '\\' | '"' => self.labels.extend(['\\', character]),
                    '\n' => self.labels.push_str("\\n"),
                    _ => self.labels.push(character),
                }
            }
            self.labels.push('"');
        }
    }

    /// `timestamp` is in seconds.
    pub fn sample(&mut self, value: &Value<'_>, timestamp: Option<i64>) -> io::Result<()> {
        self.timestamp.clear();
        if let Some(timestamp) = timestamp {
            self.timestamp
                .extend([" ", itoa::Buffer::new().format(timestamp)]);
        }
        match value {
            Value::Number(number) => self.line("", *number),
            Value::Histogram(bounds, series) => {
                self.buckets(bounds, series);
                self.line("_count", series.count as f64);
                self.line("_sum", seconds(series.sum));
            }
        }
        if self.text.len() >= BUFFER_BYTES {
            self.out.write_all(self.text.as_bytes())?;
            self.text.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.format == Format::OpenMetrics {
            self.text.push_str("# EOF\n");
        }
        self.out.write_all(self.text.as_bytes())?;
        self.out.flush()
    }

    fn line(&mut self, suffix: &str, number: f64) {
        let close = if self.labels.is_empty() { " " } else { "} " };
        self.text.extend([&*self.name, suffix, &self.labels, close]);
        push_number(&mut self.text, number);
        self.text.extend([&*self.timestamp, "\n"]);
    }

    fn buckets(&mut self, bounds: &[Nanos], series: &Series) {
        if self.bounds.is_empty() {
            for &bound in bounds {
                self.bounds.push(format!(",le=\"{:?}\"}} ", seconds(bound)));
            }
            self.bounds.push(",le=\"+Inf\"} ".into());
        }
        let mut digits = itoa::Buffer::new();
        let mut total = 0;
        for (bucket, bound) in self.bounds.iter().enumerate() {
            total = series
                .buckets
                .get(bucket)
                .map_or(series.count, |count| total + count);
            self.text
                .extend([&*self.name, "_bucket", &self.labels, bound]);
            self.text.extend([digits.format(total), &self.timestamp]);
            let mut exemplars = series.exemplars.iter();
            if self.format == Format::OpenMetrics
                && let Some(exemplar) = exemplars.find(|kept| usize::from(kept.bucket) == bucket)
            {
                push_exemplar(&mut self.text, exemplar);
            }
            self.text.push('\n');
        }
    }
}

/// Whole numbers are written without a fraction.
fn push_number(text: &mut String, number: f64) {
    if number.fract() == 0.0 && number.abs() < 1e18 {
        text.push_str(itoa::Buffer::new().format(number as i64));
    } else {
        text.push_str(zmij::Buffer::new().format(number));
    }
}

fn push_exemplar(text: &mut String, exemplar: &Exemplar) {
    let trace = const_hex::const_encode::<16, false>(&exemplar.ids.trace().to_bytes());
    let span = const_hex::const_encode::<8, false>(&exemplar.ids.span().to_bytes());
    text.extend([
        " # {trace_id=\"",
        trace.as_str(),
        "\",span_id=\"",
        span.as_str(),
        "\"} ",
    ]);
    push_number(text, seconds(exemplar.length));
    text.push(' ');
    push_number(text, seconds(exemplar.time));
}
