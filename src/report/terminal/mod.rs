//! The report in a screen or two.

mod incidents;
mod screen;
mod sections;
mod text_table;

use anstyle::{AnsiColor, Style};

use self::screen::{BOLD, DIM, PLAIN, Screen};
use super::document::Report;
use super::findings::{Finding, HARMLESS, Level};
use super::words::{counted, list};

/// Once the text has this many lines, the remaining findings show only their titles.
const FINDING_LINES: usize = 36;
/// The findings have this many lines however many the incidents took.
const FEWEST_FINDING_LINES: usize = 14;
/// The columns that a finding's level takes.
const MARGIN: usize = 10;
const NAMED_APISERVERS: usize = 3;

/// The text has colour codes, for the caller to strip where they are not wanted.
pub fn render(report: &Report, width: usize) -> String {
    let mut screen = Screen::new(width);
    title(&mut screen, report);
    window(&mut screen, report);
    narrowing(&mut screen, report);
    screen.blank_line();
    incidents::draw(&mut screen, report);
    findings(&mut screen, report);
    if report.summary.period.is_some() {
        sections::draw_all(&mut screen, report);
    }
    blind_spots(&mut screen, report);
    screen.into_text()
}

fn title(screen: &mut Screen, report: &Report) {
    let clock = &report.clock;
    let who = match &report.summary.apiservers[..] {
        [only] => {
            let version = only.version.as_deref().unwrap_or("version not logged");
            format!("{} ({version})", only.name)
        }
        [] if !report.summary.datastores.is_empty() => {
            counted(report.summary.datastores.len() as u64, "datastore member")
        }
        all => counted(all.len() as u64, "apiserver"),
    };
    let when = match report.summary.period {
        Some(period) => {
            let first = clock.date_and_time(period.first);
            let last = clock.time(period.last);
            format!(", {first} to {last} ({})", period.duration())
        }
        None => String::new(),
    };
    let title = format!("{who}{when}. Times are in {}.", clock.zone_name());
    screen.paragraph((PLAIN, ""), BOLD, &title);
}

fn window(screen: &mut Screen, report: &Report) {
    let mut bounds = Vec::new();
    if let Some(since) = report.summary.window.since {
        bounds.push(format!("since {}", report.clock.date_and_time(since)));
    }
    if let Some(until) = report.summary.window.until {
        bounds.push(format!("until {}", report.clock.date_and_time(until)));
    }
    if !bounds.is_empty() {
        screen.line(&[(DIM, &format!("Only events {}.", bounds.join(" and ")))]);
    }
}

fn narrowing(screen: &mut Screen, report: &Report) {
    if let Some(narrowing) = &report.narrowing {
        screen.paragraph((PLAIN, ""), DIM, &narrowing.text);
    }
}

fn findings(screen: &mut Screen, report: &Report) {
    let narrowing = report.narrowing.as_ref();
    if let Some(no_match) = narrowing.and_then(|narrowing| narrowing.no_match.as_ref()) {
        screen.paragraph((PLAIN, ""), BOLD, no_match);
    } else if report.summary.incidents.all().len() == 0
        && report.findings.iter().all(|one| one.kind == HARMLESS)
    {
        let verdict = match report.summary.period {
            Some(_) => "No trouble found",
            None => "Nothing was logged in that time",
        };
        screen.line(&[
            (BOLD, verdict),
            (PLAIN, ". See below for what this log cannot show."),
        ]);
    }
    let last_line = FINDING_LINES.max(screen.line_count() + FEWEST_FINDING_LINES);
    let mut has_room = true;
    for finding in &report.findings {
        if has_room && screen.line_count() > last_line {
            has_room = false;
            screen.line(&[(DIM, "The evidence for the rest is in --html and --json.")]);
        }
        finding_title(screen, report, finding);
        if has_room {
            finding_details(screen, finding);
        }
    }
}

fn finding_title(screen: &mut Screen, report: &Report, finding: &Finding) {
    let (label, color) = match finding.level {
        Level::Critical => ("CRITICAL", AnsiColor::Red),
        Level::Warning => ("WARNING", AnsiColor::Yellow),
        Level::Notice => ("NOTICE", AnsiColor::Cyan),
    };
    let style = Style::new().bold().fg_color(Some(color.into()));
    let title = if report.summary.apiservers.len() > 1
        && let Some(apiserver) = finding.apiservers.first()
    {
        format!("[{apiserver}] {}", finding.title)
    } else {
        finding.title.clone()
    };
    screen.paragraph((style, &format!("{label:MARGIN$}")), BOLD, &title);
}

fn finding_details(screen: &mut Screen, finding: &Finding) {
    let bullet = format!("{:>MARGIN$}", "- ");
    for sentence in &finding.evidence {
        screen.paragraph((DIM, &bullet), PLAIN, sentence);
    }
    let check = format!("{:MARGIN$}Check: ", "");
    screen.paragraph(
        (AnsiColor::Green.on_default(), &check),
        PLAIN,
        &finding.check,
    );
}

fn blind_spots(screen: &mut Screen, report: &Report) {
    screen.heading("What this log cannot show", "");
    for spot in &report.blind_spots {
        let text = if spot.apiservers.is_empty() {
            spot.text.clone()
        } else {
            let names = list(&spot.apiservers, NAMED_APISERVERS);
            format!("[{names}] {}", spot.text)
        };
        screen.paragraph((DIM, "  - "), PLAIN, &text);
    }
}
