//! Named pipes with one writer after another, and packed text on a pipe.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use flate2::write::GzEncoder;
use rustix::fs::{Mode, OFlags};

use crate::support::{Node, Records, becomes, disk, eventually};

fn make_pipe(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

/// Fails where a writer would wait for a reader.
fn open_at_once(path: &Path) -> rustix::io::Result<File> {
    rustix::fs::open(path, OFlags::WRONLY | OFlags::NONBLOCK, Mode::empty()).map(File::from)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn named_pipe_always_has_a_reader() {
    let node = Node::new();
    let mut records = Records::default();
    let pipe = node.path("pipe");
    make_pipe(&pipe);
    let exporter = node.run("pipe");
    for _ in 0..50 {
        let mut writer = open_at_once(&pipe).unwrap();
        writer.write_all(records.some(1).as_bytes()).unwrap();
        drop(writer);
        exporter.assert_exact(records.counts);
    }

    disk::remove(&pipe);
    make_pipe(&pipe);
    eventually("the new pipe is read", || open_at_once(&pipe).is_ok());
    disk::append(&pipe, records.some(1));
    exporter.assert_exact(records.counts);
}

#[test]
fn damaged_gzip_costs_a_named_pipe_only_that_writer() {
    let node = Node::new();
    let mut records = Records::default();
    let pipe = node.path("pipe");
    make_pipe(&pipe);
    let exporter = node.run("pipe");
    disk::append(&pipe, &gzip("lost")[..8]);
    exporter.says("cannot read pipe");
    disk::append(&pipe, gzip(&records.some(2)));
    becomes(records.counts, "the counts", || exporter.scrape().counts());
}

#[test]
fn standard_input_is_unpacked_while_it_stays_open() {
    let utf16 = |text: &str| -> Vec<u8> {
        let marked = format!("\u{feff}{text}");
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    for pack in [gzip, utf16] {
        let node = Node::new();
        let mut records = Records::default();
        let mut exporter = node.run("-");
        let mut input = exporter.input();
        input.write_all(&pack(&records.some(3))).unwrap();
        exporter.assert_exact(records.counts);
    }
}
