//! When and where each incident was, so that its id alone is a scope.

use std::collections::HashMap;

use compact_str::CompactString;

use crate::model::Incident;
use crate::summary::{Period, Time, Window};

/// Past this many, the older half is forgotten.
const MOST_INCIDENTS: usize = 4096;

#[derive(Clone, Debug)]
pub struct Extent {
    pub period: Period,
    /// Empty if it shows only in the datastore's log.
    pub apiservers: Vec<CompactString>,
}

/// By the id that the report gives each.
#[derive(Default)]
pub struct KnownIncidents(HashMap<String, Extent>);

impl KnownIncidents {
    pub fn note(&mut self, incident: &Incident) {
        let extent = Extent {
            period: Period::new(incident.start, incident.end),
            apiservers: incident.apiservers.clone(),
        };
        self.0.insert(incident.ids.span().to_string(), extent);
        if self.0.len() > MOST_INCIDENTS {
            let mut ends: Vec<_> = self.0.values().map(|own| own.period.last).collect();
            let (_, &mut median, _) = ends.select_nth_unstable(MOST_INCIDENTS / 2);
            self.0.retain(|_, own| own.period.last > median);
        }
    }

    pub fn get(&self, id: &str) -> Option<&Extent> {
        self.0.get(id)
    }

    /// The window, and the whole of each incident that touches it. An incident is told only at its
    /// end, and is judged from its start.
    pub fn covering(&self, window: Window) -> Window {
        let mut covering = window;
        for Period { first, last } in self.0.values().map(|own| own.period) {
            if window.since.is_none_or(|since| last >= since) && !window.is_over(first.0) {
                covering.since = covering.since.map(|since| since.min(first));
                covering.until = covering.until.map(|until| until.max(last));
            }
        }
        covering
    }
}

impl Extent {
    /// Its own time within `window`, or all of it if that leaves none.
    pub fn window(&self, window: Window) -> Window {
        let own = Window {
            since: Some(self.period.first),
            until: Some(Time(self.period.last.0 + 1)),
        };
        let both = own.within(window);
        if both.since < both.until { both } else { own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Ids;

    fn window(since: i64, until: i64) -> Window {
        Window {
            since: Some(Time(since)),
            until: Some(Time(until)),
        }
    }

    fn known(periods: impl IntoIterator<Item = [i64; 2]>) -> KnownIncidents {
        let mut known = KnownIncidents::default();
        for (number, [start, end]) in (1..).zip(periods) {
            known.note(&Incident {
                ids: Ids::new(number, ""),
                start,
                end,
                ..Incident::default()
            });
        }
        known
    }

    #[test]
    fn a_window_grows_only_by_the_incidents_that_touch_it() {
        let known = known([[0, 5], [8, 12], [18, 40], [50, 60]]);
        assert_eq!(known.covering(window(10, 20)), window(8, 40));
        assert_eq!(known.covering(Window::default()), Window::default());
    }

    #[test]
    fn an_incident_can_be_zoomed_into_but_not_left() {
        let known = known([[10, 20]]);
        let extent = known.get("0000000000000001").unwrap();
        assert_eq!(extent.window(Window::default()), window(10, 21));
        assert_eq!(extent.window(window(15, 90)), window(15, 21));
        assert_eq!(extent.window(window(30, 90)), window(10, 21));
    }

    #[test]
    fn the_oldest_are_forgotten() {
        let known = known((0..=MOST_INCIDENTS as i64).map(|time| [time, time]));
        assert_eq!(known.0.len(), MOST_INCIDENTS / 2);
        assert!(known.get("0000000000000001").is_none());
    }
}
