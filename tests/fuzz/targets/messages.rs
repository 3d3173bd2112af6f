//! Webhook failures, CRDs, problems, starts and `"HTTP"` lines. With no file named, every rule applies.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz::read_lines_within(
    "E0102 08:52:15.806273       1 :1] ",
    input,
    ""
));
