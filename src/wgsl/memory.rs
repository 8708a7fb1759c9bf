//! Pointers as references, and the loads, stores and atomics through them.

use super::{
    Kind, Printed, Printer,
    expr::{Expr, Time},
    lacks,
    layout::Form,
    sure,
    types::Scalar,
    unknown,
};
use crate::ir::{Id, Inst, OpClass, Type};
use spirv::{MemorySemantics, Op};

/// The operators that have a compound assignment.
const COMPOUND: [&str; 10] = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"];

/// What a pointer points to, written from its variable on.
#[derive(Clone, Debug, Default)]
pub struct Reference {
    text: String,
    /// How much of the text is the variable.
    root: usize,
    form: Form,
    /// Whether it is a lane of a vector, which has no address.
    is_lane: bool,
}

fn unwrapping(is_wrapped: bool) -> &'static str {
    if is_wrapped { ".m" } else { "" }
}

impl Reference {
    pub fn new(variable: String, form: Form) -> Reference {
        Reference { root: variable.len(), text: variable, form, is_lane: false }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn address(&self) -> Printed<Expr> {
        match self.form {
            Form::Plain if !self.is_lane => Ok(Expr::name(format!("&{}", self.text))),
            _ => lacks("pointers to a lane, or to memory with another layout"),
        }
    }

    /// One part of a value of a type. The index of a member is its number.
    fn part(&self, ty: Type<'_>, index: &str) -> Printed<Reference> {
        let (step, form) = match &self.form {
            Form::Plain if ty.is_struct() => (format!(".m{index}"), Form::Plain),
            Form::Plain => (format!("[{index}]"), Form::Plain),
            Form::Struct(forms) => (
                format!(".m{index}"),
                sure(index.parse().ok().and_then(|nth: usize| forms.get(nth)))?.clone(),
            ),
            Form::Array { element, is_wrapped } => {
                (format!("[{index}]{}", unwrapping(*is_wrapped)), Form::clone(element))
            }
            Form::Matrix { is_row_major: false, is_wrapped } => {
                (format!("[{index}]{}", unwrapping(*is_wrapped)), Form::Plain)
            }
            Form::Matrix { is_wrapped, .. } => {
                (String::new(), Form::Column { index: index.into(), is_wrapped: *is_wrapped })
            }
            Form::Column { index: column, is_wrapped } => {
                (format!("[{index}]{}[{column}]", unwrapping(*is_wrapped)), Form::Plain)
            }
            Form::Atomic => return sure(None),
        };
        Ok(Reference {
            text: self.text.clone() + &step,
            root: self.root,
            form,
            is_lane: ty.is_vector(),
        })
    }
}

impl<'m> Printer<'m> {
    pub(super) fn reference(&mut self, pointer: Inst<'m>) -> Printed<Reference> {
        match pointer.function() {
            None if pointer.op() == Op::Variable => self.variable(pointer),
            _ => self
                .body
                .references
                .get(&pointer.id())
                .cloned()
                .map_or_else(|| lacks("pointers as values"), Ok),
        }
    }

    /// An instruction that makes a pointer from another.
    pub(super) fn derive_reference(&mut self, inst: Inst<'m>) -> Printed<()> {
        if !inst.op().is_access_chain() && inst.op() != Op::CopyObject {
            return unknown(inst);
        } else if !inst.uses().any(|it| it.user.block().is_some())
            || sure(inst.ty().and_then(Type::pointee))?.holds(crate::ir::Holds::OPAQUE)
        {
            return Ok(());
        }
        let base = sure(inst.def_at(0))?;
        let (mut reference, mut ty) =
            (self.reference(base)?, sure(base.ty().and_then(Type::pointee))?);
        for index in inst.id_operands().skip(1) {
            let def = sure(index.def())?;
            reference = match def.constant_u32() {
                Some(member) if ty.is_struct() => reference.part(ty, &member.to_string())?,
                Some(lane)
                    if ty.is_vector()
                        && lane < ty.lanes()
                        && matches!(reference.form, Form::Plain)
                        && !self.spelling.varies(Kind::Swizzles, inst) =>
                {
                    let text = format!("{}.{}", reference.text, &"xyzw"[lane as usize..][..1]);
                    Reference { text, is_lane: true, ..reference }
                }
                // An index that no access uses has no name.
                _ if def.block().is_some() && !self.body.values.contains_key(&def.id()) => {
                    return Ok(());
                }
                _ => reference.part(ty, &self.safe_index(def.id(), self.count(ty))?.text)?,
            };
            ty = sure(ty.index_by(def))?;
        }
        self.body.references.insert(inst.id(), reference);
        Ok(())
    }

