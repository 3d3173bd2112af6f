//! The metric and flag references are generated from the code. `UPDATE_DOCS=1 cargo test --test reference` rewrites them.

use std::fmt::Write;

use apiserver_log_exporter::app::cli::Cli;
use apiserver_log_exporter::metrics::{Family, FamilyView, Health, Kind, Snapshot};
use apiserver_log_exporter::time::seconds;
use clap::CommandFactory;

const MARK: &str = "<!-- Generated from here on by tests/reference.rs. -->\n";

fn check(path: &str, generated: &str) {
    let path = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let wanted = format!(
        "{}{MARK}{generated}",
        text.split_once(MARK).expect("the page has the mark").0
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &wanted).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == wanted,
        "{path} is stale: UPDATE_DOCS=1 cargo test --test reference"
    );
}

#[test]
fn metrics_page_is_current() {
    let head = "| Name | Type | Labels | Meaning |\n|---|---|---|---|\n";
    let row = |view: &FamilyView<'_>, labels: Vec<&str>| {
        format!(
            "| `{}` | {} | {} | {} |\n",
            view.name,
            view.type_name(),
            labels.join(", "),
            view.help
        )
    };
    let of_logs = |is_health: bool| -> String {
        let families = Family::ALL
            .iter()
            .filter(|family| family.is_health() == is_health);
        families
            .map(|&family| {
                row(
                    &FamilyView::empty(family),
                    [&[family.component().label()], family.spec().labels].concat(),
                )
            })
            .collect()
    };
    let snapshot = Snapshot {
        servers: Vec::new(),
        health: Health::default().registry.gather(),
    };
    let own: String = snapshot
        .families()
        .map(|view| row(&view, view.rows[0].0.iter().map(|label| label.0).collect()))
        .collect();
    let mut page = format!(
        "\n## From the log\n\n{head}{}\n## The exporter's health\n\n{head}{}{own}",
        of_logs(false),
        of_logs(true)
    );
    page += "\n## Series caps and buckets\n\n| Family | Series for one apiserver | Bucket bounds, in seconds |\n|---|---|---|\n";
    for spec in Family::ALL.iter().map(|family| family.spec()) {
        let bounds = if let Kind::Histogram(bounds) = spec.kind {
            bounds
        } else {
            &[]
        };
        let bounds: Vec<_> = bounds
            .iter()
            .map(|&bound| seconds(bound).to_string())
            .collect();
        if spec.cap >= 100 || !bounds.is_empty() {
            writeln!(
                page,
                "| {} | {} | {} |",
                spec.name.trim_start_matches("apiserver_log_"),
                spec.cap,
                bounds.join(" ")
            )
            .unwrap();
        }
    }
    check("docs/metrics.md", &page);
}

#[test]
fn flags_page_is_current() {
    let mut cli = Cli::command().term_width(116).disable_help_subcommand(true);
    cli.build();
    let mut page = String::new();
    for command in cli.get_subcommands_mut() {
        let help = command.render_help().to_string();
        let help: Vec<_> = help.lines().map(str::trim_end).collect();
        write!(
            page,
            "\n## {}\n\n```text\n{}\n```\n",
            command.get_name(),
            help.join("\n")
        )
        .unwrap();
    }
    check("docs/flags.md", &page);
}
