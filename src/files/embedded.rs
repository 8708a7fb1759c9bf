//! The paths `@seeds/NAME` and `@known/NAME`, which name the files in the binary. `./@seeds` is on disk.

use crate::{
    corpus::{KNOWN, SEEDS},
    failure::Failure,
};
use std::path::Path;

/// The contents of an embedded file, or none if the path is an ordinary one. `.spv` is optional.
pub fn read(path: &Path) -> Option<Result<&'static [u8], Failure>> {
    let (folder, file) = path.to_str()?.strip_prefix('@')?.split_once('/')?;
    let folder = match folder {
        "seeds" => SEEDS,
        "known" => KNOWN,
        _ => return None,
    };
    let (name, extension) = file.split_once('.').unwrap_or((file, "spv"));
    Some(match folder.read(name, extension) {
        [] => Err(Failure::in_file(
            path,
            format_args!("no such file is embedded; the names are {}", folder.names().join(", ")),
        )),
        bytes => Ok(bytes),
    })
}

/// Whether there is such a file, embedded or on disk.
pub fn exists(path: &Path) -> bool {
    read(path).map_or_else(|| path.exists(), |contents| contents.is_ok())
}
