//! Shuffling, copying or archiving a bundle never changes the answer. The seeds are fixed.

use std::fs::File;
use std::io::Write;

use fastrand::Rng;

use crate::support::lines::SAMPLE;
use crate::support::{Folder, golden_log, prefixed};

const LOG: &str = "bundle/cp/kube-apiserver.log";
const AUDIT_LOG: &str = "bundle/cp/audit.log";

/// Real logs of several grammars. Of the lines that go on with a record, only a block's are kept, as
/// nothing else in them says where they belong.
fn logs() -> Vec<String> {
    let golden = ["v1.20", "v1.25-with-audit", "v1.34-json"];
    let golden = golden.map(|case| golden_log(&format!("{case}/logs/kube-apiserver.log.gz")));
    let mut logs = Vec::new();
    for log in [SAMPLE]
        .into_iter()
        .chain(golden.iter().map(String::as_str))
    {
        let is_kept = |line: &&str| line.starts_with(['{', 'T']) || line.get(1..5) == Some("0102");
        logs.push(log.split_inclusive('\n').filter(is_kept).collect());
    }
    logs
}

fn audit_log() -> String {
    golden_log("v1.25-with-audit/logs/audit.log.gz")
}

fn shuffled(text: &str, random: &mut Rng) -> String {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    random.shuffle(&mut lines);
    lines.concat()
}

/// Two parts that overlap, cut between any two lines, and together hold everything.
fn overlapping_parts(text: &str, random: &mut Rng) -> [String; 2] {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let second_start = random.usize(1..lines.len() / 2);
    let first_end = random.usize(second_start + 30..lines.len());
    [lines[..first_end].concat(), lines[second_start..].concat()]
}

#[test]
fn any_order_of_the_lines_gives_the_same_answer() {
    for (seed, log) in (0..).zip(logs()) {
        let clean = Folder::with([(LOG, &log), (AUDIT_LOG, &audit_log())]).answer("bundle");
        let reversed: String = log.split_inclusive('\n').rev().collect();
        let mut random = Rng::with_seed(seed);
        let orders = [
            reversed,
            shuffled(&log, &mut random),
            shuffled(&log, &mut random),
        ];
        for (order, text) in orders.into_iter().enumerate() {
            let folder = Folder::with([
                (LOG, text),
                (AUDIT_LOG, shuffled(&audit_log(), &mut random)),
            ]);
            folder
                .answer("bundle")
                .assert_same(&clean, &format!("log {seed}, order {order}"));
        }
    }
}

#[test]
fn copies_in_any_envelope_and_place_give_the_same_answer() {
    for (seed, log) in (0..).zip(logs()) {
        let clean = Folder::with([(LOG, &log), (AUDIT_LOG, &audit_log())]).answer("bundle");
        let mut random = Rng::with_seed(seed);
        let [first, second] = overlapping_parts(&log, &mut random);
        let [first_audit, second_audit] = overlapping_parts(&audit_log(), &mut random);
        let warnings = log
            .split_inclusive('\n')
            .filter(|line| line.starts_with(['W', 'E']));
        let copied = Folder::with([
            (LOG, first.clone()),
            (
                "bundle/saved-by-hand/output-of-kubectl.txt",
                prefixed("  ", &second).replace('\n', "\r\n"),
            ),
            ("bundle/cp/kube-apiserver.WARNING", warnings.collect()),
            (AUDIT_LOG, second_audit),
            ("bundle/cp/audit-again.log", first_audit),
        ]);
        copied
            .answer("bundle")
            .assert_same(&clean, &format!("log {seed}, copied"));

        let pasted = Folder::with([(LOG, second + &first), (AUDIT_LOG, audit_log().repeat(2))]);
        pasted
            .answer("bundle")
            .assert_same(&clean, &format!("log {seed}, pasted together"));
    }
}

