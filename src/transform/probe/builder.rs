//! The frame of a probe: its resources, the guard that lets one invocation store, and its results.

use super::{
    assembler::{Assembler, Pointer, Value},
    types::{BOOL, Class, FLOAT, Member, Shape, UINT},
};
use crate::{
    interp::{PROBE_SET, PROBE_WORDS},
    ir::Version,
    transform::{Choices, Features},
};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use std::ops::{Deref, DerefMut, Range};

/// The most bytes that a buffer of a probe has.
pub const BUFFER_BYTES: u32 = 4 * PROBE_WORDS.len() as u32;

/// What a probe is made for, and what it may use. Each probe leaves out most of what only some
/// compilers take, so that the others still see it.
#[derive(Clone)]
pub struct Setting {
    pub version: Version,
    pub model: ExecutionModel,
    /// Its name, if it is to be an entry point of its own.
    pub own_name: Option<String>,
    /// How many invocations a workgroup is sure to have along x.
    pub width: u32,
    pub features: Features,
    /// The widths that its integers and its floats have besides 32.
    pub int_width: u32,
    pub float_width: u32,
    /// Whether it takes the forms that few front ends write, such as operands of the other signedness.
    pub is_unusual: bool,
    pub has_names: bool,
    /// The bindings, SpecIds and locations that are still free.
    pub bindings: Range<u32>,
    pub spec_ids: Range<u32>,
    pub inputs: Range<u32>,
    pub outputs: Range<u32>,
    pub may_push: bool,
    /// The type of the value that the host hands over, if it does.
    pub live: Option<Shape>,
}

/// Writes one part of a probe. It gives up if the setting has no room for it.
pub type Write = fn(&mut Builder) -> Option<()>;

#[derive(Clone, Copy)]
pub struct Part {
    pub write: Write,
    /// Whether every invocation must run it.
    pub is_convergent: bool,
    /// Decides its choices, so that it comes out alike when it is alone and when it is not.
    pub seed: u64,
}

/// The buffer that takes the results. It is declared last, when its members are known.
struct Results {
    variable: u32,
    members: Vec<Member>,
    end: u32,
}

pub struct Builder {
    assembler: Assembler,
    pub setting: Setting,
    pub choose: Choices,
    results: Option<Results>,
    /// The results of convergent parts, until the guard opens.
    waiting: Option<Vec<Value>>,
    builtins: FxHashMap<BuiltIn, Pointer>,
    /// The uniform buffer whose words no compiler can know.
    pub(super) unknown: Option<u32>,
    /// The variable that the host stores its value to. It is the probe's first.
    pub(super) receiver: Option<Pointer>,
    pub(super) modes: Vec<(ExecutionMode, Vec<u32>)>,
}

impl Deref for Builder {
    type Target = Assembler;

    fn deref(&self) -> &Assembler {
        &self.assembler
    }
}

impl DerefMut for Builder {
    fn deref_mut(&mut self) -> &mut Assembler {
        &mut self.assembler
    }
}

/// The words of a probe with these parts.
pub fn build(setting: &Setting, parts: &[Part]) -> Option<Vec<u32>> {
    let mut b = Builder {
        assembler: Assembler::new(setting.version),
        setting: setting.clone(),
        choose: Choices::new(0),
        results: None,
        waiting: Some(Vec::new()),
        builtins: FxHashMap::default(),
        unknown: None,
        receiver: None,
        modes: Vec::new(),
    };
    let write = |b: &mut Builder, is_convergent| {
        parts.iter().filter(|part| part.is_convergent == is_convergent).try_for_each(|part| {
            b.choose = Choices::new(part.seed);
            (part.write)(b)
        })
    };
    if let Some(shape) = setting.live {
        let example = b.number(shape, 1.0);
        b.receiver = Some(b.variable(StorageClass::Private, &example.ty, Some(example.id)));
    }
    let void = b.declare(Op::TypeVoid, None, &[]);
    let (main, _) = b.open_function(void, &[]);
    b.set_up_stage();
    write(&mut b, true)?;
    let merge = b.open_guard();
    b.waiting.take()?.iter().try_for_each(|value| b.observe(value))?;
    write(&mut b, false)?;
    if let Some(merge) = merge {
        b.effect(Op::Branch, &[merge]);
        b.label(merge);
    }
    b.close_function(None);
    if let Some(Results { variable, members, .. }) = b.results.take() {
        b.buffer_at(variable, &members, Memory::Storage)?;
    }
    let name = setting.own_name.as_deref().unwrap_or("probe");
    Some(b.assembler.finish((setting.model, main, name), &b.modes))
}

