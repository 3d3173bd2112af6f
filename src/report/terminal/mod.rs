//! The report in a screen or two.

mod screen;
mod sections;

use anstyle::{AnsiColor, Style};

use self::screen::{BOLD, DIM, PLAIN, Screen};
use super::Report;
use super::findings::Level;
use super::words::{counted, list};

/// Once findings have taken this many lines, the rest show only their titles.
const FINDING_LINES: usize = 36;
const MARGIN: &str = "          ";

/// The text has colour codes, for the caller to strip where they are not wanted.
pub fn render(report: &Report, width: usize) -> String {
    let mut screen = Screen::new(width);
    title(&mut screen, report);
    findings(&mut screen, report);
    if report.period.is_some() {
        sections::all(&mut screen, report);
    }
    screen.heading("What this log cannot show", "");
    for spot in &report.cannot_show {
        let whose = if spot.apiservers.is_empty() {
            String::new()
        } else {
            format!("[{}] ", list(&spot.apiservers, 3))
        };
        screen.paragraph((DIM, "  - "), PLAIN, &(whose + &spot.text));
    }
    screen.text
}

fn title(screen: &mut Screen, report: &Report) {
    let (clock, window) = (&report.clock, report.window);
    let mut parts = vec![match &report.apiservers[..] {
        [server] => format!(
            "{} ({})",
            server.name,
            server.version.as_deref().unwrap_or("version not logged")
        ),
        servers => counted(servers.len() as u64, "apiserver"),
    }];
    parts.extend(report.period.map(|period| {
        format!(
            "{} to {} ({})",
            clock.full(period.first),
            clock.time(period.last),
            period.length()
        )
    }));
    screen.paragraph(
        (PLAIN, ""),
        BOLD,
        &format!("{}. Times are in {}.", parts.join(", "), report.timezone),
    );
    let bounds = [("since", window.since), ("until", window.until)];
    let bounds: Vec<_> = bounds
        .iter()
        .filter_map(|(word, time)| Some(format!("{word} {}", clock.full((*time)?))))
        .collect();
    if !bounds.is_empty() {
        screen.line(&[(DIM, &format!("Only events {}.", bounds.join(" and ")))]);
    }
}

fn findings(screen: &mut Screen, report: &Report) {
    screen.line(&[]);
    if report.findings.is_empty() {
        let verdict = if report.period.is_some() {
            "No trouble found"
        } else {
            "Nothing was logged in that time"
        };
        screen.line(&[
            (BOLD, verdict),
            (PLAIN, ". See below for what this log cannot show."),
        ]);
    }
    let mut is_brief = false;
    for finding in &report.findings {
        let (label, color) = match finding.level {
            Level::Critical => ("CRITICAL", AnsiColor::Red),
            Level::Warning => ("WARNING", AnsiColor::Yellow),
            Level::Notice => ("NOTICE", AnsiColor::Cyan),
        };
        if !is_brief && screen.text.lines().count() > FINDING_LINES {
            is_brief = true;
            screen.line(&[(DIM, "The evidence for the rest is in --html and --json.")]);
        }
        let whose = if report.apiservers.len() > 1 {
            format!("[{}] ", finding.apiservers[0])
        } else {
            String::new()
        };
        let lead = format!("{label:width$}", width = MARGIN.len());
        screen.paragraph(
            (Style::new().bold().fg_color(Some(color.into())), &lead),
            BOLD,
            &(whose + &finding.title),
        );
        if !is_brief {
            finding
                .evidence
                .iter()
                .for_each(|line| screen.paragraph((DIM, "        - "), PLAIN, line));
            screen.paragraph(
                (AnsiColor::Green.on_default(), &format!("{MARGIN}Check: ")),
                PLAIN,
                &finding.check,
            );
        }
    }
}
