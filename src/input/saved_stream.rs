//! A log that can only be read from its start to its end, such as a pipe given to `report`.

use std::io::{self, Cursor, Read};

use super::files::{DATING_BYTES, unpack};
use super::interface::{Beginning, Input};
use crate::decode::{Line, Lines};
use crate::time::{FOREVER, Nanos};

pub struct SavedStream {
    name: String,
    /// Text that was read to find the year, and is read again from here.
    beginning: Cursor<Vec<u8>>,
    /// `None` after its end, or an error.
    rest: Option<Box<dyn Read + Send>>,
    lines: Lines,
    has_ended: bool,
    losses: Vec<String>,
}

impl SavedStream {
    /// `name` is for messages.
    pub fn new(name: &str, text: impl Read + Send + 'static) -> Self {
        Self {
            name: name.into(),
            beginning: Cursor::default(),
            rest: Some(Box::new(text)),
            lines: Lines::default(),
            has_ended: false,
            losses: Vec::new(),
        }
    }

    /// Undoes any compression, and reads the beginning into `text`.
    fn open(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        if let Some(bytes) = self.rest.take() {
            let rest = self.rest.insert(unpack(bytes)?);
            rest.take(DATING_BYTES as u64).read_to_end(text)?;
        }
        Ok(())
    }

    fn fail(&mut self, error: &io::Error) {
        self.rest = None;
        self.losses.push(format!(
            "{} could not be read to its end: {error}",
            self.name
        ));
    }

    fn read_bytes(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.beginning.read(buffer)?, &mut self.rest) {
            (0, Some(rest)) => rest.read(buffer),
            (count, _) => Ok(count),
        }
    }
}

impl Input for SavedStream {
    fn beginning(&mut self, _is_enough: &dyn Fn(&[u8]) -> bool, now: Nanos) -> Option<Beginning> {
        let mut text = Vec::new();
        if let Err(error) = self.open(&mut text) {
            self.fail(&error);
        }
        self.beginning = Cursor::new(text.clone());
        Some(Beginning {
            text,
            modified: now,
        })
    }

    fn read(&mut self, buffer: &mut [u8], _now: Nanos, out: &mut dyn FnMut(Line<'_>)) -> usize {
        let count = self.read_bytes(buffer).unwrap_or_else(|error| {
            self.fail(&error);
            0
        });
        if count == 0 {
            self.has_ended = true;
            self.rest = None;
            self.beginning = Cursor::default();
            self.lines.end_line(&mut |line| out(line));
        } else {
            self.lines.feed(&buffer[..count], &mut |line| out(line));
        }
        count
    }

    fn unread(&self) -> u64 {
        u64::from(!self.has_ended)
    }

    fn quiet(&self, _now: Nanos) -> Nanos {
        FOREVER
    }

    fn take_losses(&mut self) -> Vec<String> {
        std::mem::take(&mut self.losses)
    }
}