/// The kinds of buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Uniform,
    Push,
    Storage,
    ReadOnly,
}

impl Builder {
    pub fn is(&self, model: ExecutionModel) -> bool {
        self.setting.model == model
    }

    /// True this often in a hundred, but only in a probe that takes unusual forms.
    pub fn unusually(&self, percent: usize) -> bool {
        self.choose.chance(percent) && self.setting.is_unusual
    }

    pub fn bind(&mut self, variable: u32) -> Option<()> {
        let binding = self.setting.bindings.next()?;
        self.decorate(variable, Decoration::DescriptorSet, &[PROBE_SET]);
        self.decorate(variable, Decoration::Binding, &[binding]);
        self.maybe_name(variable, None);
        Some(())
    }

    pub fn class_of(&self, memory: Memory) -> StorageClass {
        match memory {
            Memory::Push => StorageClass::PushConstant,
            Memory::Storage | Memory::ReadOnly if self.version >= Version::V1_3 => {
                StorageClass::StorageBuffer
            }
            _ => StorageClass::Uniform,
        }
    }

    /// Declares and binds a variable with a given id. It holds one `ty`, or now and then an array of
    /// them. Gives a pointer to one `ty`.
    pub fn resource_at(&mut self, variable: u32, class: StorageClass, ty: u32) -> Option<u32> {
        self.bind(variable)?;
        if !self.unusually(20) {
            self.variable_at(variable, class, ty, None);
            return Some(variable);
        }
        let (length, index) = (self.uint(3), self.choose.between(0, 2));
        let (array, index) = (self.global(Op::TypeArray, None, &[ty, length]), self.uint(index));
        self.variable_at(variable, class, array, None);
        let pointer = self.pointer_type(class, ty);
        Some(self.raw(Op::AccessChain, pointer, &[variable, index]))
    }

    /// The type of a buffer. It is a type of its own, and no value's.
    pub fn block_type(&mut self, members: &[Member], memory: Memory) -> u32 {
        let block = self.struct_type(members);
        let is_old = self.class_of(memory) == StorageClass::Uniform && memory != Memory::Uniform;
        self.decorate(block, if is_old { Decoration::BufferBlock } else { Decoration::Block }, &[]);
        for nth in 0..members.len() as u32 {
            self.maybe_name(block, Some(nth));
            if memory == Memory::ReadOnly {
                self.decorate_member((block, nth), Decoration::NonWritable, &[]);
            }
        }
        block
    }

    /// Declares one buffer whose id has been drawn.
    pub fn buffer_at(&mut self, variable: u32, members: &[Member], memory: Memory) -> Option<()> {
        let (block, class) = (self.block_type(members, memory), self.class_of(memory));
        self.variable_at(variable, class, block, None);
        match memory {
            Memory::Push => std::mem::take(&mut self.setting.may_push).then_some(()),
            _ => self.bind(variable),
        }
    }

    /// Loads a built-in input. It keeps the type that it is first asked for with.
    pub fn builtin(&mut self, builtin: BuiltIn, shape: Shape) -> Value {
        let variable = self.builtins.get(&builtin).cloned().unwrap_or_else(|| {
            let variable = self.variable(StorageClass::Input, &shape.into(), None);
            self.decorate(variable.id, Decoration::BuiltIn, &[builtin as u32]);
            if shape.is_int() && self.is(ExecutionModel::Fragment) {
                self.decorate(variable.id, Decoration::Flat, &[]);
            }
            self.builtins.insert(builtin, variable.clone());
            variable
        });
        self.load(&variable)
    }

