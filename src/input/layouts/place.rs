//! What a path says of a file.

use std::path::{Path, PathBuf};

use crate::input::names::Age;
use crate::model::{Identity, Pod};
use crate::text::printable;

pub struct Place {
    pub identity: Identity,
    /// The same for all files of one log. It need not exist.
    pub log: PathBuf,
    pub order: Order,
    /// The layout has this file under a better name too, as a link or a copy.
    pub is_second_name: bool,
}

/// A file's place in its log. Within one series, older sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    /// Names order the files of one series, but not the series. A pod that is made anew has a new
    /// folder, for example.
    pub series: PathBuf,
    pub stage: Stage,
    /// The restart of the container, or the part of an export.
    pub number: u64,
    pub age: Age,
}

/// Which of a container's logs a collector has asked for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Previous,
    Rotated,
    Current,
}

/// A path, taken apart.
pub struct Parts<'a> {
    pub folder: &'a Path,
    /// The names of all folders, outermost first.
    pub folders: &'a [&'a str],
    /// The file's name before any rotation or compression.
    pub base: &'a str,
    /// The file starts with the header that `kubectl cluster-info dump` gives a pod's log.
    pub has_dump_header: bool,
}

impl Parts<'_> {
    /// The folder that is this many levels above the file's own.
    pub fn above(&self, levels: usize) -> &Path {
        self.folder.ancestors().nth(levels).unwrap_or(self.folder)
    }
}

impl Place {
    /// `root` is the folder that holds the layout.
    pub fn set_pod(&mut self, pod: Pod, root: &Path) {
        self.identity.name = printable(&pod.name).into_owned();
        self.identity.program.clone_from(&pod.container);
        self.identity.root = root.into();
        self.identity.pod = Some(pod);
    }

    /// For a command's output in a sosreport. Its root is that of the report's `var/log/pods`.
    pub fn set_sosreport_pod(&mut self, pod: Pod) {
        let mut folders = self.log.ancestors();
        let commands = folders.find(|folder| folder.ends_with("sos_commands"));
        let root = match commands {
            Some(commands) => commands.with_file_name("var/log"),
            None => self.log.with_file_name(""),
        };
        self.set_pod(pod, &root);
    }

    /// Takes the program from the name of a systemd unit.
    pub fn set_unit(&mut self, unit: &str) {
        let unit = unit.strip_suffix(".service").unwrap_or(unit);
        self.identity.program = unit.strip_prefix("snap.").unwrap_or(unit).into();
    }
}
