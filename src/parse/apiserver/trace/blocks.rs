//! Gathers the lines of one server's blocks by their id, and decides when a block has been cut.

use compact_str::CompactString;
use memchr::memmem;

use super::builder::BlockBuilder;
use super::grammar::{self, Body, DateCache, Header};
use super::orphan_lines;
use crate::checkpoint;
use crate::limits::{BLOCK_BYTES, OPEN_BLOCKS};
use crate::model::{Event, Flaw, Reporter};
use crate::parse::clock::RecordClock;
use crate::parse::events::Events;
use crate::time::{ABANDONED, Nanos, SECOND};

/// A block is one write, so once the log has moved on for this long its rest is not coming.
const PATIENCE: Nanos = 2 * SECOND;

#[derive(Clone, Debug, Default)]
pub struct Blocks {
    /// The oldest comes first, and no two have the same id.
    open: Vec<BlockBuilder>,
    orphans: Option<Orphans>,
    dates: DateCache,
}

/// Lines whose header has not been seen. In an export that runs newest first, it comes next.
#[derive(Clone, Debug)]
struct Orphans {
    id: CompactString,
    /// Each ends with a line break.
    lines: String,
}

impl Orphans {
    fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            lines: String::new(),
        }
    }

    fn push(&mut self, line: &str) {
        if !line.is_empty() && self.lines.len() + line.len() < BLOCK_BYTES {
            self.lines.push_str(line);
            self.lines.push('\n');
        }
    }
}

impl Blocks {
    pub fn restore(saved: checkpoint::Blocks) -> Self {
        let open = saved.open.iter().filter_map(BlockBuilder::restore);
        let orphans = saved.orphans.map(|saved| {
            let mut orphans = Orphans::new(&saved.id);
            for line in &saved.lines {
                orphans.push(line);
            }
            orphans
        });
        Self {
            open: open.take(OPEN_BLOCKS).collect(),
            orphans,
            dates: DateCache::default(),
        }
    }

    pub fn save(&self) -> checkpoint::Blocks {
        let save_orphans = |orphans: &Orphans| checkpoint::OrphanLines {
            id: orphans.id.to_string(),
            lines: orphans.lines.lines().map(orphan_lines::redact).collect(),
        };
        checkpoint::Blocks {
            open: self.open.iter().map(BlockBuilder::save).collect(),
            orphans: self.orphans.as_ref().map(save_orphans),
        }
    }

    /// Takes text that starts with `Trace[`. It is one line, or a whole block.
    pub fn add(&mut self, text: &str, clock: &mut RecordClock<'_>, out: &mut impl Events) {
        let Some((id, rest)) = grammar::split_id(text) else {
            out.event(clock.now(), Event::Flaw(Flaw::MalformedBlock));
            return;
        };
        if !rest.starts_with('"') {
            self.add_body(id, rest, clock.now(), out);
        } else if text.ends_with("):") {
            self.add_header(id, rest, clock, out);
        } else {
            let marker = text[..text.len() - rest.len()].trim_ascii_end();
            let mut lines = split_joined(rest, marker).map(str::trim_ascii_start);
            self.add_header(id, lines.next().unwrap_or_default(), clock, out);
            for line in lines {
                self.add_body(id, line, clock.now(), out);
            }
        }
    }

    /// A record with a header of its own has come, at `now`.
    pub fn interrupt(&mut self, now: Nanos, out: &mut impl Events) {
        for builder in &mut self.open {
            builder.is_interrupted = true;
        }
        let is_over = |builder: &BlockBuilder| {
            builder.may_lack_end || (now - builder.block.root().end).abs() > PATIENCE
        };
        self.cut_where(is_over, out);
    }

    /// Nothing has been written for `quiet`.
    pub fn idle(&mut self, now: Nanos, quiet: Nanos, out: &mut impl Events) {
        let is_over = |builder: &BlockBuilder| {
            // If the log stops inside a block, its writer may only be held up by a slow disk.
            let may_go_on = !builder.may_lack_end && !builder.is_interrupted;
            quiet >= if may_go_on { ABANDONED } else { PATIENCE }
        };
        self.cut_where(is_over, out);
        if quiet >= PATIENCE {
            self.drop_orphans(now, out);
        }
    }

