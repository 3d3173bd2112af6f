//! Enough of a record's text to tell whether another is its beginning, in an eighth of the room.
//!
//! An outline is the text's length, and one byte of checksum for each whole chunk of the text.

const CHUNK_BYTES: usize = size_of::<u64>();
/// An odd number with well-mixed bits, so that every byte of a chunk reaches a product's top byte.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy)]
pub struct Outline<'a> {
    pub length: u16,
    checksums: &'a [u8],
}

impl<'a> Outline<'a> {
    /// All very long texts count as equally long.
    pub fn write(text: &str, payload: &mut Vec<u8>) {
        let length = u16::try_from(text.len()).unwrap_or(u16::MAX);
        payload.extend_from_slice(&length.to_le_bytes());
        let (chunks, _) = text.as_bytes()[..length.into()].as_chunks::<CHUNK_BYTES>();
        payload.extend(chunks.iter().map(checksum));
    }

    /// The outline with which a payload begins, and the rest.
    pub fn split(payload: &'a [u8]) -> (Self, &'a [u8]) {
        let (length, rest) = payload.split_first_chunk().expect("it has an outline");
        let length = u16::from_le_bytes(*length);
        let (checksums, rest) = rest.split_at(usize::from(length) / CHUNK_BYTES);
        (Self { length, checksums }, rest)
    }

    pub fn is_beginning_of(&self, whole: &Outline<'_>) -> bool {
        self.length < whole.length && whole.checksums.starts_with(self.checksums)
    }
}

fn checksum(chunk: &[u8; CHUNK_BYTES]) -> u8 {
    let product = u64::from_le_bytes(*chunk).wrapping_mul(MULTIPLIER);
    product.to_be_bytes()[0]
}
