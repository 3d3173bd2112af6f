//! Standard input and named pipes, which can be read only once.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use crate::model::Identity;
use crate::text::printable;

/// Opening a named pipe waits for its writer.
pub fn open_pipe(path: &Path) -> io::Result<File> {
    if path == "-" {
        Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
    } else {
        File::open(path)
    }
}

pub fn pipe_identity(path: &Path, apiserver: Option<&str>) -> Identity {
    let stem = path
        .file_stem()
        .filter(|_| path != "-")
        .map_or("stdin".into(), |stem| stem.to_string_lossy());
    Identity {
        name: printable(&stem).into_owned(),
        pod: None,
        given: apiserver.map(str::to_owned),
    }
}