    /// The header of the lines that wait for one is not coming.
    pub fn drop_orphans(&mut self, now: Nanos, out: &mut impl Events) {
        if let Some(orphans) = self.orphans.take() {
            for line in orphans.lines.lines() {
                if let Some(wait) = orphan_lines::storage_wait(line) {
                    out.event(now, Event::Error(wait, Reporter::First));
                }
            }
            out.event(now, Event::Flaw(Flaw::MalformedBlock));
        }
    }

    fn add_header(
        &mut self,
        id: &str,
        line: &str,
        clock: &mut RecordClock<'_>,
        out: &mut impl Events,
    ) {
        let Some(header) = grammar::header(line, &mut self.dates) else {
            // The block's other lines join these orphans, so that it counts as one flaw.
            self.orphans_of(id, clock.now(), out);
            return;
        };
        let start = start_instant(&header, clock);
        if self.open.len() >= OPEN_BLOCKS {
            self.cut(0, out);
        }
        self.cut_where(|builder| builder.id == id, out);
        let mut builder = BlockBuilder::new(id, &header, start);
        builder.block.logged = clock.now();
        self.open.push(builder);

        if let Some(orphans) = self.orphans.take_if(|orphans| orphans.id == id) {
            for line in orphans.lines.lines().rev() {
                self.add_body(id, line, start, out);
            }
        }
    }

    fn add_body(&mut self, id: &str, line: &str, now: Nanos, out: &mut impl Events) {
        let Some(index) = self.open.iter().rposition(|builder| builder.id == id) else {
            self.orphans_of(id, now, out).push(line);
            return;
        };
        let builder = &mut self.open[index];
        let Some(body) = grammar::body(line) else {
            builder.is_malformed = true;
            return;
        };
        builder.is_interrupted = false;
        match body {
            Body::Item(item) => builder.add_item(&item),
            Body::OldStep {
                name,
                since_start,
                duration,
            } => builder.add_old_step(name, since_start, duration),
            Body::End { duration } => {
                builder.set_duration(duration);
                self.close(index, out);
            }
        }
    }

    /// The orphans of this block. Those of any other are dropped.
    fn orphans_of(&mut self, id: &str, now: Nanos, out: &mut impl Events) -> &mut Orphans {
        if self.orphans.as_ref().is_some_and(|other| other.id != id) {
            self.drop_orphans(now, out);
        }
        self.orphans.get_or_insert_with(|| Orphans::new(id))
    }

    fn cut_where(&mut self, is_over: impl Fn(&BlockBuilder) -> bool, out: &mut impl Events) {
        while let Some(index) = self.open.iter().position(&is_over) {
            self.cut(index, out);
        }
    }

    /// Closes a block whose END line has not come.
    fn cut(&mut self, index: usize, out: &mut impl Events) {
        let builder = &mut self.open[index];
        if !builder.may_lack_end {
            builder.block.is_cut = true;
            out.event(builder.block.root().end, Event::Flaw(Flaw::CutBlock));
        }
        self.close(index, out);
    }

    fn close(&mut self, index: usize, out: &mut impl Events) {
        let builder = self.open.remove(index);
        let end = builder.block.root().end;
        if builder.is_malformed {
            out.event(end, Event::Flaw(Flaw::MalformedBlock));
        }
        out.event(end, Event::Block(builder.block));
    }
}

/// The time of a line of a block. A header shows the year, so it may correct the clock.
pub fn read_time(text: &str, clock: &mut RecordClock<'_>) -> Nanos {
    let first_line = lines_of(text).next().map_or("", |(_, line)| line);
    if let Some(header) = grammar::header(first_line.trim_ascii_start(), &mut DateCache::default())
    {
        start_instant(&header, clock);
    }
    clock.now()
}

/// The id and the rest of each line in a record, with the indentation that shows its depth.
pub(super) fn lines_of(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let (id, rest) = grammar::split_id(text).unwrap_or_default();
    let marker = text[..text.len() - rest.len()].trim_ascii_end();
    let is_joined = rest.starts_with('"') && !text.ends_with("):");
    // Only a header can have other lines joined to it.
    let separator = if is_joined { marker } else { "\0" };
    split_joined(&text[marker.len()..], separator).map(move |line| (id, line))
}

