//! The wording of kube-apiserver's own log.

mod errors;
pub mod lines;
pub mod trace;
