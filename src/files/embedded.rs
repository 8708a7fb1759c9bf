//! The paths `@seeds/NAME` and `@known/NAME`, which name the files in the binary. `./@seeds` is on disk.

use crate::{
    case::Options,
    corpus::{KNOWN, SEEDS},
    failure::Failure,
    known::KnownEntry,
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

/// The options under which `@known/NAME` shows its bug. Any other path has none.
pub fn options(path: &Path) -> Options {
    let file = path.to_str().and_then(|path| path.strip_prefix("@known/"));
    let name = file.and_then(|file| file.split('.').next());
    let entry = name.and_then(|name| KnownEntry::read(name, KNOWN.read(name, "json")).ok());
    entry.map(|entry| entry.options).unwrap_or_default()
}

/// Whether there is such a file, embedded or on disk.
pub fn exists(path: &Path) -> bool {
    read(path).map_or_else(|| path.exists(), |contents| contents.is_ok())
}
