//! A unit's entries in the systemd journal, read through `journalctl`.
//!
//! Each read is a run of `journalctl` that ends by itself, and not one `journalctl --follow`. A
//! follower cannot say when it has caught up, which a scrape must know, and while a collector is
//! down it would keep vacuumed files on the disk.

mod entry;
mod followed;
mod journalctl;
mod text;

pub use followed::FollowedJournal;
pub use journalctl::Journal;
pub use text::write_text;
