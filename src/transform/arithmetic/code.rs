//! New straight-line code on scalars and vectors, with the declarations that it needs.
//!
//! A formula may need a dozen constants that nothing else will use. They are declared along with
//! it, so that it stays one transformation and survives the removal of any earlier one.

use crate::{ir::Section, transform::prelude::*};

const GLSL: &[u8] = b"GLSL.std.450";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bool,
    Int,
    Float,
}

/// A scalar or vector type, which the module need not have yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub class: Class,
    /// 1 for booleans.
    pub width: u32,
    /// False for all but integers.
    pub signed: bool,
    pub lanes: u32,
}

impl Shape {
    pub const BOOL: Shape = Shape { class: Class::Bool, width: 1, signed: false, lanes: 1 };
    pub const WORD: Shape = Shape { class: Class::Int, width: 32, signed: false, lanes: 1 };

    /// Refuses a type that arithmetic cannot take.
    pub fn of(ty: Type<'_>) -> Result<Shape, Refusal> {
        let (class, width, signed) = match ty.scalar().kind() {
            TypeKind::Bool => (Class::Bool, 1, false),
            TypeKind::Int { width, signed } => (Class::Int, width, signed),
            TypeKind::Float { width } => (Class::Float, width, false),
            _ => return Err(Refusal::of(ty, "is no scalar or vector")),
        };
        let fits = ty.is_plain() && ty.lanes() <= 4 && matches!(width, 1 | 8 | 16 | 32 | 64);
        let shape = Shape { class, width, signed, lanes: ty.lanes() };
        fits.then_some(shape).ok_or(Refusal::of(ty, "allows no arithmetic"))
    }

    pub fn with_sign(self, signed: bool) -> Shape {
        Shape { signed: signed && self.class == Class::Int, ..self }
    }

    pub fn with_lanes(self, lanes: u32) -> Shape {
        Shape { lanes, ..self }
    }

    /// What a module must declare to compute with it; none if no module can.
    pub fn capability(self) -> Option<Capability> {
        Some(match (self.class, self.width) {
            (Class::Bool, _) | (_, 32) => Capability::Shader,
            (Class::Int, 8) => Capability::Int8,
            (Class::Int, 16) => Capability::Int16,
            (Class::Int, 64) => Capability::Int64,
            (Class::Float, 16) => Capability::Float16,
            (Class::Float, 64) => Capability::Float64,
            _ => return None,
        })
    }
}

/// The lowest `count` bits, for a count from 1 to 64.
pub fn ones(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

/// A value that new code may use.
#[derive(Clone, Copy, Debug)]
pub struct Typed {
    pub id: Id,
    pub shape: Shape,
}

impl Typed {
    /// Refuses a value that a later step may change at will, or whose decorations a copy would lack.
    pub fn of(value: Value<'_>) -> Result<Typed, Refusal> {
        Ok(Typed { shape: Shape::of(value.ty)?, id: value.fit_for_synonym()?.id() })
    }
}

impl NewIds {
    pub(super) fn all(&self) -> Vec<u32> {
        [&self.code[..], &self.declarations].concat()
    }
}

/// Code under construction. It goes on when its ids run out, so that it can tell how many it needs.
pub struct Code<'m> {
    cx: Context<'m>,
    ids: NewIds,
    lines: Lines,
}

/// Finished code.
#[derive(Default)]
pub struct Lines {
    declarations: Vec<Instruction>,
    pub code: Vec<Instruction>,
}

impl<'m> Code<'m> {
    pub fn new(cx: Context<'m>, ids: &Option<NewIds>) -> Self {
        Code { cx, ids: ids.clone().unwrap_or_default(), lines: Lines::default() }
    }

    /// Past the end of a list, a number that no module has as an id.
    fn next_id(&self, list: &[u32], used: usize) -> Id {
        let stand_in = Id::MAX_BOUND as usize + self.lines.declarations.len();
        list.get(used).copied().unwrap_or(stand_in as u32).into()
    }

    fn declare(&mut self, found: Option<Id>, mut like: Instruction) -> Id {
        let is_like = |other: &&Instruction| {
            (other.op(), other.type_id(), &other.operands)
                == (like.op(), like.type_id(), &like.operands)
        };
        let pending = self.lines.declarations.iter().find(is_like).map(Instruction::id);
        found.or(pending).unwrap_or_else(|| {
            let id = self.next_id(&self.ids.declarations, self.lines.declarations.len());
            like.set_id(id);
            self.lines.declarations.push(like);
            id
        })
    }

