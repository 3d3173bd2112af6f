//! One JSON object's members, with their values left as they stand until someone asks.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use crate::text::unescape;

#[derive(Default)]
pub struct Object<'a>(SmallVec<[(&'a str, &'a str); 20]>);

impl<'a> Object<'a> {
    /// Reads the object that `text` starts with; in an array a comma follows it.
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()
    }

    pub fn members(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().copied()
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.members()
            .find(|member| member.0 == key)
            .map(|member| member.1)
    }

    /// A string member, or empty.
    #[inline]
    pub fn string(&self, key: &str) -> Cow<'a, str> {
        self.get(key).map(string).unwrap_or_default()
    }

    /// An object member, or empty.
    pub fn object(&self, key: &str) -> Self {
        self.get(key).and_then(Self::parse).unwrap_or_default()
    }
}

/// The text of a JSON string; any other value stands for itself.
#[inline]
pub fn string(value: &str) -> Cow<'_, str> {
    value
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .map_or(Cow::Borrowed(value), unescape)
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
