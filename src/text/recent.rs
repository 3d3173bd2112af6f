//! Remembers what was made of recent texts. A server in trouble logs the same few errors thousands
//! of times.

use xxhash_rust::xxh3::xxh3_64;

const SLOTS: usize = 128;
/// Longer texts are rare. They all share one slot, which bounds the memory.
const LONGEST_BYTES: usize = 512;

pub struct Recent<T> {
    slots: Vec<Option<(String, T)>>,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        let slots = (0..=SLOTS).map(|_| None).collect();
        Self { slots }
    }
}

impl<T> Recent<T> {
    /// The place of the text's value, which is empty unless that text was the last to use it.
    fn slot(&mut self, text: &str) -> &mut Option<(String, T)> {
        let index = match text.len() {
            ..=LONGEST_BYTES => xxh3_64(text.as_bytes()) as usize % SLOTS,
            _ => SLOTS,
        };
        let slot = &mut self.slots[index];
        slot.take_if(|(known, _)| known != text);
        slot
    }

    /// `is_fit` says whether a remembered value is still what `make` would give.
    pub fn get(&mut self, text: &str, is_fit: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> &T {
        let slot = self.slot(text);
        slot.take_if(|(_, value)| !is_fit(value));
        &slot.get_or_insert_with(|| (text.into(), make())).1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_made_again_only_for_another_text_or_if_it_is_unfit() {
        let mut recent = Recent::default();
        for text in ["short", &"long".repeat(LONGEST_BYTES)] {
            assert_eq!(*recent.get(text, |_| true, || 1), 1);
            assert_eq!(*recent.get(text, |_| true, || 2), 1);
            assert_eq!(*recent.get(text, |_| false, || 3), 3);
        }
        let other = "LONG".repeat(LONGEST_BYTES);
        assert_eq!(*recent.get(&other, |_| true, || 4), 4);
    }
}
