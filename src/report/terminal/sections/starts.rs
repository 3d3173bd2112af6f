//! The last starts of all apiservers.

use super::shown::SHOWN_ROWS;
use crate::report::document::Report;
use crate::report::terminal::screen::{PLAIN, Screen};
use crate::report::words::number;

pub fn draw(screen: &mut Screen, report: &Report) {
    let apiservers = &report.summary.apiservers;
    let count: u64 = apiservers.iter().map(|own| own.starts.count).sum();
    if count == 0 {
        return;
    }
    let note = if count > SHOWN_ROWS as u64 {
        format!("the last {SHOWN_ROWS} of {}", number(count))
    } else {
        String::new()
    };
    screen.heading("Starts", &note);

    let mut starts = Vec::new();
    for apiserver in apiservers {
        for start in &apiserver.last_starts {
            starts.push((apiserver, start));
        }
    }
    starts.sort_by_key(|(_, start)| start.time);
    for (apiserver, start) in &starts[starts.len().saturating_sub(SHOWN_ROWS)..] {
        let time = report.clock.time(start.time);
        let outcome = match start.duration_to_serve {
            Some(duration) => format!("serving after {duration}"),
            None => "not seen serving".into(),
        };
        let mut line = format!("  {time}  {}  {outcome}", start.version);
        if apiservers.len() > 1 {
            line = format!("{line}  {}", apiserver.name);
        }
        screen.line(&[(PLAIN, &line)]);
    }
}
