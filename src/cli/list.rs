//! `spirv-morph list`.

use crate::{
    check::Compiler,
    compilers::Naga,
    failure::{Status, say},
    transform::entries,
};

pub fn run() -> Status {
    for entry in entries() {
        let family = format!("{:?}", entry.family).to_lowercase();
        let remark =
            if !Naga.features().contains(entry.needs) { "  (naga cannot read it)" } else { "" };
        say(format_args!("{:<48}{family}{remark}", entry.name));
    }
    Ok(())
}
