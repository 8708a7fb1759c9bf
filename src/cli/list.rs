//! `spirv-morph list`.

use super::{Status, failure::say};
use crate::transform::entries;

pub fn run() -> Status {
    for entry in entries() {
        let family = format!("{:?}", entry.family).to_lowercase();
        let remark = if entry.beyond_naga { "  (naga cannot read it)" } else { "" };
        say(format_args!("{:<48}{family}{remark}", entry.name));
    }
    Ok(())
}
