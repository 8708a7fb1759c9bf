//! The compiler that is linked into this binary: naga, unless the binary is a user's own.

use super::Naga;
use crate::check::Compiler;
use std::{rc::Rc, sync::OnceLock};

type Maker = Box<dyn Fn() -> Rc<dyn Compiler> + Send + Sync>;

static OWN: OnceLock<Maker> = OnceLock::new();

/// Puts another compiler in naga's place, for the rest of the process.
pub fn link<C: Compiler + 'static>(make: fn() -> C) {
    OWN.get_or_init(|| Box::new(move || Rc::new(make())));
}

/// The compiler, in this process.
pub fn linked() -> Rc<dyn Compiler> {
    OWN.get().map_or_else(|| Rc::new(Naga) as _, |make| make())
}

/// What a report's command calls this binary.
pub fn binary_name() -> String {
    let own = OWN.get().and_then(|_| std::env::current_exe().ok());
    let name = own.as_ref().and_then(|path| path.file_name()?.to_str());
    name.unwrap_or("spirv-morph").to_owned()
}
