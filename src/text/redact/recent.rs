//! Remembers the last results. A server in trouble logs the same few errors thousands of times.

use std::borrow::Cow;
use std::cell::RefCell;

use xxhash_rust::xxh3::xxh3_64;

const SLOTS: usize = 128;
/// Longer texts are rare, and are not remembered.
const LONGEST_BYTES: usize = 512;

#[derive(Clone, Default)]
struct Slot {
    text: String,
    result: String,
}

thread_local! {
    static RECENT: RefCell<Vec<Slot>> = RefCell::new(vec![Slot::default(); SLOTS]);
}

/// What `redact` returns for the text. It must be the same function in every call.
pub fn remembered(text: &str, redact: fn(&str) -> Cow<'_, str>) -> Cow<'_, str> {
    if text.len() > LONGEST_BYTES {
        return redact(text);
    }
    RECENT.with_borrow_mut(|slots| {
        let slot = &mut slots[xxh3_64(text.as_bytes()) as usize % SLOTS];
        if slot.text != text {
            redact(text).as_ref().clone_into(&mut slot.result);
            text.clone_into(&mut slot.text);
        }
        match text.get(..slot.result.len()) {
            Some(start) if start == slot.result => start.into(),
            _ => slot.result.clone().into(),
        }
    })
}
