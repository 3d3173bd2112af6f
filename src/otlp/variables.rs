//! Reads variables by the rules of the OpenTelemetry specification.

use std::num::NonZeroUsize;

use percent_encoding::percent_decode_str;
use tracing::warn;

/// A source of variables, which is the environment outside of tests.
#[derive(Clone, Copy)]
pub struct Variables<'a>(pub &'a dyn Fn(&str) -> Option<String>);

pub const ENVIRONMENT: Variables<'static> = Variables(&|name| std::env::var(name).ok());

impl Variables<'_> {
    /// An empty variable counts as unset.
    pub fn get(self, name: &str) -> Option<String> {
        let value = self.0(name)?.trim().to_owned();
        if value.is_empty() {
            return None;
        }
        Some(value)
    }

    /// A value that `parse` does not take gets a warning, and then counts as unset. The warning does
    /// not quote the value, which may be a secret.
    pub fn parse<T>(self, name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
        let parsed = parse(&self.get(name)?);
        if parsed.is_none() {
            warn!("{name} is ignored, because it must be {expected}");
        }
        parsed
    }

    /// Whether a list of exporters has `otlp` (`true`) or `none` (`false`). Others get a warning.
    pub fn exports_otlp(self, name: &str) -> Option<bool> {
        let mut exports_otlp = None;
        for exporter in self.get(name)?.to_lowercase().split(',') {
            match exporter.trim() {
                "otlp" => exports_otlp = Some(true),
                "none" => exports_otlp = exports_otlp.or(Some(false)),
                // The metrics are always served to Prometheus.
                "prometheus" | "" => {}
                other => warn!("{other:?} in {name} is ignored, because it must be otlp or none"),
            }
        }
        exports_otlp
    }
}

pub const BOOLEAN: &str = "true or false";

pub fn boolean(text: &str) -> Option<bool> {
    text.to_lowercase().parse().ok()
}

pub const POSITIVE: &str = "a positive number";

pub fn positive(text: &str) -> Option<usize> {
    text.parse().ok().map(NonZeroUsize::get)
}

pub const PAIRS: &str = "key=value pairs joined by commas";

/// Reads `key=value,key=value`, where the values are percent-encoded.
pub fn pairs(list: &str) -> Option<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for pair in list.split(',').filter(|pair| !pair.trim().is_empty()) {
        let (key, value) = pair.split_once('=')?;
        let value = percent_decode_str(value.trim()).decode_utf8().ok()?;
        pairs.push((key.trim().to_owned(), value.into_owned()));
    }
    Some(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_variable_is_unset() {
        assert!(Variables(&|_| Some(" ".into())).get("A").is_none());
        let variables = Variables(&|_| Some(" TRUE ".into()));
        assert_eq!(variables.parse("A", BOOLEAN, boolean), Some(true));
    }

    #[test]
    fn unsupported_exporters_are_ignored() {
        for (list, expected) in [
            ("console, OTLP", Some(true)),
            ("None", Some(false)),
            ("zipkin", None),
        ] {
            let lookup = |_: &str| Some(list.to_owned());
            assert_eq!(Variables(&lookup).exports_otlp("A"), expected, "{list}");
        }
    }

    #[test]
    fn pairs_are_trimmed_and_decoded() {
        let expected = vec![("a".into(), "x,y".into()), ("b".into(), "c=d".into())];
        assert_eq!(pairs(" a = x%2Cy ,b=c=d,"), Some(expected));
        assert_eq!(pairs("a=1,b"), None);
        assert_eq!(pairs("a=%ff"), None);
    }
}
