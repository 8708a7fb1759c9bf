//! Writes the words of a probe. It declares each type and constant once, and knows nothing of meaning.

use super::types::{Class, Member, Shape, Ty, UINT};
use crate::ir::{Opcode, Version};
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Value {
    pub id: u32,
    pub ty: Ty,
}

/// A pointer, with what it points to.
#[derive(Clone, Debug)]
pub struct Pointer {
    pub id: u32,
    pub ty: Ty,
    pub class: StorageClass,
}

/// A function that is being written.
#[derive(Default)]
struct Body {
    /// Its `OpFunction`, parameters, first label and variables.
    head: Vec<u32>,
    code: Vec<u32>,
    block: u32,
}

#[derive(Default)]
pub struct Assembler {
    pub version: Version,
    last_id: u32,
    capabilities: BTreeSet<Capability>,
    glsl: Option<u32>,
    names: Vec<u32>,
    annotations: Vec<u32>,
    globals: Vec<u32>,
    interface: Vec<u32>,
    functions: Vec<u32>,
    /// The innermost is last.
    bodies: Vec<Body>,
    declared: FxHashMap<(Op, Vec<u32>), u32>,
    types: FxHashMap<Ty, u32>,
}

fn write(words: &mut Vec<u32>, op: Op, parts: &[&[u32]]) {
    let count = 1 + parts.iter().map(|part| part.len() as u32).sum::<u32>();
    words.push(count << 16 | op as u32);
    words.extend(parts.iter().copied().flatten());
}