    /// The reference in an operand, perhaps by way of a pointer, and the type of its value.
    fn spelled(&mut self, inst: Inst<'m>, slot: usize) -> Printed<(Reference, Type<'m>)> {
        let pointer = sure(inst.def_at(slot))?;
        let mut reference = self.reference(pointer)?;
        let (root, path) = reference.text.split_at(reference.root);
        reference.text = match self.spelling.pick(Kind::Pointers, pointer, 8) {
            1 => format!("(*&{root}){path}"),
            2 if !path.is_empty() => format!("(&{root}){path}"),
            3 if reference.address().is_ok() => format!("(*{})", self.hide(&reference.address()?)?),
            4 if !path.is_empty() => {
                format!("{}{path}", self.hide(&Expr::name(format!("&{root}")))?)
            }
            _ => reference.text.clone(),
        };
        Ok((reference, sure(pointer.ty().and_then(Type::pointee))?))
    }

    fn load(&mut self, from: &Reference, ty: Type<'m>, about: Id) -> Printed<Expr> {
        self.spend(&from.text)?;
        match from.form {
            Form::Plain => return Ok(Expr::name(&from.text)),
            Form::Atomic => return Ok(Expr::name(format!("atomicLoad(&{})", from.text))),
            _ => {}
        }
        let mut parts = Vec::new();
        for (index, part) in self.parts(ty)?.into_iter().enumerate() {
            parts.push(self.load(&from.part(ty, &index.to_string())?, part, about)?);
        }
        self.construct(ty, &parts, about)
    }

    fn store(&mut self, to: &Reference, ty: Type<'m>, value: &Expr, about: Id) -> Printed<()> {
        match (&to.form, value.parts.as_deref()) {
            (Form::Plain, Some((left, operator, right)))
                if *left == to.text
                    && COMPOUND.contains(operator)
                    && self.spelling.varies(Kind::Compound, about) =>
            {
                let is_step = ty.is_int()
                    && ["+", "-"].contains(operator)
                    && ["1", "1i", "1u"].contains(&right.as_str());
                self.effect(if is_step {
                    format!("{left}{operator}{operator}")
                } else {
                    format!("{left} {operator}= {right}")
                })
            }
            (Form::Plain, _) => self.effect(format!("{} = {}", to.text, value.loose())),
            (Form::Atomic, _) => {
                self.effect(format!("atomicStore(&{}, {})", to.text, value.loose()))
            }
            _ => {
                let value = self.hide(value)?;
                self.store_parts(to, ty, &value, about)
            }
        }
    }

    fn store_parts(
        &mut self,
        to: &Reference,
        ty: Type<'m>,
        value: &Expr,
        about: Id,
    ) -> Printed<()> {
        if matches!(to.form, Form::Plain | Form::Atomic) {
            return self.store(to, ty, value, about);
        }
        self.parts(ty)?.into_iter().zip(0..).try_for_each(|(part, index)| {
            self.store_parts(
                &to.part(ty, &u32::to_string(&index))?,
                part,
                &self.part(value, ty, index, about),
                about,
            )
        })
    }

    /// Stores a value through the pointer in an operand.
    pub(super) fn store_at(&mut self, inst: Inst<'m>, slot: usize, value: &Expr) -> Printed<()> {
        let (to, ty) = self.spelled(inst, slot)?;
        self.store(&to, ty, value, inst.id_at(slot))
    }

