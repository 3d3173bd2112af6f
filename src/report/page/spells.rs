//! The spells of trouble that a page lists, and whose requests a file must therefore hold.

use crate::report::Report;
use crate::summary::Reservation;

/// The memory that the requests of all listed stalls may take.
const STALLS_BYTES: usize = 4 << 20;

/// What a second reading of the logs must keep. It is empty if the report has every request.
pub fn reservations(report: &Report) -> Vec<Reservation> {
    let summary = &report.summary;
    if summary.left_out.traced_requests == 0 && !summary.left_out.logged_requests {
        return Vec::new();
    }
    let mut reservations = Vec::new();
    for stall in &summary.stalls {
        reservations.push(Reservation {
            apiservers: vec![summary.apiservers[stall.apiserver].name.clone()],
            period: stall.period(),
            bytes: STALLS_BYTES / summary.stalls.len(),
        });
    }
    reservations
}
