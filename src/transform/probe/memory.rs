//! Variables and buffers of nested types, which are read and written whole and in part; atomics; calls.

use super::{
    assembler::{Pointer, Value},
    builder::{BUFFER_BYTES, Builder, Memory},
    types::{INT, Layout, Ty, UINT},
    values::Domain,
};
use spirv::{ExecutionModel, Op, Scope, StorageClass};

/// The most scalars in a variable, and in a value that is observed.
const MAX_SCALARS: u32 = 48;
const MAX_OBSERVED: u32 = 16;

/// A variable. A buffer's block is no value, so a buffer is never loaded or stored whole.
struct Place {
    root: Pointer,
    is_buffer: bool,
    is_writable: bool,
}

/// A part that works on one variable.
pub fn write(b: &mut Builder) -> Option<()> {
    let place = match b.choose.below(10) {
        0..4 => b.any_local()?,
        _ => b.any_buffer()?,
    };
    for _ in 0..b.choose.between(0, 2) * u32::from(place.is_writable) {
        let to = b.any_part(&place, MAX_SCALARS)?;
        let value = b.any_value(&to.ty);
        let value = if b.choose.chance(20) { b.with_other_part(&value) } else { value };
        if !has_layout(&to.ty) && b.choose.chance(10) {
            let from = b.variable(StorageClass::Function, &to.ty, None);
            b.store(&from, &value);
            b.effect(Op::CopyMemory, &[to.id, from.id]);
        } else {
            b.store(&to, &value);
        }
    }
    for _ in 0..b.choose.between(1, 2) {
        let from = b.any_part(&place, MAX_OBSERVED)?;
        let mut value = b.load(&from);
        if b.choose.chance(30) {
            let ty = value.ty.clone();
            value =
                b.call(&ty, &[value], |b, parameters| Some(b.with_other_part(&parameters[0])))?;
        }
        b.observe(&value)?;
    }
    if !place.root.ty.is_sized() {
        let length = b.emit(Op::ArrayLength, UINT, &[place.root.id, place.root.ty.count() - 1]);
        b.observe(&length)?;
    }
    Some(())
}

/// A part that applies a few atomic operations to the integers of one variable.
pub fn write_atomics(b: &mut Builder) -> Option<()> {
    use Op::*;
    let scalar = b.choose.one_of([INT, UINT]);
    let row = Ty::array(scalar.into(), 3);
    let members = [scalar.into(), row.clone(), Ty::array(Ty::structure([scalar.into(), row]), 2)];
    let is_shared = b.is(ExecutionModel::GLCompute) && b.choose.chance(25);
    let (place, scope) = match is_shared {
        true => {
            let ty = b.choose.pick(members).ok()?;
            let root = b.variable(StorageClass::Workgroup, &ty, None);
            (Place { root, is_buffer: false, is_writable: true }, Scope::Workgroup)
        }
        false if b.is(ExecutionModel::Vertex) => return None,
        false => {
            let members = members.into_iter().skip(b.choose.below(2)).take(2).collect();
            (b.buffer_of(members, Memory::Storage)?, Scope::Device)
        }
    };
    let (pointer, scope, relaxed) = (b.any_part(&place, 0)?, b.uint(scope as u32), b.uint(0));
    let at = [pointer.id, scope, relaxed];
    let first = b.any_constant(&scalar.into(), Domain::Any).id;
    b.effect(AtomicStore, &[&at[..], &[first]].concat());
    let [min, max] = if (scalar == INT) != b.unusually(20) {
        [AtomicSMin, AtomicSMax]
    } else {
        [AtomicUMin, AtomicUMax]
    };
    for _ in 0..b.choose.between(2, 4) {
        let op = b.choose.one_of([
            AtomicExchange,
            AtomicCompareExchange,
            AtomicIIncrement,
            AtomicIDecrement,
            AtomicIAdd,
            AtomicISub,
            min,
            max,
            AtomicAnd,
            AtomicOr,
            AtomicXor,
        ]);
        let value = b.any_value(&scalar.into()).id;
        let operands = match op {
            AtomicIIncrement | AtomicIDecrement => vec![],
            AtomicCompareExchange => vec![relaxed, value, b.choose.one_of([first, first, value])],
            _ => vec![value],
        };
        let old = b.emit(op, scalar, &[&at[..], &operands].concat());
        b.observe(&old)?;
    }
    let last = b.emit(AtomicLoad, scalar, &at);
    b.observe(&last)
}

impl Builder {
    /// A variable that no other invocation sees, with a value.
    fn any_local(&mut self) -> Option<Place> {
        use StorageClass::*;
        let ty = Some(self.any_type(2, false)).filter(|ty| ty.scalars() <= MAX_SCALARS)?;
        let last = if self.is(ExecutionModel::GLCompute) { Workgroup } else { Private };
        let class = self.choose.one_of([Function, Function, Private, last]);
        let has_initialiser = class != Workgroup && self.choose.chance(50);
        let first = has_initialiser.then(|| self.any_constant(&ty, Domain::Any).id);
        let root = self.variable(class, &ty, first);
        self.maybe_name(root.id, None);
        if !has_initialiser {
            let value = self.any_value(&ty);
            self.store(&root, &value);
        }
        Some(Place { root, is_buffer: false, is_writable: true })
    }

