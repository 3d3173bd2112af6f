//! What the user is told about files that cannot be read.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Text that may hold records which were not read, and cannot be.
#[derive(Debug)]
pub struct Loss {
    pub path: PathBuf,
    /// Where there is none, the file vanished or was truncated.
    pub error: Option<io::Error>,
}

impl fmt::Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.error {
            Some(error) => write!(
                out,
                "{path} could not be read to its end, so its last lines are lost: {error}"
            ),
            None => write!(
                out,
                "{path} was deleted or truncated and no copy was found, \
                 so any lines not yet read are lost"
            ),
        }
    }
}

/// The message for a path that cannot be opened, with the usual fix where there is one.
pub fn cannot_read(path: &Path, error: &io::Error) -> String {
    let mut message = format!("cannot read {}: {error}", path.display());
    if error.kind() == io::ErrorKind::PermissionDenied {
        message += ". Run as a user that may read it: \
                    the kubelet's logs belong to root, some to root's group too";
    }
    message
}
