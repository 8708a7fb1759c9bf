//! Prints a module as standard WGSL that computes the same, or says why it cannot.
//!
//! The text has the module's meaning wherever that is defined. A [`Spelling`] chooses among the ways
//! to say each thing, so that a front end reads more than one dialect.
//!
//! WGSL lacks numbers of 8 or 64 bits, 16-bit integers, arrays of textures or buffers, combined
//! image-samplers, some built-ins, tight layouts, and barriers that it cannot show to be uniform.

mod body;
mod builtins;
mod constants;
mod control;
mod detours;
mod expr;
mod folding;
mod globals;
mod groups;
mod images;
mod layout;
mod memory;
mod operators;
mod scopes;
mod spelling;
mod stage;
mod structure;
#[cfg(test)]
mod tests;
mod types;
mod uniformity;

pub use spelling::{Kind, Spelling};

use crate::{
    analysis::Analyses,
    interp::{Folder, Inputs},
    ir::{Id, IdMap, IdSet, Inst, Module},
};
use std::collections::BTreeSet;

/// Pointers at each use, cases that are fallen into and copies of arrays are written out, so
/// the text can grow much faster than the module.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// Something that WGSL cannot say. The text has no ids or names, so it is the same for any module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("WGSL has no {0}")]
pub struct Unprintable(String);

type Printed<T> = Result<T, Unprintable>;

fn lacks<T>(what: impl Into<String>) -> Printed<T> {
    Err(Unprintable(what.into()))
}

/// Unwraps what nearly every valid module has. One that lacks it is unprintable.
fn sure<T>(found: Option<T>) -> Printed<T> {
    found.map_or_else(|| lacks("form for an operand of this kind"), Ok)
}

fn unknown<T>(inst: Inst<'_>) -> Printed<T> {
    lacks(inst.name())
}

/// Everything is declared when it is first used, so what no entry point needs cannot stand in the way.
struct Printer<'m> {
    module: &'m Module,
    analyses: Analyses,
    spelling: Spelling,
    folder: Folder,
    directives: BTreeSet<&'static str>,
    declarations: Vec<String>,
    /// How many bytes have been written, and how many names made up.
    written: usize,
    names: u32,
    types: IdMap<String>,
    layouts: layout::Layouts,
    /// The constants and the variables that have a declaration.
    constants: IdMap<expr::Expr>,
    variables: IdMap<memory::Reference>,
    /// The functions that can end their invocation.
    killers: IdSet,
    /// The functions that lead to a barrier.
    waiters: IdSet,
    needs_subgroup_size: bool,
    /// The function that is being printed.
    body: body::Body,
}

impl Printer<'_> {
    fn spend(&mut self, text: &str) -> Printed<()> {
        self.written += text.len();
        if self.written > MAX_TEXT_BYTES { lacks("short text for this module") } else { Ok(()) }
    }

    fn declare(&mut self, text: String) -> Printed<()> {
        self.spend(&text)?;
        self.declarations.push(text);
        Ok(())
    }

    /// A name that nothing else has.
    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn finish(mut self) -> String {
        if self.spelling.has(Kind::Order) {
            let mut numbered: Vec<_> = self.declarations.into_iter().zip(0..).collect();
            numbered.sort_by_key(|&(_, number)| {
                self.spelling.pick(Kind::Order, Id::from(number), 1 << 16)
            });
            self.declarations = numbered.into_iter().map(|(text, _)| text).collect();
        }
        let directives = self.directives.into_iter().map(str::to_owned);
        Vec::from_iter(directives.chain(self.declarations)).join("\n") + "\n"
    }
}

/// The text of a valid module. The inputs give the lengths of arrays that are specialised, and show
/// which expressions of overrides can be evaluated.
pub fn print(module: &Module, inputs: &Inputs, spelling: Spelling) -> Result<String, Unprintable> {
    let mut printer = Printer {
        module,
        analyses: Analyses::default(),
        spelling,
        folder: Folder::new(module, inputs),
        directives: BTreeSet::new(),
        declarations: Vec::new(),
        written: 0,
        names: 0,
        types: IdMap::default(),
        layouts: Default::default(),
        constants: IdMap::default(),
        variables: IdMap::default(),
        killers: IdSet::default(),
        waiters: IdSet::default(),
        needs_subgroup_size: false,
        body: Default::default(),
    };
    printer.entry_points()?;
    Ok(printer.finish())
}
