//! Finds a log's files and reads each of their bytes once, through any rotation.

mod discover;
mod files;
mod names;
mod pipe;
mod source;
pub mod wake;

pub use discover::{Discovery, USUAL_PATHS, discover};
pub use files::content::{FileId, unpack};
pub use files::{CHUNK_BYTES, DATING_BYTES, Files, Loss, cannot_read};
pub use pipe::{open_pipe, pipe_identity};
pub use source::{Candidate, Source};