fn start_instant(header: &Header<'_>, clock: &mut RecordClock<'_>) -> Nanos {
    let start = header.start.local - clock.date_error(header.start.local + header.duration);
    let offset = match header.start.offset {
        Some(offset) => {
            clock.show_offset(offset);
            offset
        }
        // A trace is logged as it ends.
        None => clock.show_local_time(start + header.duration),
    };
    start - offset
}

/// Splits the lines of a block that came as one record, joined by whatever stood in for their line
/// breaks. The `marker` that starts each holds the random id, which no client can guess.
fn split_joined<'a>(text: &'a str, marker: &'a str) -> impl Iterator<Item = &'a str> {
    let ends = memmem::find_iter(text.as_bytes(), marker).chain([text.len()]);
    let mut start = 0;
    ends.map(move |end| {
        let line = &text[start..end];
        start = end + marker.len();
        line.trim_ascii_end()
            .trim_end_matches("\\n")
            .trim_end_matches("#012")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Stamp;
    use crate::parse::calendar::Calendar;
    use crate::parse::clock::Clock;
    use crate::parse::events::Recorder;

    /// The lines of a block that ends 10 s after instant 0.
    fn lines(id: usize) -> [String; 3] {
        [
            r#""Get" a:b (01-Jan-1970 00:00:09.000) (total time: 1000ms):"#,
            r#"---"Done" 1000ms (00:00:10.000)"#,
            "[1s] [1s] END",
        ]
        .map(|line| format!("Trace[{id}]: {line}"))
    }

    fn add(blocks: &mut Blocks, texts: &[&str]) -> Recorder {
        let mut out = Recorder::default();
        let mut clock = RecordClock {
            clock: &mut Clock::default(),
            stamp: &Stamp::default(),
            calendar: &Calendar::utc("1970-02-01T00:00:00Z"),
        };
        for text in texts {
            blocks.add(text, &mut clock, &mut out);
        }
        out
    }

    fn item_counts(out: &Recorder) -> Vec<usize> {
        out.blocks.iter().map(|block| block.items.len()).collect()
    }

    #[test]
    fn interleaved_blocks_are_told_apart_by_their_id() {
        let [header, step, end] = lines(1);
        let [other_header, _, other_end] = lines(2);
        let texts: [&str; 5] = [&header, &other_header, &step, &other_end, &end];
        assert_eq!(item_counts(&add(&mut Blocks::default(), &texts)), [1, 2]);
    }

    #[test]
    fn joined_lines_are_split_whatever_joins_them() {
        for separator in ["\n", " ", "\\n", "#012", ""] {
            let out = add(&mut Blocks::default(), &[&lines(1).join(separator)]);
            assert_eq!(item_counts(&out), [2], "{separator}");
            assert!(out.others.is_empty(), "{separator}");
        }
    }

    #[test]
    fn lines_that_run_backwards_wait_for_their_header_even_over_a_restart() {
        let [header, step, end] = lines(1);
        let mut blocks = Blocks::default();
        add(&mut blocks, &[&end, &step]);
        let mut blocks = Blocks::restore(blocks.save());
        assert_eq!(item_counts(&add(&mut blocks, &[&header])), [2]);
    }

    #[test]
    fn a_block_is_cut_soon_only_if_the_log_has_gone_on() {
        let [header, ..] = lines(1);
        let mut blocks = Blocks::default();
        let mut out = add(&mut blocks, &[&header]);
        blocks.idle(10 * SECOND, ABANDONED - 1, &mut out);
        blocks.interrupt(10 * SECOND + PATIENCE, &mut out);
        assert!(out.blocks.is_empty());

        blocks.idle(12 * SECOND, PATIENCE, &mut out);
        assert_eq!(out.others, ["Flaw(CutBlock)"]);
        assert!(out.blocks[0].is_cut);
    }

    #[test]
    fn the_oldest_block_makes_room() {
        let mut blocks = Blocks::default();
        for id in 0..=OPEN_BLOCKS {
            let out = add(&mut blocks, &[&lines(id)[0]]);
            assert_eq!(out.blocks.len(), usize::from(id == OPEN_BLOCKS));
        }
        assert_eq!(blocks.open[0].id, "1");
    }
}
