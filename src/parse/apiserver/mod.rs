//! The wording of kube-apiserver's own log.

mod errors;
pub mod lifecycle;
pub mod lines;
pub mod trace;