#[test]
fn an_archive_gives_the_same_answer_as_its_folder() {
    let [first, second] = overlapping_parts(SAMPLE, &mut Rng::with_seed(1));
    let folder = Folder::with([
        ("bundle/cp/kube-apiserver.log.1", first),
        (LOG, second),
        (AUDIT_LOG, audit_log()),
        ("bundle/cp-2/kube-apiserver.log", logs().remove(1)),
    ]);
    let clean = folder.answer("bundle");

    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        Default::default(),
    ));
    tar.append_dir_all("bundle", folder.path("bundle")).unwrap();
    let tar = tar.into_inner().unwrap().finish().unwrap();
    std::fs::write(folder.path("bundle.tar.gz"), &tar).unwrap();
    let mut zip = zip::ZipWriter::new(File::create(folder.path("artifact.zip")).unwrap());
    zip.start_file("inner.tgz", zip::write::SimpleFileOptions::default())
        .unwrap();
    zip.write_all(&tar).unwrap();
    zip.finish().unwrap();
    for paths in [
        "bundle.tar.gz",
        "artifact.zip",
        "bundle bundle.tar.gz artifact.zip",
    ] {
        folder.answer(paths).assert_same(&clean, paths);
    }
}

#[test]
fn a_file_that_repeats_its_lines_or_its_pages_gives_the_same_answer() {
    let log = logs().remove(0);
    let clean = Folder::with([(LOG, &log)]).answer("bundle");
    let lines: Vec<&str> = log.split_inclusive('\n').collect();
    let doubled: String = lines.iter().map(|line| line.repeat(2)).collect();
    let mixed = shuffled(&doubled, &mut Rng::with_seed(1));
    let pages = lines.windows(100).step_by(40).map(<[&str]>::concat);
    let pages = pages.collect::<String>() + &lines[lines.len() - 100..].concat();
    for (what, text) in [("doubled", doubled), ("mixed", mixed), ("pages", pages)] {
        Folder::with([(LOG, text)])
            .answer("bundle")
            .assert_same(&clean, what);
    }
}

#[test]
fn a_copy_with_cut_lines_adds_nothing() {
    let clean = Folder::with([(LOG, SAMPLE)]).answer("bundle");
    let cut_at = |width: usize| -> String {
        // JSON that is cut before its message is no record at all.
        let lines = SAMPLE
            .lines()
            .filter(|line| width >= 200 || !line.starts_with('{'));
        lines
            .map(|line| line.chars().take(width).collect::<String>() + "\n")
            .collect()
    };
    let unfinished = SAMPLE[..SAMPLE.find("failing closed").unwrap() + 150].to_owned();
    for (what, copy) in [
        ("200", cut_at(200)),
        ("80", cut_at(80)),
        ("unfinished", unfinished),
    ] {
        let folder = Folder::with([(LOG, SAMPLE), ("bundle/cp/output-of-kubectl.txt", &copy)]);
        folder.answer("bundle").assert_same(&clean, what);
    }
}

#[test]
fn dockers_pieces_are_joined_when_the_log_runs_newest_first() {
    let mut entries = Vec::new();
    for (index, line) in SAMPLE.split_inclusive('\n').enumerate() {
        let time = format!("2027-01-02T09:36:16.{index:09}Z");
        let is_newest = index + 1 == SAMPLE.lines().count();
        let characters: Vec<char> = line.chars().collect();
        for piece in characters.chunks(if is_newest { line.len() } else { 200 }) {
            let piece: String = piece.iter().collect();
            let entry = serde_json::json!({"log": piece, "stream": "stderr", "time": time});
            entries.push(format!("{entry}\n"));
        }
    }
    entries.reverse();
    let clean = Folder::with([(LOG, SAMPLE)]).answer("bundle");
    let reversed = Folder::with([(LOG, entries.concat())]).answer("bundle");
    reversed.assert_same(&clean, "newest first");
}

#[test]
fn klogs_echoes_of_warnings_and_errors_count_once() {
    let records = || {
        SAMPLE
            .split_inclusive('\n')
            .filter(|line| !line.starts_with('{'))
    };
    let echoed = records().map(|line| match line.as_bytes()[0] {
        b'W' => line.repeat(2),
        b'E' => line.repeat(3),
        _ => line.into(),
    });
    let clean = Folder::with([(LOG, records().collect::<String>())]).answer("bundle");
    let folder = Folder::with([(LOG, echoed.collect::<String>())]);
    folder.answer("bundle").assert_same(&clean, "echoes");
}
