//! The transformations, and what they share.
//!
//! A transformation is its protobuf message. Its file implements [`Transformation`] for that
//! message, which registers it. `docs/transformations.md` walks through adding one.

mod context;
mod edit;
mod expansion;
#[cfg(test)]
pub mod fixture;
mod fresh;
mod pairs;
mod propose;
mod refusal;
mod region;
mod registry;
mod replay;
mod shader;
#[cfg(test)]
mod tests;

mod arithmetic;
mod construct;
mod control;
mod declare;
mod function;
mod hint;
mod memory;
mod probe;
mod reach;
mod shape;
mod ssa;
mod value;

pub use context::{Describe, Rules};
pub use fresh::FreshIds;
pub use function::encode_instruction;
pub use propose::{Choices, Donor, Features, Policy, Proposer};
pub use refusal::Refusal;
pub use registry::{Entry, Family, entries};
pub use replay::Replay;
pub use shader::Shader;

use crate::format::proto::Kind;
use context::Context;
use edit::Edit;
use registry::Role;

/// A small change that keeps a module valid and its results the same.
trait Transformation: Kind {
    /// Its family, how often it is picked, and what a compiler must read for it.
    const ROLE: Role;

    /// What [`Transformation::check`] looked up, as handles and ids.
    type Site;

    /// The ids that it may define. The registry refuses the message before `check` runs unless all
    /// are fresh and distinct, so leave out an optional one that is 0.
    fn fresh_ids(&self) -> Vec<u32> {
        Vec::new()
    }

    /// Fills the gaps in its id maps from `fresh`. This runs before `check`, on any message: a proposer
    /// may leave the maps empty, and a replay may need more ids than were stored (overflow ids).
    fn complete(&mut self, _cx: Context<'_>, _fresh: &mut dyn FnMut() -> u32) {}

    /// The precondition. It is safe to ask of any message on any valid module.
    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal>;

    /// The effect. It keeps the module valid and every fact true.
    fn apply(&self, site: Self::Site, edit: &mut Edit<'_>);

    /// Picks a site and applies one transformation of this kind, with whatever it needs first and
    /// whatever makes live code depend on it. After a refusal it may be asked again.
    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal>;
}

/// What a transformation's file needs: `use crate::transform::prelude::*`.
mod prelude {
    pub(super) use super::{
        Family, Features, Proposer, Refusal, Transformation,
        context::{Context, Describe, Relevance, Value},
        edit::Edit,
        expansion::Expansion,
        pairs::{Pairs, is_permutation, words},
        refusal::{OrRefuse, require},
        registry::Role,
    };
    pub(super) use crate::{
        facts::Datum,
        format::proto::*,
        ir::{
            Block, BlockRef, FuncRef, Function, Holds, Id, IdMap, IdSet, Inst, InstRef,
            Instruction, OpClass, Opcode, Operand, OperandRef, Scalar, Type, TypeKind, Use,
            Version,
        },
    };
    pub(super) use spirv::{Capability, Decoration, Op, StorageClass};
}
