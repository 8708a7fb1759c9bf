//! Makes a module smaller while a test still accepts it.
//!
//! A pass lists changes that might help. They need not keep the module's meaning, or even its
//! validity: each candidate goes through `verify`, and then the test decides. What `verify` leaves
//! to spirv-val, such as block layouts, no pass touches.

mod calls;
mod compact;
mod control;
mod declarations;
mod draft;
mod members;
#[cfg(test)]
mod tests;
mod values;

pub use compact::renumbered;
pub use draft::{Draft, is_used, users};

use super::Budget;
use crate::{
    ir::{Function, Id, Module},
    transform::Shader,
};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

/// One edit. Others may have come first, so it looks everything up, and gives none if it is moot.
type Change = Box<dyn Fn(&mut Draft<'_>) -> Option<()>>;

type Pass = fn(Scope<'_>) -> Vec<Change>;

/// Passes of which most changes tend to work, so that they are tried many at once.
const SWEEPING: &[Pass] = &[
    declarations::entry_points,
    control::skip_constructs,
    values::effects,
    values::unused,
    control::fold_branches,
    control::run_loops_once,
    control::merge_blocks,
    values::to_constants,
    values::unused,
    calls::inline,
    control::merge_blocks,
    values::forward_stores,
    values::bypass,
    declarations::hints,
    members::remove,
];

/// Passes that offer several ways to change one thing, which are tried one by one.
const PICKING: &[Pass] = &[
    control::return_early,
    control::drop_blocks,
    values::to_earlier_values,
    values::to_other_constants,
    values::operands,
    calls::parameters,
    calls::promote,
    declarations::simplify,
];

/// What may change.
#[derive(Clone, Copy)]
struct Scope<'m> {
    module: &'m Module,
    only: Option<Id>,
}

impl<'m> Scope<'m> {
    fn functions(self) -> impl Iterator<Item = Function<'m>> {
        self.module.functions().filter(move |f| self.only.is_none_or(|only| f.id() == only))
    }

    /// The module, if more than the body of one function may change.
    fn whole(self) -> Option<&'m Module> {
        self.only.is_none().then_some(self.module)
    }
}

/// A search for a smaller module.
pub struct Reducer<'a> {
    best: Shader,
    only: Option<Id>,
    budget: &'a Budget<'a>,
    test: &'a mut dyn FnMut(&Shader) -> bool,
    /// Hashes of the candidates that failed.
    failed: FxHashSet<u64>,
}

impl<'a> Reducer<'a> {
    /// Starts from a shader that the test accepts. The test spends the budget.
    pub fn new(
        shader: Shader,
        budget: &'a Budget<'a>,
        test: &'a mut dyn FnMut(&Shader) -> bool,
    ) -> Self {
        Reducer { best: shader, only: None, budget, test, failed: FxHashSet::default() }
    }

    /// Reduces the whole module, and numbers its ids from 1.
    pub fn module(mut self) -> Shader {
        self.compact();
        self.search();
        self.run(control::order_blocks, false);
        self.compact();
        self.best
    }

    /// Reduces the body of one function. Its ids stay, and nothing is declared for it.
    pub fn function(mut self, function: Id) -> Shader {
        self.only = Some(function);
        self.search();
        self.best
    }

    fn search(&mut self) {
        loop {
            while self.round(SWEEPING, true) {}
            if !self.round(PICKING, false) {
                break;
            }
        }
    }

    /// Runs each pass once, and says whether that helped. If not, it is undone. A round is judged as
    /// a whole, since a change may add a constant and leave the removal of the old one to a later
    /// pass.
    fn round(&mut self, passes: &[Pass], in_bulk: bool) -> bool {
        let before = self.best.clone();
        passes.iter().for_each(|&pass| self.run(pass, in_bulk));
        self.run(values::unused, true);
        let has_helped = weight(self.best.module()) < weight(before.module());
        if !has_helped {
            self.best = before;
        } else if self.only.is_none() {
            // Removed instructions stay in the arena, and every candidate would copy them.
            self.compact();
        }
        has_helped
    }

    fn run(&mut self, pass: Pass, in_bulk: bool) {
        let mut changes = pass(Scope { module: self.best.module(), only: self.only });
        let mut size = if in_bulk { changes.len() } else { 1 };
        while size > 0 {
            let mut start = 0;
            while start < changes.len() && !self.budget.is_over() {
                let chunk = start..changes.len().min(start + size);
                match self.attempt(&changes[chunk.clone()]) {
                    true => drop(changes.drain(chunk)),
                    false => start = chunk.end,
                }
            }
            size = if size == 1 { 0 } else { size.div_ceil(3) };
        }
    }

    fn attempt(&mut self, changes: &[Change]) -> bool {
        let mut module = self.best.module().clone();
        let mut draft = Draft::new(&mut module, self.only.is_none());
        let made = changes.iter().filter_map(|change| change(&mut draft)).count();
        made > 0 && self.offer(module)
    }

    fn compact(&mut self) {
        let module = self.best.module();
        if let Some(compact) =
            compact::compact(module).filter(|c| c.to_words() != module.to_words())
        {
            self.offer(compact);
        }
    }

    fn offer(&mut self, module: Module) -> bool {
        let words = compact::renumbered(&module).unwrap_or_else(|| module.to_words());
        let hash = FxBuildHasher.hash_one(words);
        if self.failed.contains(&hash) {
            return false;
        }
        let options = self.best.options();
        match Shader::new(module, options).ok().filter(|candidate| (self.test)(candidate)) {
            Some(candidate) => self.best = candidate,
            None => _ = self.failed.insert(hash),
        }
        !self.failed.contains(&hash)
    }
}

/// What a round must lower, so that the search ends. Code is harder to read than declarations.
fn weight(module: &Module) -> (usize, usize, usize) {
    let code = module.functions().flat_map(Function::all_insts).count();
    (code, module.insts().count(), module.size())
}
