//! The questions that preconditions ask. Each returns what it found, or a refusal that says why not.

mod constants;
mod defined;
mod descriptor;
mod operand;
mod value;

pub use constants::{Decorated, Relevance, fits_constant};
pub use defined::is_total;
pub use descriptor::Describe;
pub use value::Value;

use super::{Refusal, refusal::require};
use crate::{
    analysis::{Analyses, CallGraph, Flow},
    facts::Facts,
    ir::{Block, Function, Id, Inst, Module, OpClass, Type},
};
use spirv::Op;
use std::{ops::Deref, sync::Arc};

/// What preconditions refuse besides what would be invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    /// All that might change results. Any subsequence of any sequence keeps the shader's meaning.
    Strict,
    /// Only what spirv-fuzz refuses, so that its sequences replay in full.
    Lenient,
}

/// A shader to look at. It dereferences to the [`Module`].
#[derive(Clone, Copy)]
pub struct Context<'m> {
    /// The module, for borrows that outlast the context.
    pub module: &'m Module,
    pub(super) analyses: &'m Analyses,
    /// The facts.
    pub facts: &'m Facts,
    pub(super) rules: Rules,
    pub(super) decorated: Decorated<'m>,
    pub(super) options: crate::verify::Options,
}

impl Deref for Context<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.module
    }
}

impl<'m> Context<'m> {
    /// Whether the rules are [`Rules::Strict`].
    pub fn is_strict(self) -> bool {
        self.rules == Rules::Strict
    }

    /// Under strict rules, refuses with `otherwise` unless the transformation is sound here.
    pub fn strictly(
        self,
        sound: impl FnOnce() -> bool,
        otherwise: &'static str,
    ) -> Result<(), Refusal> {
        require(!self.is_strict() || sound(), otherwise)
    }

    /// The control flow of a function.
    pub fn flow(self, function: Function<'m>) -> Flow<'m> {
        self.analyses.flow(function)
    }

    /// Who calls whom.
    pub fn calls(self) -> Arc<CallGraph> {
        self.analyses.calls(self.module)
    }

    /// A definition, unless it is in a function that we do not fully understand.
    #[inline]
    pub fn def(self, id: impl Into<Id>) -> Result<Inst<'m>, Refusal> {
        let id = id.into();
        let def = self.module.def(id).ok_or(match id {
            Id::NONE => Refusal::new("an id is missing"),
            _ => Refusal::of(id, "is not defined"),
        })?;
        match def.is_opaque() || def.function().is_some_and(Function::is_opaque) {
            true => Err(Refusal::of(id, "is in code with unknown instructions")),
            false => Ok(def),
        }
    }

    /// A definition in a block, and that block.
    pub fn local(self, id: impl Into<Id>) -> Result<(Inst<'m>, Block<'m>), Refusal> {
        let def = self.def(id)?;
        let block = def.block().filter(|_| def.op() != Op::Label);
        Ok((def, block.ok_or(Refusal::of(def, "is not defined in a block"))?))
    }

    /// A type.
    pub fn ty(self, id: impl Into<Id>) -> Result<Type<'m>, Refusal> {
        let def = self.def(id)?;
        def.as_type().ok_or(Refusal::of(def, "is no type"))
    }

    /// A type that is [`Type::is_plain`].
    pub fn plain_type(self, id: impl Into<Id>) -> Result<Type<'m>, Refusal> {
        let ty = self.ty(id)?;
        ty.is_plain().then_some(ty).ok_or(Refusal::of(ty, "is no plain data type"))
    }

    /// The boolean type.
    pub fn declared_bool(self) -> Result<Type<'m>, Refusal> {
        self.module.bool_type().ok_or(Refusal::new("the boolean type is missing"))
    }

    /// A function with a body.
    pub fn function(self, id: impl Into<Id>) -> Result<Function<'m>, Refusal> {
        let def = self.def(id)?;
        let function = def.function().filter(|f| def.op() == Op::Function && f.entry().is_some());
        function.ok_or(Refusal::of(def, "is no function"))
    }

    /// A block.
    pub fn block(self, label: impl Into<Id>) -> Result<Block<'m>, Refusal> {
        let def = self.def(label)?;
        def.block().filter(|_| def.op() == Op::Label).ok_or(Refusal::of(def, "is no block"))
    }

    /// A block that branches lead to from the entry.
    pub fn reachable_block(self, label: impl Into<Id>) -> Result<Block<'m>, Refusal> {
        let block = self.block(label)?;
        self.is_reachable(block).then_some(block).ok_or(Refusal::of(block, "is unreachable"))
    }

    /// A block that is known never to run.
    pub fn dead_block(self, label: impl Into<Id>) -> Result<Block<'m>, Refusal> {
        let block = self.block(label)?;
        self.facts
            .is_dead(block)
            .then_some(block)
            .ok_or(Refusal::of(block, "is not known to be dead"))
    }

    /// An `OpPhi`.
    pub fn phi(self, id: impl Into<Id>) -> Result<Inst<'m>, Refusal> {
        let def = self.def(id)?;
        (def.op() == Op::Phi).then_some(def).ok_or(Refusal::of(def, "is no phi"))
    }

    /// Whether branches lead from its function's entry to a block.
    #[inline]
    pub fn is_reachable(self, block: Block<'m>) -> bool {
        self.flow(block.function()).is_reachable(block)
    }

    /// Whether an instruction just before `point` may use the result of `def`.
    pub fn is_available(self, def: Inst<'_>, point: Inst<'m>) -> bool {
        point.function().is_some_and(|function| self.flow(function).is_available(def, point))
    }

    /// Whether an instruction, or anything that it calls, must stay in the control flow it has.
    pub fn is_convergent(self, inst: Inst<'m>) -> bool {
        match inst.callee() {
            Some(callee) => self.calls().is_convergent(callee),
            None => inst.is_convergent(),
        }
    }

    /// Under strict rules, refuses to put blocks in other control flow if an instruction is convergent.
    pub fn solitary(self, blocks: &[Block<'m>]) -> Result<(), Refusal> {
        let has_none = || {
            let is_clear =
                blocks.first().is_none_or(|first| !self.calls().is_convergent(first.function()));
            is_clear
                || !blocks
                    .iter()
                    .flat_map(|block| block.insts())
                    .any(|inst| self.is_convergent(inst))
        };
        self.strictly(has_none, "a convergent instruction would be in other control flow")
    }

    /// Refuses to put what comes before `first` and what comes from it on in different blocks, if
    /// something there is tied to its block.
    pub fn may_cut_before(self, first: Inst<'m>) -> Result<(), Refusal> {
        for inst in std::iter::successors(Some(first), |inst| inst.next()) {
            let is_earlier_image =
                |def: Inst<'_>| def.op() == Op::SampledImage && def.position() < first.position();
            let takes_image = !inst.op().is_pure() || inst.op() == Op::CopyObject;
            require(
                !(takes_image && inst.id_operands().filter_map(|u| u.def()).any(is_earlier_image)),
                "an OpSampledImage would leave its user's block",
            )?;
            require(
                !inst.defines_debug_function(),
                "debug information would leave the entry block",
            )?;
        }
        Ok(())
    }
}
