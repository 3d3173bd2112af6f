//! Finds bytes in short text. `memchr` is made for long text: on a field or a name its call costs more than its search.

use wide::u8x16;

/// The start of some text, `16 * N` bytes of it, with NULs past its end.
#[derive(Clone, Copy)]
pub struct Window<const N: usize>([u8x16; N]);

impl<const N: usize> Window<N> {
    #[inline(always)]
    pub fn new(bytes: &[u8]) -> Self {
        match bytes.as_chunks().0.first_chunk::<N>() {
            Some(lanes) => Self(lanes.map(u8x16::from_array)),
            None => Self(std::array::from_fn(|lane| {
                padded(bytes.get(16 * lane..).unwrap_or_default())
            })),
        }
    }

    #[inline(always)]
    fn bits(self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        (0..N).fold(0, |bits, lane| {
            bits | u64::from(test(self.0[lane]).to_bitmask()) << (16 * lane)
        })
    }

    /// A bit for each place that holds the byte.
    #[inline(always)]
    pub fn equal(self, byte: u8) -> u64 {
        self.bits(|lane| lane.simd_eq(u8x16::splat(byte)))
    }

    #[inline(always)]
    pub fn alphanumeric(self) -> u64 {
        let lower_case = Self(self.0.map(|lane| lane | u8x16::splat(0x20)));
        lower_case.between(b'a', b'z') | self.between(b'0', b'9')
    }

    /// A bit for each place that holds a byte from `low` to `high`.
    #[inline(always)]
    pub fn between(self, low: u8, high: u8) -> u64 {
        self.bits(|lane| {
            lane.max(u8x16::splat(low))
                .min(u8x16::splat(high))
                .simd_eq(lane)
        })
    }
}

/// Up to eight bytes as a word. Copying them into a buffer would stall the load that follows.
#[inline(always)]
pub fn word(bytes: &[u8]) -> u64 {
    match (
        bytes.first_chunk(),
        bytes.first_chunk().zip(bytes.last_chunk()),
    ) {
        (Some(eight), _) => u64::from_le_bytes(*eight),
        (None, Some((first, last))) => {
            u64::from(u32::from_le_bytes(*first))
                | u64::from(u32::from_le_bytes(*last)) << (8 * (bytes.len() - 4))
        }
        (None, None) => bytes
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[inline]
fn padded(bytes: &[u8]) -> u8x16 {
    let high = word(bytes.get(8..).unwrap_or_default());
    u8x16::from_array((u128::from(high) << 64 | u128::from(word(bytes))).to_le_bytes())
}

/// The last of the places before `end`.
#[inline(always)]
pub fn last_before(places: u64, end: usize) -> Option<usize> {
    (places & ((1 << end) - 1))
        .checked_ilog2()
        .map(|place| place as usize)
}

/// A bit for each of the `16 * N` places from `start` on that passes the test.
#[inline(always)]
pub fn places_from<const N: usize>(
    bytes: &[u8],
    start: usize,
    test: impl Fn(Window<N>) -> u64,
) -> u64 {
    // Near the end, a window that starts earlier is quicker to load than a padded one.
    let loaded = start.min(bytes.len().saturating_sub(16 * N));
    (test(Window::new(&bytes[loaded..])) & u64::MAX >> (64 - 16 * N)) >> (start - loaded)
}

/// The first place from `start` on that passes the test.
#[inline(always)]
pub fn find(bytes: &[u8], mut start: usize, test: impl Fn(Window<2>) -> u64) -> Option<usize> {
    while start < bytes.len() {
        match places_from(bytes, start, &test) {
            0 => start += 32,
            places => {
                return Some(start + places.trailing_zeros() as usize)
                    .filter(|&place| place < bytes.len());
            }
        }
    }
    None
}

/// The last place that holds the byte, which must not be NUL.
#[inline(always)]
pub fn rfind(bytes: &[u8], byte: u8) -> Option<usize> {
    let mut end = bytes.len();
    while end > 0 {
        let start = end.saturating_sub(32);
        if let Some(place) = last_before(Window::<2>::new(&bytes[start..]).equal(byte), end - start)
        {
            return Some(start + place);
        }
        end = start;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_search_agrees_with_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let rarity = random.u8(1..60);
            let bytes: Vec<u8> = (0..random.usize(..130))
                .map(|_| b',' + random.u8(..rarity))
                .collect();
            let commas: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at] == b',').collect();
            let start = random.usize(..135);
            assert_eq!(rfind(&bytes, b','), commas.last().copied());
            let outside = (start..bytes.len()).find(|&at| !(b','..=b'Z').contains(&bytes[at]));
            assert_eq!(
                find(&bytes, start, |window| !window.between(b',', b'Z')),
                outside
            );
        }
    }
}
