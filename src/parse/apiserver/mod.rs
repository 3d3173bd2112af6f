//! The wording of kube-apiserver's own log.

pub mod error_lines;
mod errors;
pub mod lifecycle;
pub mod lines;
pub mod trace;
