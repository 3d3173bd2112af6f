//! Prometheus text and OpenMetrics. The `prometheus` crate's encoder has no exemplars, and writes `le="1"` for `le="1.0"`.

use std::io::{self, Write};

use super::snapshot::{FamilyView, Snapshot, Value};
use crate::time::{Nanos, seconds};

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
    let mut writer = Writer::new(format, out);
    for family in snapshot.families() {
        writer.family(&family);
        for (labels, value) in &family.rows {
            writer.series(labels);
            writer.sample(value, None)?;
        }
    }
    writer.finish()
}

pub struct Writer<W> {
    out: W,
    format: Format,
    text: String,
    name: String,
    /// `{key="value"`, without the closing brace; empty without labels.
    labels: String,
    /// `,le="0.6"} ` for each bucket of the family.
    bounds: Vec<String>,
}

impl<W: Write> Writer<W> {
    pub fn new(format: Format, out: W) -> Self {
        Self {
            out,
            format,
            text: String::new(),
            name: String::new(),
            labels: String::new(),
            bounds: Vec::new(),
        }
    }

    pub fn family(&mut self, family: &FamilyView<'_>) {
        let is_bare = self.format == Format::OpenMetrics && family.type_name() == "counter";
        let name = family
            .name
            .strip_suffix("_total")
            .filter(|_| is_bare)
            .unwrap_or(family.name);
        self.text.extend([
            "# HELP ",
            name,
            " ",
            family.help,
            "\n# TYPE ",
            name,
            " ",
            family.type_name(),
            "\n",
        ]);
        family.name.clone_into(&mut self.name);
        self.bounds.clear();
    }

    pub fn series(&mut self, labels: &[(&str, &str)]) {
        self.labels.clear();
        for (index, (key, value)) in labels.iter().enumerate() {
            self.labels
                .extend([if index == 0 { "{" } else { "," }, key, "=\""]);
            if value.contains(['\\', '"', '\n']) {
                self.labels.push_str(
                    &value
                        .replace('\\', "\\\\")
                        .replace('"', "\\\"")
                        .replace('\n', "\\n"),
                );
            } else {
                self.labels.push_str(value);
            }
            self.labels.push('"');
        }
    }

    /// `timestamp` is in seconds.
    pub fn sample(&mut self, value: &Value<'_>, timestamp: Option<i64>) -> io::Result<()> {
        let (mut digits, mut stamp) = (itoa::Buffer::new(), itoa::Buffer::new());
        let end = timestamp.map_or(["", ""], |timestamp| [" ", stamp.format(timestamp)]);
        let close = if self.labels.is_empty() { " " } else { "} " };
        let Self {
            text, name, labels, ..
        } = self;
        match value {
            Value::Number(number) => {
                text.extend([name, &**labels, close]);
                push_number(text, *number);
            }
            Value::Histogram(bounds, series) => {
                if self.bounds.is_empty() {
                    let finite = bounds
                        .iter()
                        .map(|&bound| format!(",le=\"{:?}\"}} ", seconds(bound)));
                    self.bounds.extend(finite.chain([",le=\"+Inf\"} ".into()]));
                }
                let mut total = 0;
                for (bucket, bound) in self.bounds.iter().enumerate() {
                    total = series
                        .buckets
                        .get(bucket)
                        .map_or(series.count, |count| total + count);
                    text.extend([
                        name,
                        "_bucket",
                        labels,
                        bound,
                        digits.format(total),
                        end[0],
                        end[1],
                    ]);
                    let exemplar = series
                        .exemplars
                        .iter()
                        .find(|exemplar| usize::from(exemplar.bucket) == bucket);
                    if let Some(exemplar) = exemplar.filter(|_| self.format == Format::OpenMetrics)
                    {
                        push_exemplar(text, exemplar.ids, exemplar.length, exemplar.time);
                    }
                    text.push('\n');
                }
                text.extend([
                    name,
                    "_count",
                    labels,
                    close,
                    digits.format(series.count),
                    end[0],
                    end[1],
                    "\n",
                ]);
                text.extend([name, "_sum", labels, close]);
                push_number(text, seconds(series.sum));
            }
        }
        text.extend([end[0], end[1], "\n"]);
        if text.len() >= 256 << 10 {
            self.out.write_all(text.as_bytes())?;
            text.clear();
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
}

fn push_number(text: &mut String, number: f64) {
    if number.fract() == 0.0 && number.abs() < 1e18 {
        text.push_str(itoa::Buffer::new().format(number as i64));
    } else {
        text.push_str(zmij::Buffer::new().format(number));
    }
}

fn push_exemplar(text: &mut String, ids: crate::model::Ids, length: Nanos, time: Nanos) {
    let (trace, span) = (
        const_hex::const_encode::<16, false>(&ids.trace().to_bytes()),
        const_hex::const_encode::<8, false>(&ids.span().to_bytes()),
    );
    text.extend([
        " # {trace_id=\"",
        trace.as_str(),
        "\",span_id=\"",
        span.as_str(),
        "\"} ",
    ]);
    push_number(text, seconds(length));
    text.push(' ');
    push_number(text, seconds(time));
}
