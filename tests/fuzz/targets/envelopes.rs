//! Line splitting, prefixes, CRI, quoting, CSV and exports, through every stage.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz::read(input, 1 + input.len() % 97 * 7));
