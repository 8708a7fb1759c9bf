//! A candidate in the making, and the edits that several passes need.

use crate::ir::{
    Editor, FuncRef, Id, Inst, InstRef, Instruction, Module, OpClass, Scalar, Section, Type, Use,
};
use spirv::Op;
use std::ops::{Deref, DerefMut};

/// An [`Editor`] that can come up with values.
pub struct Draft<'m> {
    edit: Editor<'m>,
    may_declare: bool,
}

impl<'m> Deref for Draft<'m> {
    type Target = Editor<'m>;

    fn deref(&self) -> &Editor<'m> {
        &self.edit
    }
}

impl DerefMut for Draft<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.edit
    }
}

impl<'m> Draft<'m> {
    pub fn new(module: &'m mut Module, may_declare: bool) -> Self {
        Draft { edit: module.edit(), may_declare }
    }

    pub fn fresh_id(&self) -> Id {
        (self.largest_id().get() + 1).into()
    }

    /// A global that equals `like` in all but its id, declared if there is none.
    pub fn global(&mut self, mut like: Instruction) -> Option<Id> {
        let found = self.find_globals(like.clone()).next().map(Id::from);
        found.or_else(|| {
            like.set_id(self.fresh_id());
            let id = self.may_declare.then_some(like.id())?;
            self.declare(like);
            Some(id)
        })
    }

    /// A constant that holds a number everywhere; in a struct or an array, zero. Where nothing may
    /// be declared, it is any constant of the type.
    pub fn constant(&mut self, ty: Id, number: i32) -> Option<Id> {
        let found = self.find_type(ty).filter(|ty| ty.is_plain())?;
        let like = match found.element().filter(|_| found.is_vector()).map(Type::id) {
            _ if found.is_scalar() => Scalar::from_number(found, number).declaration(Id::NONE),
            Some(component) => {
                let lanes = found.lanes() as usize;
                let lane = self.constant(component, number)?;
                Instruction::value(Op::ConstantComposite, ty, Id::NONE).ids(vec![lane; lanes])
            }
            None => Instruction::value(Op::ConstantNull, ty, Id::NONE),
        };
        self.global(like).or_else(|| self.constants_of(ty).next().map(Id::from))
    }

    /// An instruction that returns from a function, with a constant if it has a result.
    pub fn return_terminator(&mut self, function: FuncRef) -> Option<Instruction> {
        let ty = self.function(function).return_type()?;
        Some(match (ty.is_void(), ty.id()) {
            (true, _) => Instruction::new(Op::Return),
            (false, ty) => Instruction::new(Op::ReturnValue).ids([self.constant(ty, 1)?]),
        })
    }

    pub fn constants_of(&self, ty: Id) -> impl Iterator<Item = Inst<'_>> {
        self.globals()
            .filter(move |global| global.type_id() == ty && global.op().is_fixed_constant())
    }

    /// Makes the users of a value take another. The old one is left.
    pub fn substitute(&mut self, old: Id, new: Id) -> Option<()> {
        (old != new && is_used(self.def(old)?) && self.def(new).is_some())
            .then(|| self.replace_uses(old, new, is_real))
    }

    /// Removes an instruction whose result nothing needs.
    pub fn discard(&mut self, handle: InstRef) -> Option<()> {
        let inst = self.inst(handle);
        if is_used(inst) || inst.section().is_none() && inst.function().is_none() {
            return None;
        }
        if let Some(function) = inst.function().filter(|_| inst.op() == Op::Function) {
            let function = function.handle();
            self.erase_function(function);
            return Some(());
        }
        let entries = inst.uses().filter(|operand| operand.user.op() == Op::EntryPoint);
        let (id, entries): (Id, Vec<_>) =
            (inst.id(), entries.map(|entry| entry.user.handle()).collect());
        for entry_point in entries {
            self.update(entry_point, |inst| {
                inst.operands.retain(|operand| operand.id() != Some(id))
            });
        }
        self.erase(handle);
        Some(())
    }

    /// [`Draft::substitute`] with a [`Draft::constant`].
    pub fn substitute_number(&mut self, old: Id, number: i32) -> Option<()> {
        let ty = self.def(old).filter(|&def| is_used(def))?.type_id();
        let constant = self.constant(ty, number)?;
        self.substitute(old, constant)
    }
}

/// Whether an operand keeps its definition alive, unlike a name, a decoration or an interface entry.
fn is_real(operand: Use<'_>) -> bool {
    match operand.user.section() {
        Some(Section::Debug | Section::Annotations) => {
            operand.user.op() == Op::DecorateId && operand.slot > 0
        }
        Some(Section::EntryPoints) => operand.slot == 1,
        _ => true,
    }
}

/// The instructions that need an instruction's result as an operand.
pub fn users(def: Inst<'_>) -> impl Iterator<Item = Inst<'_>> {
    def.uses().filter(|&operand| is_real(operand)).map(|operand| operand.user)
}

/// Whether anything needs an instruction's result.
pub fn is_used(def: Inst<'_>) -> bool {
    def.uses().any(is_real)
        || (def.op().is_type() && def.module().insts().any(|inst| inst.type_id() == def.id()))
}
