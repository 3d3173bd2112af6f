//! One client sent most of all requests, at a high rate.

use super::finding::{Finding, Level};
use super::subject::Subject;
use super::wording::{share_of_requests, top_rows};
use crate::summary::OTHER;
use crate::time::seconds;

const FEWEST_REQUESTS: u64 = 1000;
const FEWEST_PER_SECOND: f64 = 50.0;
/// Names that many clients share.
const SHARED_NAMES: [&str; 3] = ["kubelet", "system:node", OTHER];

const CHECK: &str = "whether it retries without a pause, or reads without a cache. Lower its rate, \
                     or scale it down.";

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let traffic = subject.apiserver.traffic.as_ref()?;
    let busiest = traffic.clients.first()?;
    if SHARED_NAMES.contains(&busiest.name.as_str()) {
        return None;
    }
    let seen = busiest.row.seen;
    let rate = seen.count as f64 / seconds(seen.period?.duration().0).max(1.0);
    let is_majority = 2 * seen.count > traffic.all.seen.count;
    if seen.count < FEWEST_REQUESTS || rate < FEWEST_PER_SECOND || !is_majority {
        return None;
    }
    let share = share_of_requests(seen.count, traffic);
    let when = subject.clock.when(seen.period);
    let resources = top_rows(&traffic.resources, |row| row.seen.count);
    let title = format!("{} sent {share}", busiest.name);
    let finding = Finding::new("flooding_client", Level::Warning, title)
        .evidence([
            format!("That is {rate:.0} a second {when}."),
            format!("Most asked for, by all clients: {resources}."),
        ])
        .check(CHECK)
        .period(seen.period)
        .weight(seen.count);
    Some(finding)
}
