//! Data flows one way: no two modules import each other, directly or through others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

type Graph = BTreeMap<String, BTreeSet<String>>;

/// Which top-level module names which other, outside its tests.
fn imports() -> Graph {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let import = Regex::new(r"(?-u:\b)crate::([a-z_]+|\{)").unwrap();
    let mut graph = Graph::new();
    for entry in WalkDir::new(&source).into_iter().map(Result::unwrap) {
        if entry
            .path()
            .extension()
            .is_none_or(|extension| extension != "rs")
        {
            continue;
        }
        let first = entry
            .path()
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap();
        let module = first.to_str().unwrap().trim_end_matches(".rs");
        let text = fs::read_to_string(entry.path()).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        for found in import.captures_iter(code) {
            assert_ne!(
                &found[1],
                "{",
                "{}: name one module in each `use`",
                entry.path().display()
            );
            if &found[1] != module {
                graph
                    .entry(module.into())
                    .or_default()
                    .insert(found[1].into());
            }
        }
    }
    graph
}

/// What is left after taking away, again and again, the modules that import nothing that is left.
fn cycles(mut graph: Graph) -> Graph {
    loop {
        let remaining: BTreeSet<String> = graph.keys().cloned().collect();
        graph.retain(|_, imported| !imported.is_disjoint(&remaining));
        if graph.len() == remaining.len() {
            return graph;
        }
    }
}

#[test]
fn no_two_modules_import_each_other() {
    assert_eq!(cycles(imports()), Graph::new());
}

#[test]
fn a_cycle_would_be_found() {
    let mut graph = imports();
    graph
        .entry("model".into())
        .or_default()
        .insert("engine".into());
    assert!(cycles(graph).contains_key("engine"));
}

#[test]
fn the_pure_stages_import_nothing_that_does_input_or_output() {
    let graph = imports();
    for stage in ["decode", "parse", "analyze", "summary"] {
        for forbidden in ["app", "engine", "input", "otlp", "state", "web"] {
            assert!(
                !graph[stage].contains(forbidden),
                "{stage} imports {forbidden}"
            );
        }
    }
}
