//! A trace's fields are `key:value`, joined by commas with no escaping, so values hold commas and colons too.

use std::ops::Range;

use smallvec::SmallVec;

use super::scan::{self, last_before};
use crate::limits::LINE_FIELDS;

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
    /// `None` if the text between a comma and a colon is no key.
    #[inline(always)]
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
            _ => return is_word(text).then_some(Self::Other),
        })
    }

    const fn bit(self) -> u16 {
        1 << self as u16
    }

    /// The keys that can end its value. Where a client writes that, only those that the apiserver prints next do.
    #[inline(always)]
    const fn ended_by(self, is_request: bool) -> u16 {
        match self {
            Self::Accept => Self::AuditId.bit() | Self::Protocol.bit(),
            Self::Url => Self::UserAgent.bit() | Self::Protocol.bit(),
            Self::Name if is_request => Self::Subresource.bit(),
            Self::UserAgent if is_request => Self::Verb.bit(),
            Self::UserAgent => Self::AuditId.bit() | Self::Client.bit(),
            Self::Last => 0,
            _ => u16::MAX,
        }
    }
}

fn is_word(key: &[u8]) -> bool {
    let is_key_byte =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
    key.first().is_some_and(u8::is_ascii_alphabetic)
        && key.len() < 64
        && key.iter().all(is_key_byte)
}

pub fn pairs(fields: &str) -> SmallVec<[(&str, &str); 16]> {
    let mut pairs = SmallVec::new();
    split(fields, |_, start, value| {
        pairs.push((&fields[start..value.start - 1], &fields[value]))
    });
    pairs
}

pub fn is_error(key: &str) -> bool {
    matches!(key, "err" | "error")
}

/// Calls `found` with each key, its start, and the place of its value.
#[inline(always)]
pub fn split(fields: &str, mut found: impl FnMut(Key, usize, Range<usize>)) {
    let bytes = fields.as_bytes();
    let is_request = bytes.starts_with(b"accept:");
    let (mut key, mut start, mut colon, mut count, mut ended_by) = (Key::Other, 0, 0, 0, u16::MAX);
    for_each_candidate(bytes, |next_start, next_colon| {
        let Some(next) = Key::of(&bytes[next_start..next_colon]) else {
            return;
        };
        // A user agent can hold a verb of its own, but the real one comes last.
        let is_early = next == Key::Verb
            && key == Key::UserAgent
            && scan::rfind(bytes, b',') != Some(next_start - 1);
        if ended_by & next.bit() != 0 && !is_early && count < LINE_FIELDS {
            if count > 0 {
                found(key, start, colon + 1..next_start - 1);
            }
            (key, start, colon, count, ended_by) = (
                next,
                next_start,
                next_colon,
                count + 1,
                next.ended_by(is_request),
            );
        }
    });
    if count > 0 {
        found(key, start, colon + 1..bytes.len());
    }
}

/// Calls `found` with the start and the end of each text between a comma, or the start, and the first colon after it.
#[inline(always)]
fn for_each_candidate(bytes: &[u8], mut found: impl FnMut(usize, usize)) {
    // Subtracting a comma's bit from the marks borrows up to the next mark and clears it, across windows too.
    let (mut after_last_comma, mut is_borrowing) = (0, true);
    for base in (0..bytes.len()).step_by(64) {
        let commas = scan::places_from::<4>(bytes, base, |window| window.equal(b','));
        let colons = scan::places_from::<4>(bytes, base, |window| window.equal(b':'));
        let (rest, borrows) = (commas | colons).borrowing_sub(commas << 1, is_borrowing);
        let mut ends = colons & !rest;
        while ends != 0 {
            let end = ends.trailing_zeros() as usize;
            found(
                last_before(commas, end).map_or(after_last_comma, |comma| base + comma + 1),
                base + end,
            );
            ends &= ends - 1;
        }
        after_last_comma = commas
            .checked_ilog2()
            .map_or(after_last_comma, |comma| base + comma as usize + 1);
        is_borrowing = borrows || commas >> 63 == 1;
    }
}

#[cfg(test)]
mod tests {
    fn pairs(fields: &str) -> Vec<(&str, &str)> {
        super::pairs(fields).into_vec()
    }

    #[test]
    fn candidates_are_found_at_any_place_in_a_window() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let rarity = random.u8(2..90);
            let bytes: Vec<u8> = (0..random.usize(..300))
                .map(|_| [b',', b':', b'a'][usize::from(random.u8(..rarity).min(2))])
                .collect();
            let starts = (0..bytes.len()).filter(|&at| at == 0 || bytes[at - 1] == b',');
            let marks = starts.filter_map(|start| {
                Some((start, (start..bytes.len()).find(|&at| bytes[at] != b'a')?))
            });
            let mut found = Vec::new();
            super::for_each_candidate(&bytes, |start, end| found.push((start, end)));
            assert_eq!(
                found,
                marks
                    .filter(|&(_, end)| bytes[end] == b':')
                    .collect::<Vec<_>>()
            );
        }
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
