//! Copies a file to a spool. Failing to write is an error, while a file that fails to be read is
//! kept as far as it goes.

use std::io::{self, Read, Write};

use lz4_flex::frame::{BlockSize, FrameEncoder, FrameInfo};

use super::kind::Head;
use crate::spool::{Blob, Spool};

const BUFFER_BYTES: usize = 64 << 10;

pub struct Copy {
    pub blob: Blob,
    /// How many were read.
    pub bytes: u64,
    /// What ended the reading early.
    pub error: Option<io::Error>,
}

pub fn plain_copy(spool: &mut Spool, head: Head, rest: &mut dyn Read) -> io::Result<Copy> {
    let mut transfer = Transfer::new(head, rest);
    let blob = spool.write(|out| transfer.write_to(out))?;
    Ok(transfer.into_copy(blob))
}

/// The blob is one lz4 frame.
pub fn compressed_copy(spool: &mut Spool, head: Head, rest: &mut dyn Read) -> io::Result<Copy> {
    let mut transfer = Transfer::new(head, rest);
    let blob = spool.write(|out| {
        let frame = FrameInfo::new().block_size(BlockSize::Max64KB);
        let mut encoder = FrameEncoder::with_frame_info(frame, out);
        transfer.write_to(&mut encoder)?;
        Ok(encoder.try_finish()?)
    })?;
    Ok(transfer.into_copy(blob))
}

struct Transfer<'a> {
    head: Vec<u8>,
    rest: &'a mut dyn Read,
    bytes: u64,
    error: Option<io::Error>,
}

impl<'a> Transfer<'a> {
    fn new(head: Head, rest: &'a mut dyn Read) -> Self {
        Self {
            bytes: head.bytes.len() as u64,
            head: head.bytes,
            rest,
            error: head.error,
        }
    }

    fn write_to(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.head)?;
        let mut buffer = vec![0; BUFFER_BYTES];
        while self.error.is_none() {
            match self.rest.read(&mut buffer) {
                Ok(0) => break,
                Ok(count) => {
                    out.write_all(&buffer[..count])?;
                    self.bytes += count as u64;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.error = Some(error),
            }
        }
        Ok(())
    }

    fn into_copy(self, blob: Blob) -> Copy {
        Copy {
            blob,
            bytes: self.bytes,
            error: self.error,
        }
    }
}
