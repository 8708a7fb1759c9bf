//! A trait that has a name of its own: how to find it, and how to be rid of it.

use crate::{
    analysis::{Analyses, Flow},
    ir::{Block, BlockRef, Inst, InstRef, Module, OperandRef, Section, Use},
};
use spirv::Op;
use std::iter::successors;

/// What has a trait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    Inst(InstRef),
    Block(BlockRef),
    Operand(OperandRef),
}

/// How a trait is taken out of a module. `src/excise` does it, and says which keep the meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Computes an instruction's result in another way. For an operand, that is its user's.
    Replace,
    /// Passes an operand through a variable, or makes a pointer or a handle again where it is used.
    Spill,
    /// Gives an operand a constant.
    Constant,
    /// Lists the function's blocks in structured order.
    Reorder,
    /// Removes the function's blocks that nothing leads to.
    DropUnreachable,
    /// Gives a loop header's other role to a new block before it.
    SplitHeader,
    /// Ends a block with a return.
    Return,
    /// Moves the cases that are fallen into to after their switch.
    NoFallThrough,
    /// Leaves the switch first, and then its loop.
    LeaveSwitchFirst,
    /// Leaves each target of a switch one literal, and the default none.
    OneLiteralEach,
    /// Switches on the 32-bit number of a case.
    NumberCases,
    /// Gives a type the tightest layout.
    Repack,
    /// Gives a struct a name that no other has.
    Rename,
    /// Takes the names off a struct's members.
    Unname,
    /// Rounds the layer of a sample.
    RoundLayer,
    /// Makes an entry point write a position.
    GivePosition,
    /// Takes Centroid, Sample and Invariant off a variable.
    DropQualifiers,
    /// Takes EarlyFragmentTests off an entry point.
    TestLate,
    /// Only a reduction can do it.
    None,
}

/// A place that has a trait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub spot: Spot,
    pub remedy: Remedy,
}

pub(super) enum Test {
    /// Of an entry point, a type, a constant or a global variable.
    Global(fn(Inst<'_>) -> bool),
    /// Of an instruction in a block.
    Code(for<'m> fn(&Flow<'m>, Inst<'m>) -> bool),
    Block(for<'m> fn(&Flow<'m>, Block<'m>) -> bool),
    /// Of an operand in a block, with its definition.
    Operand(for<'m> fn(&Flow<'m>, Use<'m>, Inst<'m>) -> bool),
    /// For what takes a pass over the whole module.
    Search(fn(&Module) -> Vec<Spot>),
}

pub(super) struct Pattern {
    pub name: &'static str,
    remedy: Remedy,
    test: Test,
}

/// A row of a table of patterns.
pub(super) const fn pattern(name: &'static str, remedy: Remedy, test: Test) -> Pattern {
    Pattern { name, remedy, test }
}

/// Every site of some patterns, with the name of its pattern.
pub(super) fn search(
    module: &Module,
    analyses: &Analyses,
    patterns: &[&Pattern],
) -> Vec<(&'static str, Site)> {
    let mut found = Vec::new();
    let mut add = |pattern: &Pattern, spot| {
        found.push((pattern.name, Site { spot, remedy: pattern.remedy }));
    };
    for pattern in patterns {
        if let Test::Search(search) = pattern.test {
            search(module).into_iter().for_each(|spot| add(pattern, spot));
        } else if let Test::Global(test) = pattern.test {
            let globals = module
                .section(Section::EntryPoints)
                .chain(module.globals())
                .filter(|&global| test(global));
            globals.for_each(|global| add(pattern, Spot::Inst(global.handle())));
        }
    }
    for function in module.functions() {
        let flow = analyses.flow(function);
        let operands = function.insts().flat_map(Inst::id_operands);
        let operands = operands.filter_map(|operand| Some((operand, operand.def()?)));
        let operands: Vec<_> = operands.filter(|(_, def)| def.op() != Op::Label).collect();
        for pattern in patterns {
            match pattern.test {
                Test::Global(_) | Test::Search(_) => {}
                Test::Code(test) => (function.insts().filter(|&inst| test(&flow, inst)))
                    .for_each(|inst| add(pattern, Spot::Inst(inst.handle()))),
                Test::Block(test) => (function.blocks().filter(|&block| test(&flow, block)))
                    .for_each(|block| add(pattern, Spot::Block(block.handle()))),
                Test::Operand(test) => (operands.iter().filter(|&&(it, def)| test(&flow, it, def)))
                    .for_each(|(operand, _)| add(pattern, Spot::Operand(operand.handle()))),
            }
        }
    }
    found
}

/// The instruction at the start of a chain of those that `passes_on` their first operand.
pub(super) fn origin<'m>(def: Inst<'m>, passes_on: impl Fn(Op) -> bool) -> Inst<'m> {
    // Unreachable code may define values in a circle.
    let earlier = |inst: &Inst<'m>| if passes_on(inst.op()) { inst.def_at(0) } else { None };
    successors(Some(def), earlier).take(1 << 10).last().unwrap_or(def)
}

/// What a value is a copy of, or else the value itself.
pub(super) fn original(def: Inst<'_>) -> Inst<'_> {
    origin(def, |op| op == Op::CopyObject)
}
