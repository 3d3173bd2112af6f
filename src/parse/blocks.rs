//! Gathers the lines of one apiserver's `Trace[…]` blocks by their id, and decides when a block has been cut.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::trace_line::{self, Body, Id, LastDate};
use super::tree::Tree;
use super::{Calendar, Events};
use crate::limits::{BLOCK_BYTES, OPEN_BLOCKS};
use crate::model::{Event, Flaw, Stamp};
use crate::time::{ABANDONED, Nanos, SECOND};

/// A block is one write, so once the log has moved on for this long its rest is not coming.
const PATIENCE: Nanos = 2 * SECOND;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blocks {
    #[allow(
        clippy::vec_box,
        reason = "a tree moves between the two lists for every block"
    )]
    open: Vec<Box<Tree>>,
    /// Lines whose header has not been seen. In an export that runs newest first, it comes next.
    strays: Option<(Id, String)>,
    #[serde(skip)]
    spare: Option<Box<Tree>>,
    #[serde(skip)]
    last_date: LastDate,
}

impl Blocks {
    /// Takes text that starts with `Trace[`: one line, or a whole block.
    #[inline]
    pub fn add(
        &mut self,
        text: &str,
        stamp: Option<&Stamp<'_>>,
        clock: &mut Clock,
        calendar: &Calendar,
        out: &mut impl Events,
    ) {
        let Some((id, rest)) = trace_line::split_id(text) else {
            return out.event(clock.now(calendar), Event::Flaw(Flaw::MalformedBlock));
        };
        if !rest.starts_with('"') {
            return self.add_body(id, rest, clock.now(calendar), out);
        }
        if text.ends_with("):") {
            return self.add_header(id, rest, stamp, clock, calendar, out);
        }
        // The lines are joined, by whatever stood in for their line breaks. No client can guess the id that starts each.
        let marker = &text[..text.len() - rest.len()].trim_ascii_end();
        let mut start = 0;
        for end in memmem::find_iter(text.as_bytes(), marker)
            .skip(1)
            .chain([text.len()])
        {
            let line = text[start..end]
                .trim_ascii_end()
                .trim_end_matches("\\n")
                .trim_end_matches("#012");
            let rest = line[marker.len()..].trim_ascii_start();
            match start {
                0 => self.add_header(id, rest, stamp, clock, calendar, out),
                _ => self.add_body(id, rest, clock.now(calendar), out),
            }
            start = end;
        }
    }

    #[inline]
    fn add_header(
        &mut self,
        id: Id,
        rest: &str,
        stamp: Option<&Stamp<'_>>,
        clock: &mut Clock,
        calendar: &Calendar,
        out: &mut impl Events,
    ) {
        let Some(header) = trace_line::header(rest, &mut self.last_date) else {
            return self.add_stray(id, "", clock.now(calendar), out);
        };
        if let Some(offset) = header.offset {
            clock.show_offset(offset);
        }
        let start = match header.offset {
            Some(offset) => header.start - offset,
            None => clock.place(header.start, header.length, stamp, calendar),
        };
        if !self.open.is_empty() {
            let oldest = (self.open.len() >= OPEN_BLOCKS).then(|| self.open[0].id);
            self.cut(|tree| tree.id == id || Some(tree.id) == oldest, out);
        }
        let mut tree = self.spare.take().unwrap_or_default();
        tree.begin(id, &header, start);
        self.open.push(tree);
        if let Some((_, lines)) = self.strays.take_if(|(stray, _)| *stray == id) {
            lines
                .lines()
                .rev()
                .for_each(|line| self.add_body(id, line, start, out));
        }
    }

    #[inline]
    fn add_body(&mut self, id: Id, line: &str, now: Nanos, out: &mut impl Events) {
        let Some(index) = self.open.iter().rposition(|tree| tree.id == id) else {
            return self.add_stray(id, line, now, out);
        };
        let tree = &mut self.open[index];
        match trace_line::body(line).map(|body: Body<'_>| tree.add(body)) {
            Some(true) => self.close(index, out),
            Some(false) => {}
            None => tree.is_malformed = true,
        }
    }

    #[cold]
    fn add_stray(&mut self, id: Id, line: &str, now: Nanos, out: &mut impl Events) {
        if self.strays.as_ref().is_some_and(|(stray, _)| *stray != id) {
            self.drop_strays(now, out);
        }
        let (_, lines) = self.strays.get_or_insert((id, String::new()));
        if !line.is_empty() && lines.len() + line.len() < BLOCK_BYTES {
            lines.extend([line, "\n"]);
        }
    }

    fn drop_strays(&mut self, now: Nanos, out: &mut impl Events) {
        if self.strays.take().is_some() {
            out.event(now, Event::Flaw(Flaw::MalformedBlock));
        }
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty() || self.strays.is_some()
    }

    /// A record with a header of its own has come.
    #[inline]
    pub fn interrupt(&mut self, now: Nanos, is_trace: bool, out: &mut impl Events) {
        if self.has_open() {
            self.open
                .iter_mut()
                .for_each(|tree| tree.is_interrupted = true);
            self.cut(
                |tree| tree.may_lack_end || (now - tree.block.root().end).abs() > PATIENCE,
                out,
            );
            if !is_trace {
                self.drop_strays(now, out);
            }
        }
    }

    /// Nothing has been written for `quiet`.
    pub fn idle(&mut self, now: Nanos, quiet: Nanos, out: &mut impl Events) {
        let patience = |tree: &Tree| {
            if tree.may_lack_end || tree.is_interrupted {
                PATIENCE
            } else {
                ABANDONED
            }
        };
        self.cut(|tree| quiet >= patience(tree), out);
        if quiet >= PATIENCE {
            self.drop_strays(now, out);
        }
    }

    #[cold]
    fn cut(&mut self, is_over: impl Fn(&Tree) -> bool, out: &mut impl Events) {
        while let Some(index) = self.open.iter().position(|tree| is_over(tree)) {
            let tree = &mut self.open[index];
            if !tree.may_lack_end {
                tree.block.is_cut = true;
                out.event(tree.block.root().end, Event::Flaw(Flaw::CutBlock));
            }
            self.close(index, out);
        }
    }

    #[inline]
    fn close(&mut self, index: usize, out: &mut impl Events) {
        let mut tree = self.open.remove(index);
        let end = tree.block.root().end;
        if tree.is_malformed {
            out.event(end, Event::Flaw(Flaw::MalformedBlock));
        }
        out.event(end, Event::Block(std::mem::take(&mut tree.block)));
        self.spare = Some(tree);
    }
}
