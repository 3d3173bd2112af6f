//! The tables under the findings. Each shows its first rows, and says how many it has.

mod apiservers;
mod crds;
mod datastores;
mod shown;
mod slowness;
mod starts;
mod traffic;
mod webhooks;

use super::screen::Screen;
use crate::report::document::Report;

/// A section that has nothing to show draws nothing.
const SECTIONS: &[fn(&mut Screen, &Report)] = &[
    apiservers::draw,
    datastores::draw_members,
    datastores::draw_slowest,
    slowness::draw_causes,
    slowness::draw_victims,
    slowness::draw_slowest,
    traffic::draw_clients,
    traffic::draw_users,
    traffic::draw_namespaces,
    traffic::draw_resources,
    traffic::draw_refused,
    traffic::draw_deprecated,
    webhooks::draw,
    crds::draw,
    starts::draw,
];

pub fn draw_all(screen: &mut Screen, report: &Report) {
    for draw in SECTIONS {
        draw(screen, report);
    }
}
