//! How a module is stored, and the ways into it.

use super::{
    Block, Function, Id, Inst, Instruction, Type, Use, Version, index::Index, journal::Journal,
};
use spirv::Op;

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(super) u32);

        impl $name {
            /// A small number, unique in the module, for side tables.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

handle! {
    /// An instruction of a module, wherever it moves. Handles are ordered by age.
    InstRef
}
handle! {
    /// A block of a module, wherever it moves.
    BlockRef
}
handle! {
    /// A function of a module, wherever it moves.
    FuncRef
}

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperandRef {
    /// The instruction.
    pub inst: InstRef,
    pub(super) slot: u32,
}

impl OperandRef {
    /// The operand's position among the words after the results.
    pub fn slot(self) -> usize {
        self.slot as usize
    }
}

/// Changes whenever the thing it belongs to does, so that analyses know when they are stale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revision(u64);

impl Revision {
    pub(super) fn bump(&mut self) {
        self.0 += 1;
    }
}

/// The parts of a module before its functions, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Debug,
    Annotations,
    /// Types, constants, global variables.
    Globals,
}

/// The list that holds an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parent {
    /// A section before the functions.
    Section(Section),
    /// `OpFunction` and the parameters.
    Head(FuncRef),
    /// The label, then the rest.
    Block(BlockRef),
    /// `OpFunctionEnd`, and non-semantic instructions up to the next function.
    Tail(FuncRef),
    /// None any more.
    Removed,
}

#[derive(Clone)]
pub(super) struct Node {
    pub inst: Instruction,
    pub parent: Parent,
    pub position: u32,
    /// For one in a block, its place among those with its opcode.
    pub place_in_group: u32,
}

#[derive(Clone)]
pub(super) struct BlockData {
    pub insts: Vec<InstRef>,
    pub function: FuncRef,
    pub position: u32,
}

#[derive(Clone, Default)]
pub(super) struct FunctionData {
    pub head: Vec<InstRef>,
    pub blocks: Vec<BlockRef>,
    pub tail: Vec<InstRef>,
    pub position: u32,
    pub flow_revision: Revision,
    pub opaque_insts: u32,
}

/// A SPIR-V module.
#[derive(Clone, Default)]
pub struct Module {
    pub(super) version: Version,
    pub(super) generator: u32,
    pub(super) bound: u32,
    pub(super) schema: u32,
    pub(super) big_endian: bool,
    pub(super) nodes: Vec<Node>,
    pub(super) blocks: Vec<BlockData>,
    pub(super) functions: Vec<FunctionData>,
    pub(super) sections: [Vec<InstRef>; Section::Globals as usize + 1],
    pub(super) function_order: Vec<FuncRef>,
    /// `OpLine` and `OpNoLine` words that no instruction follows.
    pub(super) last_lines: Vec<u32>,
    pub(super) call_revision: Revision,
    pub(super) index: Index,
    pub(super) journal: Journal,
}

impl Module {
    /// The SPIR-V version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The header's id bound.
    pub fn bound(&self) -> u32 {
        self.bound
    }

    /// The largest id that was ever defined or used. It can be far below the bound.
    pub fn largest_id(&self) -> Id {
        self.index.largest_id
    }

    /// Whether an id may be defined. One that was removed may not: facts can outlive their ids.
    pub fn is_fresh(&self, id: Id) -> bool {
        (1..Id::MAX_BOUND).contains(&id.get()) && !self.index.has_seen(id)
    }

    /// The number of words after the header, without `OpLine` and `OpNoLine`.
    pub fn size(&self) -> usize {
        self.index.words
    }

    /// Changes when a function, a call, an entry point or a convergent instruction comes, goes or
    /// changes.
    pub fn call_revision(&self) -> Revision {
        self.call_revision
    }