    fn any_buffer(&mut self) -> Option<Place> {
        use Memory::*;
        let writable = if self.is(ExecutionModel::Vertex) { ReadOnly } else { Storage };
        let memory = self.choose.one_of([Uniform, Uniform, Push, ReadOnly, writable, writable]);
        let member = |_| self.any_type(self.choose.one_of([0, 0, 1, 2]), true);
        let mut members: Vec<_> = (0..self.choose.between(1, 4)).map(member).collect();
        if matches!(memory, Storage | ReadOnly) && self.choose.chance(35) {
            let element = members.pop()?.into();
            members.push(Ty::Array { element, length: None, stride: None });
        }
        self.buffer_of(members, memory)
    }

    fn buffer_of(&mut self, members: Vec<Ty>, memory: Memory) -> Option<Place> {
        let layout = Layout {
            is_rounded: memory == Memory::Uniform || self.unusually(20),
            padding_percent: if self.unusually(50) { 25 } else { 0 },
            row_major_percent: if self.choose.chance(12) { 70 } else { 0 },
            choices: &self.choose,
        };
        let laid = layout.of(&Ty::structure(members));
        // Every device has 128 bytes of push constants.
        let room = if memory == Memory::Push { 128 } else { BUFFER_BYTES };
        let Ty::Struct(members) = &laid.ty else { return None };
        let id = (laid.size <= room).then(|| self.id())?;
        let class = self.class_of(memory);
        let id = if memory == Memory::Push {
            self.buffer_at(id, members, memory).map(|()| id)?
        } else {
            let block = self.block_type(members, memory);
            self.resource_at(id, class, block)?
        };
        let root = Pointer { id, ty: laid.ty, class };
        Some(Place { root, is_buffer: true, is_writable: memory == Memory::Storage })
    }

    /// A pointer to a part that is a scalar, or has at most `most` scalars.
    fn any_part(&mut self, place: &Place, most: u32) -> Option<Pointer> {
        let (mut base, mut ty) = (place.root.clone(), place.root.ty.clone());
        let (mut indices, mut must_go_on) = (Vec::new(), place.is_buffer);
        while ty.count() > 0
            && (must_go_on || !ty.is_sized() || ty.scalars() > most || self.choose.chance(50))
        {
            let index = self.choose.between(0, ty.count() - 1);
            let is_dynamic = !matches!(ty, Ty::Struct(_)) && self.choose.chance(45);
            indices.push(if is_dynamic { self.dynamic_index(index)? } else { self.uint(index) });
            (ty, must_go_on) = (ty.part(index), false);
            if self.choose.chance(15) {
                base = self.chain((base.id, base.class), ty.clone(), &std::mem::take(&mut indices));
            }
        }
        Some(if indices.is_empty() {
            base
        } else {
            self.chain((base.id, base.class), ty, &indices)
        })
    }

    /// A composite with one part, at any depth, replaced. A scalar stays as it is.
    fn with_other_part(&mut self, whole: &Value) -> Value {
        let (mut path, mut ty) = (Vec::new(), whole.ty.clone());
        while ty.count() > 0 && (path.is_empty() || self.choose.chance(60)) {
            let index = self.choose.between(0, ty.count() - 1);
            path.push(index);
            ty = ty.part(index);
        }
        if path.is_empty() {
            return whole.clone();
        }
        let part = self.any_value(&ty);
        self.emit(Op::CompositeInsert, whole.ty.clone(), &[vec![part.id, whole.id], path].concat())
    }

    /// Calls a new function that computes a value from these, each of which it takes by value or
    /// through a pointer.
    pub fn call(
        &mut self,
        result: &Ty,
        arguments: &[Value],
        body: impl FnOnce(&mut Builder, &[Value]) -> Option<Value>,
    ) -> Option<Value> {
        let (mut passed, mut types) = (Vec::new(), Vec::new());
        for argument in arguments {
            let ty = self.ty(&argument.ty);
            if has_layout(&argument.ty) || self.choose.chance(60) {
                passed.push(argument.id);
                types.push(ty);
            } else {
                let variable = self.variable(StorageClass::Function, &argument.ty, None);
                self.store(&variable, argument);
                passed.push(variable.id);
                types.push(self.pointer_type(StorageClass::Function, ty));
            }
        }
        let result_type = self.ty(result);
        let (function, ids) = self.open_function(result_type, &types);
        self.maybe_name(function, None);
        let mut parameters = Vec::new();
        for ((id, argument), &passed) in ids.into_iter().zip(arguments).zip(&passed) {
            let ty = argument.ty.clone();
            self.maybe_name(id, None);
            parameters.push(if passed == argument.id {
                Value { id, ty }
            } else {
                self.emit(Op::Load, ty, &[id])
            });
        }
        let value = body(self, &parameters)?;
        self.close_function(Some(value.id));
        Some(self.emit(Op::FunctionCall, result.clone(), &[vec![function], passed].concat()))
    }
}

/// Whether it is a type for buffers, which no variable may have.
fn has_layout(ty: &Ty) -> bool {
    match ty {
        Ty::Simple(_) | Ty::Matrix { .. } => false,
        Ty::Array { stride, .. } => stride.is_some(),
        Ty::Struct(members) => members.iter().any(|member| member.offset.is_some()),
    }
}