    pub(super) fn access(&mut self, inst: Inst<'m>) -> Printed<()> {
        match inst.op() {
            Op::Variable => {
                let (name, ty) = (
                    format!("v{}", inst.id().get()),
                    self.type_name(sure(inst.ty().and_then(Type::pointee))?)?,
                );
                let start = inst.id_at(1).some().map(|id| self.value(id)).transpose()?;
                let start = start.map_or(String::new(), |value| format!(" = {}", value.loose()));
                self.body.references.insert(inst.id(), Reference::new(name.clone(), Form::Plain));
                self.line(format!("var {name}: {ty}{start};"))
            }
            Op::Load => {
                let (from, ty) = self.spelled(inst, 0)?;
                let value = self.load(&from, ty, inst.id())?;
                self.define(inst, value)
            }
            Op::Store => {
                let value = self.value(inst.id_at(1))?;
                self.store_at(inst, 0, &value)
            }
            Op::CopyMemory => {
                let (from, ty) = self.spelled(inst, 1)?;
                let value = self.load(&from, ty, inst.id_at(1))?;
                self.store_at(inst, 0, &value)
            }
            _ => {
                let (block, ty) = self.spelled(inst, 0)?;
                let array = block.part(ty, &inst.word(1).to_string())?;
                self.define(inst, Expr::name(format!("arrayLength(&{})", array.text)))
            }
        }
    }

    pub(super) fn atomic(&mut self, inst: Inst<'m>) -> Printed<()> {
        let (reference, ty) = self.spelled(inst, 0)?;
        let (ty, address) = (self.simple(Some(ty))?, Expr::name(format!("&{}", reference.text)));
        let orders = MemorySemantics::ACQUIRE
            | MemorySemantics::RELEASE
            | MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        if !matches!(reference.form, Form::Atomic) {
            return lacks("atomics through this kind of pointer");
        } else if sure(inst.def_at(2).and_then(Inst::constant_u32))? & orders.bits() != 0 {
            return lacks("atomics that order other accesses");
        }
        let is_signed = ty.scalar == Scalar::I32;
        let (name, operand) = match inst.op() {
            Op::AtomicLoad => return self.define_now(inst, &Expr::call("atomicLoad", [&address])),
            Op::AtomicCompareExchange => return self.compare_exchange(inst, &address),
            Op::AtomicIIncrement => ("atomicAdd", ty.splat(1)),
            Op::AtomicIDecrement => ("atomicSub", ty.splat(1)),
            op => {
                let name = match op {
                    Op::AtomicStore => "atomicStore",
                    Op::AtomicExchange => "atomicExchange",
                    Op::AtomicIAdd => "atomicAdd",
                    Op::AtomicISub => "atomicSub",
                    Op::AtomicAnd => "atomicAnd",
                    Op::AtomicOr => "atomicOr",
                    Op::AtomicXor => "atomicXor",
                    Op::AtomicSMin if is_signed => "atomicMin",
                    Op::AtomicSMax if is_signed => "atomicMax",
                    Op::AtomicUMin if !is_signed => "atomicMin",
                    Op::AtomicUMax if !is_signed => "atomicMax",
                    _ => return unknown(inst),
                };
                (name, self.value(inst.id_at(3))?)
            }
        };
        let call = Expr::call(name, [&address, operand.loose()]);
        match self.body.scopes.is_used(inst.id()) {
            true => self.define_now(inst, &call),
            false => self.effect(call.text),
        }
    }

    /// WGSL's compare-exchange is weak, so it is repeated until it succeeds or finds another value.
    fn compare_exchange(&mut self, inst: Inst<'m>, address: &Expr) -> Printed<()> {
        let (new, expected) = (self.value(inst.id_at(4))?, self.value(inst.id_at(5))?);
        self.name_waiting()?;
        let (new, expected) = (self.hide(&new)?, self.hide(&expected)?);
        let (result, attempt) =
            (self.fresh("t"), Expr::call("atomicCompareExchangeWeak", [address, &expected, &new]));
        self.line(format!("var {result} = {attempt};"))?;
        self.line(format!("while !{result}.exchanged && {result}.old_value == {expected} {{ {result} = {attempt}; }}"))?;
        self.define_now(inst, &Expr::primary(format!("{result}.old_value"), Time::Run))
    }
}
