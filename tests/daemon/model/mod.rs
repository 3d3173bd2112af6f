//! Plays random writes, rotations, truncations, trims, kills and outages, and demands exact totals at every scrape, no
//! counter going backwards, and every span.
//!
//! A history is what happens to one log. Ten of them share an exporter, with its kills and outages, and a seed.
//! `MODEL_HISTORIES` sets how many are played, and `MODEL_SEED` the first seed.

mod log;

use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;

use self::log::Log;
use crate::support::collector::{GRPC, HTTP};
use crate::support::page::Page;
use crate::support::{Answer, Collector, Counts, Exporter, Node, becomes, setting};

const LOGS: u32 = 10;
const ROUNDS: usize = 30;
/// Games mostly wait, for a back-off or the disk.
const GAMES_AT_ONCE: usize = 12;
const PATHS: &str = "pods/*/kube-apiserver/*.log plain/*/*.log";

#[test]
fn random_histories_keep_totals_exact_and_deliver_every_span() {
    let first = setting("MODEL_SEED").unwrap_or(0);
    let end = first
        + setting("MODEL_HISTORIES")
            .unwrap_or(120)
            .div_ceil(LOGS.into());
    let (next, failed) = (AtomicU64::new(first), parking_lot::Mutex::new(Vec::new()));
    let play_next = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < end
            && failed.lock().is_empty()
        {
            if std::panic::catch_unwind(|| Game::new(seed).play()).is_err() {
                failed.lock().push(seed);
            }
        }
    };
    std::thread::scope(|scope| (0..GAMES_AT_ONCE).for_each(|_| _ = scope.spawn(play_next)));
    assert_eq!(
        *failed.lock(),
        [0; 0],
        "play one of these seeds again with MODEL_SEED=n MODEL_HISTORIES=1"
    );
}

struct Game {
    exporter: Option<Exporter>,
    random: Rng,
    collector: Collector,
    logs: Vec<Log>,
    last_page: Page,
    /// The files that were cut in this run. Each may count as lost, once for each reader.
    cuts: u64,
    /// What has happened, and to which log.
    story: Vec<(Option<usize>, &'static str)>,
    node: Node,
}

impl Game {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let collector = Collector::new(if random.bool() { HTTP } else { GRPC });
        let node = Node::sending_to(&collector);
        let logs = (0..LOGS)
            .map(|number| Log::new(&node, number, random.fork()))
            .collect();
        Self {
            exporter: None,
            random,
            collector,
            logs,
            last_page: Page::default(),
            cuts: 0,
            story: Vec::new(),
            node,
        }
    }

    fn play(&mut self) {
        for _ in 0..ROUNDS {
            for (index, log) in self.logs.iter_mut().enumerate() {
                self.story
                    .extend((0..self.random.usize(..4)).map(|_| (Some(index), log.step())));
            }
            let event = self.event();
            self.story.push((None, event));
        }
        self.logs.iter_mut().for_each(Log::finish);
        self.settle();
        self.scrape();
    }

    fn event(&mut self) -> &'static str {
        match self.random.u8(..23) {
            0..8 => {
                self.scrape();
                "scrape"
            }
            8..10 => {
                // The next round's changes race with the start.
                self.exporter.get_or_insert_with(|| self.node.listen(PATHS));
                "start"
            }
            10..13 => {
                self.exporter = None;
                "kill -9"
            }
            13 => {
                self.exporter
                    .take()
                    .iter_mut()
                    .for_each(Exporter::terminate);
                "SIGTERM"
            }
            14 => {
                self.collector.always(Answer::HangUp);
                "outage"
            }
            15..17 => {
                self.collector.always(Answer::Accept);
                "collector back"
            }
            17 => {
                // Nothing is promised of a file that goes before it is read and its position saved.
                self.settle();
                self.logs.iter_mut().for_each(Log::delete_old_files);
                self.scrape();
                self.exporter.take().unwrap().terminate();
                "delete what was read, then SIGTERM"
            }
            18..20 => {
                self.trim();
                "trim what was read"
            }
            20 => {
                self.cut();
                "cut what was read, write, then SIGTERM"
            }
            _ => "nobody looks",
        }
    }

    /// Has all logs but the first read and saved, and leaves the exporter down, or up with both
    /// readers at work. A file that is empty at their first look counts as truncated.
    fn save_everything(&mut self) {
        self.settle();
        self.exporter.take().unwrap().terminate();
        if self.random.bool() {
            self.settle();
        }
    }

    fn trim(&mut self) {
        self.save_everything();
        let is_watched = self.exporter.is_some() && self.random.bool();
        for (index, log) in self.logs.iter_mut().enumerate().skip(1) {
            self.story.push((Some(index), log.trim(is_watched)));
        }
        if is_watched {
            self.scrape();
        }
        for log in &mut self.logs {
            log.finish_trim();
        }
    }

    fn cut(&mut self) {
        for log in &mut self.logs {
            log.finish();
        }
        self.save_everything();
        for (index, log) in self.logs.iter_mut().enumerate().skip(1) {
            if log.cut() {
                self.story.push((Some(index), "cut"));
                self.cuts += 1;
                log.write_until_a_span();
            }
        }
        self.settle();
        self.exporter.take().unwrap().terminate();
        self.cuts = 0;
    }

    fn scrape(&mut self) {
        let exporter = self.exporter.get_or_insert_with(|| self.node.listen(PATHS));
        becomes(200, "/-/ready", || exporter.get("/-/ready").status);
        let mut page = exporter.scrape();
        for (index, log) in self.logs.iter().enumerate() {
            let own = self
                .story
                .iter()
                .filter(|(whose, _)| whose.is_none_or(|whose| whose == index));
            let story = || own.map(|(_, what)| *what).collect::<Vec<_>>().join(", ");
            assert_eq!(
                page.counts_of(&format!("apiserver=\"{}\"", log.name)),
                log.written,
                "{log:?} after: {}",
                story()
            );
        }
        let lost_files = "exporter_lost_files_total";
        assert!(
            page.sum(lost_files) <= 2 * self.cuts,
            "a file was lost after: {:?}",
            self.story
        );
        page.0.retain(|series, _| !series.starts_with(lost_files));
        page.assert_flawless();
        page.assert_no_lower_than(&self.last_page);
        self.last_page = page;
    }

    /// Lets the exporter read and send everything.
    fn settle(&mut self) {
        self.collector.always(Answer::Accept);
        self.scrape();
        // Its arrival shows that the span reader of this very run has seen the files.
        self.logs[0].write_until_a_span();
        self.scrape();
        self.collector.gets_all(
            self.logs
                .iter()
                .fold(Counts::default(), |sum, log| sum + log.written),
        );
        self.exporter.as_ref().unwrap().reaches("behind_bytes", 0);
    }
}
