//! The names under which people save `kubectl logs --previous` beside the current log.

use super::place::{Parts, Place, Stage};

const SEPARATORS: [char; 3] = ['-', '_', '.'];

/// `previous.log` beside `current.log`, and `NAME-previous.log` beside `NAME.log` or
/// `NAME-current.log`.
pub fn saved_by_hand(parts: &Parts<'_>, place: &mut Place) -> bool {
    let (stem, extension) = match parts.base.rsplit_once('.') {
        Some((stem, "log")) => (stem, ".log"),
        Some((stem, "txt")) => (stem, ".txt"),
        _ => (parts.base, ""),
    };
    let (name, word) = stem.rsplit_once(SEPARATORS).unwrap_or(("", stem));
    place.order.stage = match word {
        "previous" | "prev" => Stage::Previous,
        "current" => Stage::Current,
        _ => return false,
    };
    place.log = parts.folder.join(format!("{name}{extension}"));
    true
}
