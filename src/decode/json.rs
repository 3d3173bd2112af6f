//! The members of a JSON object, whose values stay as raw text until they are needed.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use crate::text::{split_quoted, unescape};

/// An audit event has fewer members than this, so reading one needs no allocation for them.
const INLINE_MEMBERS: usize = 20;

/// Each member's name, and its value as JSON.
#[derive(Default)]
pub struct Object<'a>(SmallVec<[(&'a str, &'a str); INLINE_MEMBERS]>);

impl<'a> Object<'a> {
    /// Reads the object that `text` starts with. Anything may follow it.
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()
    }

    /// Reads the object that `text` starts with, and returns it with the text after it.
    pub fn split(text: &'a str) -> Option<(Self, &'a str)> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        let object = values.next()?.ok()?;
        Some((object, &text[values.byte_offset()..]))
    }

    pub fn members(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().copied()
    }

    pub fn as_slice(&self) -> &[(&'a str, &'a str)] {
        &self.0
    }

    /// A member's value as JSON.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        let (_, value) = self.members().find(|(name, _)| *name == key)?;
        Some(value)
    }

    /// A string member, or empty.
    pub fn string(&self, key: &str) -> Cow<'a, str> {
        self.get(key).map(string).unwrap_or_default()
    }

    /// An object member, or empty.
    pub fn object(&self, key: &str) -> Self {
        self.get(key).and_then(Self::parse).unwrap_or_default()
    }
}

/// The text of a JSON string. Any other value stands for itself.
pub fn string(value: &str) -> Cow<'_, str> {
    value
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .map_or(Cow::Borrowed(value), unescape)
}

/// Like [`string`], but a list of one string stands for that string, as in Elasticsearch's `fields`.
pub fn only_string(value: &str) -> Cow<'_, str> {
    if let Some(list) = value.strip_prefix('[')
        && let Some(after_quote) = list.trim_ascii_start().strip_prefix('"')
        && let (escaped, rest) = split_quoted(after_quote)
        && rest.trim_ascii() == "]"
    {
        return unescape(escaped);
    }
    string(value)
}

/// The first element of an array of strings that need no escapes. Other text stands for itself.
pub fn first_string(list: &str) -> &str {
    match list.strip_prefix('[') {
        Some(elements) => elements.split('"').nth(1).unwrap_or_default(),
        None => list,
    }
}

/// Whether the text is exactly one JSON value.
pub fn is_valid(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// The elements of the array that `text` is.
pub fn elements(text: &str) -> impl Iterator<Item = &str> {
    serde_json::from_str::<Vec<&RawValue>>(text)
        .unwrap_or_default()
        .into_iter()
        .map(RawValue::get)
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut object = Object::default();
                while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                    object.0.push((key.get().trim_matches('"'), value.get()));
                }
                Ok(object)
            }
        }
        deserializer.deserialize_map(Members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_are_read_on_demand() {
        let object = Object::parse(r#"{"a": "x\ny", "b": {"c": 7}, "d": [1, "2"]},"#).unwrap();
        assert_eq!(object.string("a"), "x\ny");
        assert_eq!(object.object("b").string("c"), "7");
        assert_eq!(object.string("missing"), "");
        assert_eq!(
            elements(object.get("d").unwrap()).collect::<Vec<_>>(),
            ["1", "\"2\""]
        );
    }
}