fn string(text: &str) -> Vec<u32> {
    let padded = [text.as_bytes(), &[0; 4]].concat();
    padded.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Declarations.
impl Assembler {
    pub fn new(version: Version) -> Assembler {
        Assembler { version, capabilities: [Capability::Shader].into(), ..Assembler::default() }
    }

    pub fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    pub fn need(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, values: &[u32]) {
        write(&mut self.annotations, Op::Decorate, &[&[id, decoration as u32], values]);
    }

    pub fn decorate_member(&mut self, (id, nth): (u32, u32), with: Decoration, values: &[u32]) {
        write(&mut self.annotations, Op::MemberDecorate, &[&[id, nth, with as u32], values]);
    }

    /// Names an id, or a member of it.
    pub fn name(&mut self, id: u32, member: Option<u32>, name: &str) {
        let op = if member.is_some() { Op::MemberName } else { Op::Name };
        write(&mut self.names, op, &[&[id], member.as_slice(), &string(name)]);
    }

    /// A new global with a type, or with none if it is a type.
    pub fn global(&mut self, op: Op, ty: Option<u32>, operands: &[u32]) -> u32 {
        let id = self.id();
        write(&mut self.globals, op, &[ty.as_slice(), &[id], operands]);
        id
    }

    /// [`Assembler::global`], unless there is an equal one.
    pub fn declare(&mut self, op: Op, ty: Option<u32>, operands: &[u32]) -> u32 {
        let key = (op, [ty.as_slice(), operands].concat());
        self.declared.get(&key).copied().unwrap_or_else(|| {
            let id = self.global(op, ty, operands);
            self.declared.insert(key, id);
            id
        })
    }

    pub fn ty(&mut self, ty: &Ty) -> u32 {
        if let Some(&id) = self.types.get(ty) {
            return id;
        }
        let id = match *ty {
            Ty::Simple(shape @ Shape { lanes: 1, .. }) => self.scalar_type(shape),
            Ty::Simple(_) | Ty::Matrix { .. } => {
                let op = if ty.shape().is_some() { Op::TypeVector } else { Op::TypeMatrix };
                let part = self.ty(&ty.part(0));
                self.global(op, None, &[part, ty.count()])
            }
            Ty::Array { ref element, length, stride } => {
                let (element, length) = (self.ty(element), length.map(|it| self.uint(it)));
                let op = if length.is_some() { Op::TypeArray } else { Op::TypeRuntimeArray };
                let id = self.global(op, None, &[&[element], length.as_slice()].concat());
                stride.into_iter().for_each(|it| self.decorate(id, Decoration::ArrayStride, &[it]));
                id
            }
            Ty::Struct(ref members) => self.struct_type(members),
        };
        self.types.insert(ty.clone(), id);
        id
    }

    fn scalar_type(&mut self, Shape { class, width, .. }: Shape) -> u32 {
        self.capabilities.extend(match (class, width) {
            (_, 32) => None,
            (Class::Float, 16) => Some(Capability::Float16),
            (Class::Float, _) => Some(Capability::Float64),
            (_, 8) => Some(Capability::Int8),
            (_, 16) => Some(Capability::Int16),
            _ => Some(Capability::Int64),
        });
        match class {
            Class::Bool => self.global(Op::TypeBool, None, &[]),
            Class::Float => self.global(Op::TypeFloat, None, &[width]),
            _ => self.global(Op::TypeInt, None, &[width, (class == Class::Signed).into()]),
        }
    }

    /// A struct that is distinct from all others.
    pub fn struct_type(&mut self, members: &[Member]) -> u32 {
        let types: Vec<_> = members.iter().map(|member| self.ty(&member.ty)).collect();
        let id = self.global(Op::TypeStruct, None, &types);
        for (member, nth) in members.iter().zip(0..) {
            if let Some(offset) = member.offset {
                self.decorate_member((id, nth), Decoration::Offset, &[offset]);
            }
            if let Some(layout) = member.matrix {
                let order =
                    if layout.is_row_major { Decoration::RowMajor } else { Decoration::ColMajor };
                self.decorate_member((id, nth), order, &[]);
                self.decorate_member((id, nth), Decoration::MatrixStride, &[layout.stride]);
            }
        }
        id
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: u32) -> u32 {
        self.declare(Op::TypePointer, None, &[class as u32, pointee])
    }

    /// The words of a literal number. Those of a short signed one repeat its sign.
    pub fn literal(shape: Shape, bits: u64) -> Vec<u32> {
        let spare = 64 - shape.width;
        let bits = match shape.class {
            Class::Signed => ((bits << spare).cast_signed() >> spare).cast_unsigned(),
            _ => bits << spare >> spare,
        };
        [bits as u32, (bits >> 32) as u32][..shape.width.div_ceil(32) as usize].to_vec()
    }

    pub fn scalar(&mut self, shape: Shape, bits: u64) -> Value {
        let ty = Some(self.ty(&shape.into()));
        let id = match shape.class {
            Class::Bool if bits & 1 == 1 => self.declare(Op::ConstantTrue, ty, &[]),
            Class::Bool => self.declare(Op::ConstantFalse, ty, &[]),
            _ => self.declare(Op::Constant, ty, &Assembler::literal(shape, bits)),
        };
        Value { id, ty: shape.into() }
    }

    pub fn uint(&mut self, number: u32) -> u32 {
        self.scalar(UINT, number.into()).id
    }

    /// A constant of its parts.
    pub fn composite(&mut self, ty: &Ty, parts: &[u32]) -> Value {
        let type_id = Some(self.ty(ty));
        Value { id: self.declare(Op::ConstantComposite, type_id, parts), ty: ty.clone() }
    }

    /// Declares a variable with a given id. `ty` is the id of its pointee, and `first` its initialiser.
    pub fn variable_at(&mut self, id: u32, class: StorageClass, ty: u32, first: Option<u32>) {
        let pointer = self.pointer_type(class, ty);
        let is_listed = self.version >= Version::V1_4 && class != StorageClass::Function
            || matches!(class, StorageClass::Input | StorageClass::Output);
        self.interface.extend(is_listed.then_some(id));
        let words = match self.bodies.last_mut() {
            Some(body) if class == StorageClass::Function => &mut body.head,
            _ => &mut self.globals,
        };
        write(words, Op::Variable, &[&[pointer, id, class as u32], first.as_slice()]);
    }

    pub fn variable(&mut self, class: StorageClass, ty: &Ty, first: Option<u32>) -> Pointer {
        let (id, type_id) = (self.id(), self.ty(ty));
        self.variable_at(id, class, type_id, first);
        Pointer { id, ty: ty.clone(), class }
    }
}

/// Code.
impl Assembler {
    /// Starts a function inside the one that is being written. Gives its id, and those of its parameters.
    pub fn open_function(&mut self, result: u32, parameters: &[u32]) -> (u32, Vec<u32>) {
        let signature = self.declare(Op::TypeFunction, None, &[&[result], parameters].concat());
        let (id, block, mut head) = (self.id(), self.id(), Vec::new());
        write(&mut head, Op::Function, &[&[result, id, 0, signature]]);
        let ids: Vec<_> = parameters.iter().map(|_| self.id()).collect();
        for (&ty, &id) in parameters.iter().zip(&ids) {
            write(&mut head, Op::FunctionParameter, &[&[ty, id]]);
        }
        write(&mut head, Op::Label, &[&[block]]);
        self.bodies.push(Body { head, code: Vec::new(), block });
        (id, ids)
    }

    pub fn close_function(&mut self, result: Option<u32>) {
        self.effect(if result.is_some() { Op::ReturnValue } else { Op::Return }, result.as_slice());
        self.effect(Op::FunctionEnd, &[]);
        let Body { head, code, .. } = self.bodies.pop().unwrap_or_default();
        self.functions.extend(head.into_iter().chain(code));
    }

    /// An instruction with no typed result.
    pub fn effect(&mut self, op: Op, operands: &[u32]) {
        if let Some(body) = self.bodies.last_mut() {
            write(&mut body.code, op, &[operands]);
        }
    }

    pub fn label(&mut self, id: u32) {
        self.effect(Op::Label, &[id]);
        self.bodies.last_mut().into_iter().for_each(|body| body.block = id);
    }

    /// The label of the block that is being written.
    pub fn block(&self) -> u32 {
        self.bodies.last().map_or(0, |body| body.block)
    }

    /// [`Assembler::emit`], for a result type that is given by its id.
    pub fn raw(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.effect(op, &[&[ty, id], operands].concat());
        id
    }

    pub fn emit(&mut self, op: Op, ty: impl Into<Ty>, operands: &[u32]) -> Value {
        let ty = ty.into();
        let type_id = self.ty(&ty);
        Value { id: self.raw(op, type_id, operands), ty }
    }

    pub fn compute(&mut self, opcode: Opcode, ty: Ty, operands: &[u32]) -> Value {
        match opcode {
            Opcode::Core(op) => self.emit(op, ty, operands),
            Opcode::Glsl(op) => {
                let set = self.glsl.unwrap_or_else(|| self.id());
                self.glsl = Some(set);
                self.emit(Op::ExtInst, ty, &[&[set, op as u32], operands].concat())
            }
        }
    }

    pub fn extract(&mut self, whole: &Value, index: u32) -> Value {
        self.emit(Op::CompositeExtract, whole.ty.part(index), &[whole.id, index])
    }

    pub fn load(&mut self, from: &Pointer) -> Value {
        self.emit(Op::Load, from.ty.clone(), &[from.id])
    }

    pub fn store(&mut self, to: &Pointer, value: &Value) {
        self.effect(Op::Store, &[to.id, value.id]);
    }

    /// An access chain from the pointer `base` to a part of type `ty`.
    pub fn chain(
        &mut self,
        (base, class): (u32, StorageClass),
        ty: Ty,
        indices: &[u32],
    ) -> Pointer {
        let pointee = self.ty(&ty);
        let pointer = self.pointer_type(class, pointee);
        Pointer { id: self.raw(Op::AccessChain, pointer, &[&[base], indices].concat()), ty, class }
    }

    /// The module, with one entry point.
    pub fn finish(
        self,
        (model, main, name): (ExecutionModel, u32, &str),
        modes: &[(ExecutionMode, Vec<u32>)],
    ) -> Vec<u32> {
        let (major, minor) = self.version.numbers();
        let version = u32::from_be_bytes([0, major, minor, 0]);
        let mut words = vec![spirv::MAGIC_NUMBER, version, 0, self.last_id + 1, 0];
        self.capabilities.iter().for_each(|&it| write(&mut words, Op::Capability, &[&[it as u32]]));
        if let Some(id) = self.glsl {
            write(&mut words, Op::ExtInstImport, &[&[id], &string("GLSL.std.450")]);
        }
        let memory = [spirv::AddressingModel::Logical as u32, spirv::MemoryModel::GLSL450 as u32];
        write(&mut words, Op::MemoryModel, &[&memory]);
        write(&mut words, Op::EntryPoint, &[&[model as u32, main], &string(name), &self.interface]);
        for (mode, values) in modes {
            write(&mut words, Op::ExecutionMode, &[&[main, *mode as u32], values]);
        }
        [words, self.names, self.annotations, self.globals, self.functions].concat()
    }
}