    /// Starts a selection that only the first invocation or pixel enters, and gives its merge block. A
    /// vertex has outputs of its own, and needs none.
    fn open_guard(&mut self) -> Option<u32> {
        let is_first = match self.setting.model {
            ExecutionModel::GLCompute => {
                let id = self.builtin(BuiltIn::GlobalInvocationId, UINT.times(3));
                let [x, y, z] = [0, 1, 2].map(|lane| self.extract(&id, lane).id);
                let (xy, zero) = (self.emit(Op::BitwiseOr, UINT, &[x, y]).id, self.uint(0));
                let all = self.emit(Op::BitwiseOr, UINT, &[xy, z]).id;
                self.emit(Op::IEqual, BOOL, &[all, zero])
            }
            ExecutionModel::Fragment => {
                let at = self.builtin(BuiltIn::FragCoord, FLOAT.times(4));
                let [x, y] = [0, 1].map(|lane| self.extract(&at, lane).id);
                let (sum, limit) =
                    (self.emit(Op::FAdd, FLOAT, &[x, y]).id, self.number(FLOAT, 1.5));
                self.emit(Op::FOrdLessThan, BOOL, &[sum, limit.id])
            }
            _ => return None,
        };
        let (inside, merge) = (self.id(), self.id());
        self.effect(Op::SelectionMerge, &[merge, 0]);
        self.effect(Op::BranchConditional, &[is_first.id, inside, merge]);
        self.label(inside);
        Some(merge)
    }

    /// Makes every scalar of a value a result of the probe.
    pub fn observe(&mut self, value: &Value) -> Option<()> {
        if let Some(waiting) = &mut self.waiting {
            waiting.push(value.clone());
            return Some(());
        }
        let Some(shape) = value.ty.shape() else {
            return (0..value.ty.count()).try_for_each(|index| {
                let part = self.extract(value, index);
                self.observe(&part)
            });
        };
        let value = self.storable(value, shape);
        let is_for_output = self.is(ExecutionModel::Vertex)
            || self.is(ExecutionModel::Fragment) && self.choose.chance(10);
        match is_for_output.then(|| self.output(&value)).flatten() {
            None if !self.is(ExecutionModel::Vertex) => self.store_result(&value),
            stored => stored,
        }
    }

    /// The value in a type that any buffer can hold.
    fn storable(&mut self, value: &Value, shape: Shape) -> Value {
        let widen = match shape.class {
            Class::Bool => {
                let ty = UINT.times(shape.lanes);
                let [yes, no] = [1.0, 0.0].map(|number| self.number(ty, number).id);
                return self.emit(Op::Select, ty, &[value.id, yes, no]);
            }
            _ if shape.width >= 32 => return value.clone(),
            Class::Signed => Op::SConvert,
            Class::Unsigned => Op::UConvert,
            Class::Float => Op::FConvert,
        };
        self.emit(widen, shape.wide(32), &[value.id])
    }

    fn store_result(&mut self, value: &Value) -> Option<()> {
        let shape = value.ty.shape()?;
        let mut results = match self.results.take() {
            Some(results) => results,
            None => Results { variable: self.id(), members: Vec::new(), end: 0 },
        };
        let (offset, nth) =
            (results.end.next_multiple_of(shape.alignment()), results.members.len());
        results.members.push(Member { ty: shape.into(), offset: Some(offset), matrix: None });
        results.end = offset + shape.size();
        let (base, index) =
            ((results.variable, self.class_of(Memory::Storage)), self.uint(nth as u32));
        let member = self.chain(base, shape.into(), &[index]);
        self.store(&member, value);
        (self.results.insert(results).end <= BUFFER_BYTES).then_some(())
    }
}
