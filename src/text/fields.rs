//! Splits the fields of a trace.
//!
//! They are `key:value`, joined by commas with no escaping, so values hold commas and colons too. A
//! value ends at the next comma that is followed by a word and a colon. Clients choose some values,
//! such as the user agent, and could forge fields that way. Such a value therefore ends only at a
//! key that the apiserver prints after it.

use std::ops::Range;

use memchr::{Memchr, memchr_iter};

use crate::limits::LINE_FIELDS;

const LONGEST_KEY: usize = 63;

/// The keys that are read, or that decide where a value ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Accept,
    AuditId,
    Client,
    Name,
    Protocol,
    Resource,
    Subresource,
    Url,
    UserAgent,
    Verb,
    /// Its value is free text, and always the last.
    Last,
    Other,
}

impl Key {
    /// It is `None` if the text between a comma and a colon is no key.
    fn of(text: &[u8]) -> Option<Self> {
        Some(match text {
            b"accept" => Self::Accept,
            b"audit-id" => Self::AuditId,
            b"client" => Self::Client,
            b"name" => Self::Name,
            b"protocol" => Self::Protocol,
            b"resource" | b"custom-resource-definition" => Self::Resource,
            b"subresource" => Self::Subresource,
            b"url" => Self::Url,
            b"user-agent" => Self::UserAgent,
            b"verb" => Self::Verb,
            b"err" | b"error" | b"encoder" | b"Reason" => Self::Last,
            // The usual keys are quicker to match than to check.
            b"api-group" | b"api-version" | b"namespace" | b"scope" | b"key" | b"type"
            | b"group" => Self::Other,
            _ if is_word(text) => Self::Other,
            _ => return None,
        })
    }
}

fn is_word(text: &[u8]) -> bool {
    let is_key_byte =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
    text.first().is_some_and(u8::is_ascii_alphabetic)
        && text.len() <= LONGEST_KEY
        && text.iter().all(is_key_byte)
}

/// One field, and where its parts lie in the text.
pub struct Field {
    pub key: Key,
    pub name: Range<usize>,
    pub value: Range<usize>,
}

/// Text that looks like the start of a field. With only two members, it is passed in registers.
#[derive(Clone, Copy)]
struct Candidate {
    key: Key,
    colon: usize,
}

struct Fields<'a> {
    text: &'a [u8],
    commas: Memchr<'a>,
    is_request: bool,
    /// The start of the field that comes next.
    upcoming: Option<Candidate>,
    /// Where the last candidate starts.
    start: usize,
    /// How many fields have been returned.
    count: usize,
}

impl Iterator for Fields<'_> {
    type Item = Field;

    #[inline]
    fn next(&mut self) -> Option<Field> {
        let current = self.upcoming?;
        let start = self.start;
        self.count += 1;
        self.upcoming = self.field_after(current.key);
        let end = match self.upcoming {
            Some(_) => self.start - 1,
            None => self.text.len(),
        };
        Some(Field {
            key: current.key,
            name: start..current.colon,
            value: current.colon + 1..end,
        })
    }
}

impl Fields<'_> {
    fn field_after(&mut self, key: Key) -> Option<Candidate> {
        if self.count >= LINE_FIELDS {
            return None;
        }
        loop {
            self.start = self.commas.next()? + 1;
            if let Some(next) = candidate_at(self.text, self.start)
                && self.can_follow(key, next)
            {
                return Some(next);
            }
        }
    }

    fn can_follow(&self, key: Key, next: Candidate) -> bool {
        match key {
            Key::Accept => matches!(next.key, Key::AuditId | Key::Protocol),
            Key::Url => matches!(next.key, Key::UserAgent | Key::Protocol),
            Key::Name if self.is_request => next.key == Key::Subresource,
            // A user agent can hold a verb of its own, but the real one comes last.
            Key::UserAgent if self.is_request => {
                next.key == Key::Verb && !self.text[next.colon..].contains(&b',')
            }
            Key::UserAgent => matches!(next.key, Key::AuditId | Key::Client),
            Key::Last => false,
            _ => true,
        }
    }
}

#[inline]
fn candidate_at(text: &[u8], start: usize) -> Option<Candidate> {
    let rest = &text[start..];
    // A key is so short that a plain loop beats a call to `memchr`.
    let end = rest.iter().position(|&byte| matches!(byte, b':' | b','))?;
    if rest[end] != b':' {
        return None;
    }
    Some(Candidate {
        key: Key::of(&rest[..end])?,
        colon: start + end,
    })
}

#[inline]
pub fn split(text: &str) -> impl Iterator<Item = Field> {
    let bytes = text.as_bytes();
    let mut fields = Fields {
        text: bytes,
        commas: memchr_iter(b',', bytes),
        is_request: are_of_request(text),
        upcoming: candidate_at(bytes, 0),
        start: 0,
        count: 0,
    };
    if fields.upcoming.is_none() {
        fields.upcoming = fields.field_after(Key::Other);
    }
    fields
}

/// Each key with its value.
#[inline]
pub fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    split(text).map(|field| (&text[field.name], &text[field.value]))
}

/// Whether these are the fields of a request as it is printed from 1.26.
pub fn are_of_request(text: &str) -> bool {
    text.starts_with("accept:")
}

pub fn is_error(key: &str) -> bool {
    matches!(key, "err" | "error")
}

#[cfg(test)]
mod tests {
    use crate::limits::LINE_FIELDS;

    fn pairs(fields: &str) -> Vec<(&str, &str)> {
        super::pairs(fields).collect()
    }

    #[test]
    fn text_before_the_first_key_is_skipped() {
        assert_eq!(pairs("no key:1,,a:2,"), [("a", "2,")]);
        assert_eq!(pairs(""), []);
    }

    #[test]
    fn the_last_field_takes_whatever_is_past_the_limit() {
        let text = ["a:1"; LINE_FIELDS + 1].join(",");
        assert_eq!(pairs(&text).len(), LINE_FIELDS);
        assert_eq!(pairs(&text).last(), Some(&("a", "1,a:1")));
    }

    #[test]
    fn values_keep_their_commas_and_colons() {
        assert_eq!(
            pairs("resource:/v1, Resource=pods,client:::1,new-key:,err:a,b:c"),
            [
                ("resource", "/v1, Resource=pods"),
                ("client", "::1"),
                ("new-key", ""),
                ("err", "a,b:c")
            ]
        );
    }

    #[test]
    fn a_client_cannot_add_fields() {
        assert_eq!(
            pairs(
                "accept:x,resource:a,audit-id:1,name:n,resource:b,subresource:,user-agent:u,verb:PUT,client:c,verb:GET"
            ),
            [
                ("accept", "x,resource:a"),
                ("audit-id", "1"),
                ("name", "n,resource:b"),
                ("subresource", ""),
                ("user-agent", "u,verb:PUT,client:c"),
                ("verb", "GET")
            ]
        );
    }
}
