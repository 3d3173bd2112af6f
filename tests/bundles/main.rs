//! Saved logs as users bring them: in bundles and archives.

mod archives;
