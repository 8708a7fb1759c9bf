//! The module in memory: reading, writing, looking at and editing it.
//!
//! A [`Module`] stores instructions in an arena and keeps its indexes (definitions, uses, the
//! place of each instruction) current. It is read through the borrowed views [`Inst`], [`Block`],
//! [`Function`] and [`Type`], and changed only through an [`Editor`]. A view's `handle()` outlives
//! the borrow, which is how a precondition hands what it found to an effect.
//!
//! Views never panic on a module that could be read, so the verifier can use them on invalid ones.

mod block;
mod by_opcode;
mod constant;
mod decoration;
mod edit_blocks;
mod editor;
mod excerpt;
mod find_type;
mod function;
mod grammar;
mod id;
mod id_table;
mod index;
mod inst;
mod instruction;
mod journal;
mod listing;
mod module;
mod opaque;
mod opcode;
mod preamble;
mod read;
mod self_check;
#[cfg(test)]
mod tests;
mod type_summary;
mod types;
mod write;

pub use block::Block;
pub use constant::Scalar;
pub use decoration::Decorated;
pub use editor::Editor;
pub use function::Function;
pub use id::{Id, IdMap, IdSet};
pub use id_table::IdTable;
pub use inst::{Inst, Use};
pub use instruction::{Instruction, Operand};
pub use journal::{Mark, Touch};
pub use module::{BlockRef, FuncRef, InstRef, Module, OperandRef, Parent, Revision, Section};
pub use opcode::{OpClass, Opcode};
pub use preamble::{EntryPoint, Version};
pub use type_summary::Holds;
pub use types::{Type, TypeKind};
