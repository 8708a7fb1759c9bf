//! Views of an instruction and of an operand inside a module.

use super::{
    Block, FuncRef, Function, Id, InstRef, Instruction, Module, OperandRef, Section, Type,
    module::{Node, Parent},
};
use spirv::{GlslStd450Op, Op};
use std::{fmt, ops::Deref};

/// An instruction in its module. It dereferences to the [`Instruction`].
#[derive(Clone, Copy)]
pub struct Inst<'m> {
    pub(super) module: &'m Module,
    pub(super) handle: InstRef,
}

impl<'m> Inst<'m> {
    fn node(self) -> &'m Node {
        &self.module.nodes[self.handle.index()]
    }

    /// The module.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// The handle, which outlives this view.
    pub fn handle(self) -> InstRef {
        self.handle
    }

    /// The instruction, borrowed from the module and not from this view.
    pub fn get(self) -> &'m Instruction {
        &self.node().inst
    }

    /// The result type.
    #[inline]
    pub fn ty(self) -> Option<Type<'m>> {
        self.module.find_type(self.type_id())
    }

    /// The definition of the id in a slot.
    #[inline]
    pub fn def_at(self, slot: usize) -> Option<Inst<'m>> {
        self.module.def(self.id_at(slot))
    }

    /// The type of the value in a slot.
    pub fn type_at(self, slot: usize) -> Option<Type<'m>> {
        self.def_at(slot)?.ty()
    }

    /// The operand in a slot.
    pub fn operand(self, slot: usize) -> Use<'m> {
        Use { user: self, slot }
    }

    /// The operands that are ids.
    pub fn id_operands(self) -> impl Iterator<Item = Use<'m>> + Clone {
        let slots = self.get().operands.iter().enumerate();
        slots.filter(|(_, operand)| operand.id().is_some()).map(move |(slot, _)| self.operand(slot))
    }

    /// The uses of the result; see [`Module::uses`].
    pub fn uses(self) -> impl ExactSizeIterator<Item = Use<'m>> + Clone {
        self.module.uses(self.id())
    }

    /// The list that holds it.
    pub fn parent(self) -> Parent {
        self.node().parent
    }

    /// Whether it comes before another in the module's listing.
    pub fn is_listed_before(self, other: Inst<'_>) -> bool {
        let place = |inst: Inst<'_>| {
            let after_sections =
                |function: FuncRef| self.module.functions[function.index()].position + 1;
            let list = match inst.parent() {
                Parent::Section(section) => (0, section as u32),
                Parent::Head(function) => (after_sections(function), 0),
                Parent::Block(block) => {
                    let block = &self.module.blocks[block.index()];
                    (after_sections(block.function), block.position + 1)
                }
                Parent::Tail(function) => (after_sections(function), u32::MAX),
                Parent::Removed => (u32::MAX, 0),
            };
            (list, inst.position())
        };
        place(self) < place(other)
    }

    /// The section, for an instruction before the first function.
    pub fn section(self) -> Option<Section> {
        match self.node().parent {
            Parent::Section(section) => Some(section),
            _ => None,
        }
    }

    /// The block, for a label or an instruction after one.
    pub fn block(self) -> Option<Block<'m>> {
        match self.node().parent {
            Parent::Block(block) => Some(self.module.block(block)),
            _ => None,
        }
    }

    /// The function, for its `OpFunction`, a parameter or an instruction in a block.
    #[inline]
    pub fn function(self) -> Option<Function<'m>> {
        match self.node().parent {
            Parent::Head(function) => Some(self.module.function(function)),
            Parent::Block(block) => Some(self.module.block(block).function()),
            _ => None,
        }
    }

    /// The position in the section, block or function head. A label or `OpFunction` is at 0.
    pub fn position(self) -> usize {
        self.node().position as usize
    }

    /// The next instruction in the same section, block or function head.
    #[inline]
    pub fn next(self) -> Option<Inst<'m>> {
        self.sibling(self.position() + 1)
    }

    /// The previous instruction in the same section, block or function head; it may be the label.
    #[inline]
    pub fn previous(self) -> Option<Inst<'m>> {
        self.sibling(self.position().checked_sub(1)?)
    }

    #[inline]
    fn sibling(self, position: usize) -> Option<Inst<'m>> {
        self.module.list(self.node().parent).get(position).map(|&handle| self.module.inst(handle))
    }

    /// The function that an `OpFunctionCall` calls.
    pub fn callee(self) -> Option<Function<'m>> {
        (self.op() == Op::FunctionCall).then(|| self.module.find_function(self.id_at(0)))?
    }

    /// The GLSL.std.450 instruction that this is. Its arguments start in slot 2.
    pub fn glsl_op(self) -> Option<GlslStd450Op> {
        self.is_from_set(b"GLSL.std.450").then(|| GlslStd450Op::from_u32(self.word(1)))?
    }

    /// What people call its operation: `OpSDiv`, or `SMin` for one of GLSL.std.450.
    pub fn name(self) -> String {
        self.glsl_op().map_or_else(|| format!("Op{:?}", self.op()), |glsl| format!("{glsl:?}"))
    }

    /// Whether this is debug information or another extended instruction without meaning.
    pub fn is_non_semantic(self) -> bool {
        self.is_from_set(b"NonSemantic.")
    }

    /// Whether this is a `DebugFunctionDefinition`, which belongs in its function's first block.
    pub fn defines_debug_function(self) -> bool {
        let number = spirv::NonsemanticShaderDebuginfo100Op::DebugFunctionDefinition as u32;
        self.word(1) == number && self.is_from_set(b"NonSemantic.Shader.DebugInfo.")
    }

    #[inline]
    fn is_from_set(self, prefix: &[u8]) -> bool {
        matches!(self.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            && self.def_at(0).is_some_and(|set| set.is_named(prefix))
    }

    /// Whether the string in the first slot starts with these bytes.
    fn is_named(self, prefix: &[u8]) -> bool {
        let mut parts = prefix.chunks(4).enumerate();
        parts.all(|(slot, part)| self.word(slot).to_le_bytes().starts_with(part))
    }

    /// The variable, parameter or other source that a pointer derives from by chains and copies.
    pub fn root_pointer(self) -> Inst<'m> {
        let base = |pointer: &Inst<'m>| match pointer.op() {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => pointer.def_at(0),
            _ => None,
        };
        // An invalid module may define pointers in a circle.
        std::iter::successors(Some(self), base).take(self.module.nodes.len()).last().unwrap_or(self)
    }
}