    /// The instruction behind a handle.
    pub fn inst(&self, handle: InstRef) -> Inst<'_> {
        Inst { module: self, handle }
    }

    /// The block behind a handle.
    pub fn block(&self, handle: BlockRef) -> Block<'_> {
        Block { module: self, handle }
    }

    /// The function behind a handle.
    pub fn function(&self, handle: FuncRef) -> Function<'_> {
        Function { module: self, handle }
    }

    /// The operand behind a handle.
    pub fn operand(&self, handle: OperandRef) -> Use<'_> {
        self.inst(handle.inst).operand(handle.slot())
    }

    /// The instruction that defines an id.
    #[inline]
    pub fn def(&self, id: impl Into<Id>) -> Option<Inst<'_>> {
        self.index.def(id.into()).map(|handle| self.inst(handle))
    }

    /// The type with this id.
    #[inline]
    pub fn find_type(&self, id: impl Into<Id>) -> Option<Type<'_>> {
        self.def(id)?.as_type()
    }

    /// The block with this label.
    #[inline]
    pub fn find_block(&self, label: impl Into<Id>) -> Option<Block<'_>> {
        self.def(label).filter(|def| def.op() == Op::Label)?.block()
    }

    /// The function with this id.
    pub fn find_function(&self, id: impl Into<Id>) -> Option<Function<'_>> {
        self.def(id).filter(|def| def.op() == Op::Function)?.function()
    }

    /// The operands that name an id, in an order that only the edits so far decide. Names,
    /// decorations and opaque words count; result types do not.
    pub fn uses(&self, id: impl Into<Id>) -> impl ExactSizeIterator<Item = Use<'_>> + Clone {
        self.index.uses(id.into()).iter().map(|&handle| self.operand(handle))
    }

    /// The instructions of one section.
    pub fn section(&self, section: Section) -> Insts<'_> {
        self.view(&self.sections[section as usize])
    }

    /// The types, constants and global variables.
    pub fn globals(&self) -> Insts<'_> {
        self.section(Section::Globals)
    }

    /// The functions, as listed.
    pub fn functions(
        &self,
    ) -> impl DoubleEndedIterator<Item = Function<'_>> + ExactSizeIterator + Clone {
        self.function_order.iter().map(|&handle| self.function(handle))
    }

    /// Every instruction, as listed.
    pub fn insts(&self) -> impl Iterator<Item = Inst<'_>> {
        let sections = self.sections.iter().flat_map(|section| self.view(section));
        sections.chain(self.functions().flat_map(Function::all_insts))
    }

    /// The globals that equal `like` in all but their result id, oldest first.
    pub fn find_globals(&self, like: Instruction) -> impl Iterator<Item = Inst<'_>> {
        self.view(self.index.globals_hashed_like(&like)).filter(move |global| {
            (global.op, global.ty, &global.operands) == (like.op, like.ty, &like.operands)
        })
    }

    pub(super) fn view<'m>(&'m self, list: &'m [InstRef]) -> Insts<'m> {
        Insts { module: self, handles: list.iter() }
    }

    #[inline]
    pub(super) fn list(&self, parent: Parent) -> &[InstRef] {
        match parent {
            Parent::Section(section) => &self.sections[section as usize],
            Parent::Head(function) => &self.functions[function.index()].head,
            Parent::Block(block) => &self.blocks[block.index()].insts,
            Parent::Tail(function) => &self.functions[function.index()].tail,
            Parent::Removed => &[],
        }
    }
}

/// A run of instructions. `nth` and `len` take constant time.
#[derive(Clone)]
pub struct Insts<'m> {
    module: &'m Module,
    handles: std::slice::Iter<'m, InstRef>,
}

impl<'m> Iterator for Insts<'m> {
    type Item = Inst<'m>;

    fn next(&mut self) -> Option<Inst<'m>> {
        self.handles.next().map(|&handle| self.module.inst(handle))
    }

    fn nth(&mut self, n: usize) -> Option<Inst<'m>> {
        self.handles.nth(n).map(|&handle| self.module.inst(handle))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.handles.size_hint()
    }
}

impl DoubleEndedIterator for Insts<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.handles.next_back().map(|&handle| self.module.inst(handle))
    }
}

impl ExactSizeIterator for Insts<'_> {}
