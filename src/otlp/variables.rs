//! Reads variables by the rules of the OpenTelemetry specification.

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;

/// A source of variables, which is the environment outside of tests.
#[derive(Clone, Copy)]
pub struct Variables<'a>(pub &'a dyn Fn(&str) -> Option<String>);

pub const ENVIRONMENT: Variables<'static> = Variables(&|name| std::env::var(name).ok());

/// A variable that is set.
pub struct Variable {
    pub name: String,
    pub value: String,
}

impl Variables<'_> {
    /// An empty variable counts as unset.
    pub fn get(self, name: &str) -> Option<Variable> {
        let value = self.0(name)?.trim().to_owned();
        if value.is_empty() {
            return None;
        }
        let name = name.to_owned();
        Some(Variable { name, value })
    }
}

impl Variable {
    pub fn is(&self, word: &str) -> bool {
        self.value.eq_ignore_ascii_case(word)
    }

    /// The error does not quote the value, which may be a secret.
    pub fn parse<T>(&self, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        parse(&self.value).with_context(|| format!("{} must be {expected}", self.name))
    }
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
        let variable = Variables(&|_| Some(" TRUE ".into())).get("A").unwrap();
        assert!(variable.is("true"));
    }

    #[test]
    fn pairs_are_trimmed_and_decoded() {
        let expected = vec![("a".into(), "x,y".into()), ("b".into(), "c=d".into())];
        assert_eq!(pairs(" a = x%2Cy ,b=c=d,"), Some(expected));
        assert_eq!(pairs("a=1,b"), None);
        assert_eq!(pairs("a=%ff"), None);
    }
}
