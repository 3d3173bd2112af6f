//! The apiserver that a fact is about.

use compact_str::{CompactString, format_compact};

use super::Pod;
use crate::text::printable;

/// Numbers the logs of an engine in the order in which they were added. None is used twice.
pub type LogId = usize;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Server {
    /// A small index, for sinks to find their data by. It is used again once its log is removed.
    pub id: usize,
    /// Its log, and its place among that log's servers. Servers are listed in this order.
    pub rank: (LogId, usize),
    /// The `apiserver` label. Servers that share it are summed up as one.
    pub name: CompactString,
    /// The name is that of a pod or a host, or was given by `--apiserver`. It is no file name.
    pub is_named: bool,
    /// The control plane that it belongs to.
    pub cluster: CompactString,
    /// The node, or empty.
    pub host: CompactString,
    pub pod: Option<Pod>,
    /// The version of its last start.
    pub version: Option<CompactString>,
}

impl Server {
    pub fn log(&self) -> LogId {
        self.rank.0
    }
}

/// The label of a server whose name another has too. The prefix is its cluster or its folder.
pub fn prefixed(prefix: &str, name: &str) -> CompactString {
    format_compact!("{}/{name}", printable(prefix))
}