    pub fn ty(&mut self, shape: Shape) -> Result<Id, Refusal> {
        let like = match shape {
            Shape { lanes: 2..=4, .. } => {
                let component = self.ty(shape.with_lanes(1))?;
                Instruction::new(Op::TypeVector).ids([component]).literals([shape.lanes])
            }
            Shape { lanes: 0 | 5.., .. } => return Err(Refusal::new("no vector is that long")),
            Shape { class: Class::Bool, .. } => Instruction::new(Op::TypeBool),
            Shape { class: Class::Int, width, signed, .. } => {
                Instruction::new(Op::TypeInt).literals([width, signed.into()])
            }
            Shape { width, .. } => Instruction::new(Op::TypeFloat).literals([width]),
        };
        let is_allowed = |needed| needed == Capability::Shader || self.cx.has_capability(needed);
        require(shape.capability().is_some_and(is_allowed), "the module lacks a capability")?;
        Ok(self.declare(self.cx.type_like(like.clone()).map(Type::id), like))
    }

    /// The constant with these low bits in every lane.
    pub fn constant(&mut self, shape: Shape, bits: u64) -> Result<Typed, Refusal> {
        let (ty, mask) = (self.ty(shape)?, ones(shape.width));
        let of = |op| Instruction::value(op, ty, Id::NONE);
        let like = if shape.lanes > 1 {
            let lane = self.constant(shape.with_lanes(1), bits)?.id;
            of(Op::ConstantComposite).ids((0..shape.lanes).map(|_| lane))
        } else if shape.class == Class::Bool {
            of(if bits & 1 == 1 { Op::ConstantTrue } else { Op::ConstantFalse })
        } else {
            let is_negative = shape.signed && bits & mask > mask / 2;
            let bits = if is_negative { bits | !mask } else { bits & mask };
            let words = [bits as u32, (bits >> 32) as u32].into_iter();
            of(Op::Constant).long_literal(words.take(shape.width.div_ceil(32) as usize))
        };
        let found = self.cx.find_constant(like.clone(), Relevance::Relevant).ok();
        Ok(Typed { id: self.declare(found.map(|constant| constant.id()), like), shape })
    }

    /// Adds an instruction, whose result type and id are set here.
    pub fn push(&mut self, shape: Shape, mut inst: Instruction) -> Result<Typed, Refusal> {
        inst.set_type(self.ty(shape)?);
        let id = self.next_id(&self.ids.code, self.lines.code.len());
        inst.set_id(id);
        self.lines.code.push(inst);
        Ok(Typed { id, shape })
    }

    pub fn emit(&mut self, op: Opcode, shape: Shape, from: &[Typed]) -> Result<Typed, Refusal> {
        let start = match op {
            Opcode::Core(op) => Instruction::new(op),
            Opcode::Glsl(op) => {
                let found = self.cx.import(GLSL).map(|import| import.id());
                let may_import = found.is_some() || !self.cx.is_big_endian();
                require(may_import, "spirv-val would misread the import in a big-endian file")?;
                let set = self.declare(found, Instruction::new(Op::ExtInstImport).string(GLSL));
                Instruction::new(Op::ExtInst).ids([set]).literals([op as u32])
            }
        };
        self.push(shape, start.ids(from.iter().map(|value| value.id)))
    }

    /// The same bits with this signedness. All but integers stay as they are.
    pub fn cast(&mut self, value: Typed, signed: bool) -> Result<Typed, Refusal> {
        match value.shape.with_sign(signed) {
            shape if shape == value.shape => Ok(value),
            shape => self.emit(Opcode::Core(Op::Bitcast), shape, &[value]),
        }
    }

    /// Its ids, and as many more from `fresh` as it lacks.
    pub fn enough_ids(mut self, fresh: &mut dyn FnMut() -> u32) -> Option<NewIds> {
        let lists = [
            (&mut self.ids.code, self.lines.code.len()),
            (&mut self.ids.declarations, self.lines.declarations.len()),
        ];
        for (list, needed) in lists {
            list.resize_with(needed.max(list.len()), &mut *fresh);
        }
        Some(self.ids)
    }

    pub fn finish(self) -> Result<Lines, Refusal> {
        let suffice = self.lines.code.len() <= self.ids.code.len()
            && self.lines.declarations.len() <= self.ids.declarations.len();
        suffice.then_some(self.lines).or_refuse("there are too few fresh ids")
    }
}

impl Lines {
    /// Adds the declarations, and the code just before `point`.
    pub fn insert(self, edit: &mut Edit<'_>, point: InstRef) {
        for declaration in self.declarations {
            match declaration.op() {
                Op::ExtInstImport => edit.append_to(Section::Imports, declaration),
                _ => edit.declare(declaration),
            };
        }
        self.code.into_iter().for_each(|inst| _ = edit.insert_before(point, inst));
    }
}