impl Deref for Inst<'_> {
    type Target = Instruction;

    fn deref(&self) -> &Instruction {
        self.get()
    }
}

impl PartialEq for Inst<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.handle == other.handle
    }
}

impl Eq for Inst<'_> {}

impl From<Inst<'_>> for Id {
    fn from(inst: Inst<'_>) -> Id {
        inst.id()
    }
}

impl fmt::Debug for Inst<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An id operand in its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use<'m> {
    /// The instruction that has the operand.
    pub user: Inst<'m>,
    /// The operand's position among the words after the results.
    pub slot: usize,
}

impl<'m> Use<'m> {
    /// The handle, which outlives this view.
    pub fn handle(self) -> OperandRef {
        OperandRef { inst: self.user.handle, slot: self.slot as u32 }
    }

    /// The id that is used.
    pub fn id(self) -> Id {
        self.user.word(self.slot).into()
    }

    /// The definition of the id that is used.
    #[inline]
    pub fn def(self) -> Option<Inst<'m>> {
        self.user.def_at(self.slot)
    }

    /// The instruction before which the value is needed: the user, or for a phi the end of the
    /// predecessor that the value comes from.
    pub fn point(self) -> Option<Inst<'m>> {
        if self.user.op() == Op::Phi {
            Some(self.user.module.find_block(self.user.id_at(self.slot | 1))?.end())
        } else {
            self.user.block().map(|_| self.user)
        }
    }
}
