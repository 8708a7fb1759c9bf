//! The conditions on new code that goes through a pointer.

use super::{interface, pointer::*};
use crate::transform::prelude::*;
use StorageClass::*;
use spirv::ExecutionModel;

/// A pointer that new code may name just before some instruction. Conditions chain:
/// `Place::at(cx, id, point)?.readable()?.in_bounds()?`.
#[derive(Clone, Copy)]
pub struct Place<'m> {
    cx: Context<'m>,
    function: crate::ir::Function<'m>,
    pub pointer: Inst<'m>,
    pub pointee: Type<'m>,
    pub class: StorageClass,
    pub point: Inst<'m>,
}

impl<'m> Place<'m> {
    pub fn at(cx: Context<'m>, id: impl Into<Id>, point: Inst<'m>) -> Result<Self, Refusal> {
        let (value, pointee) = cx.value(id)?.pointer()?;
        let pointer = value.available_at(point)?.def;
        let class = value.ty.storage_class().or_refuse("the storage class is unknown")?;
        let function = point.function().or_refuse("the place is outside any function")?;
        if pointer.function().is_none() {
            interface::may_use(cx, pointer, class, function)?;
        }
        if class != Function || pointer.root_pointer().op() != Op::Variable {
            interface::may_have_effects(cx, function)?;
        }
        let place = Place { cx, function, pointer, pointee, class, point };
        place
            .strictly(|| !is_decorated(pointer, Decoration::NonUniform), "is not uniform")?
            .strictly(
                || class != Workgroup || !cx.facts.is_livesafe(function),
                "is not for livesafe code",
            )
    }

    fn such_that(self, holds: bool, otherwise: &'static str) -> Result<Self, Refusal> {
        holds.then_some(self).ok_or(Refusal::of(self.pointer, otherwise))
    }

    fn strictly(
        self,
        sound: impl FnOnce() -> bool,
        otherwise: &'static str,
    ) -> Result<Self, Refusal> {
        self.such_that(!self.cx.is_strict() || sound(), otherwise)
    }

    /// A condition of strict rules that code which never runs is spared.
    fn if_it_runs(
        self,
        sound: impl FnOnce() -> bool,
        otherwise: &'static str,
    ) -> Result<Self, Refusal> {
        self.strictly(|| self.cx.facts.is_in_dead_block(self.point) || sound(), otherwise)
    }

    fn in_any_stage(self, test: impl Fn(ExecutionModel) -> bool) -> bool {
        self.cx.calls().stages(self.function).into_iter().any(|stage| stage.is_none_or(&test))
    }

    /// One instruction without memory operands may move all of the pointee.
    fn movable(self) -> Result<Self, Refusal> {
        let ty = self.pointee;
        let is_aggregate = ty.is_struct() || ty.def().op() == Op::TypeArray;
        let holds_resources = is_aggregate && ty.holds(Holds::OPAQUE)
            || (ty.holds(Holds::BLOCK)
                && (!ty.is_struct() || matches!(self.class, Input | Output)));
        self.such_that(self.class != PhysicalStorageBuffer, "is physical, and needs an alignment")?
            .such_that(self.class != Image, "points to a texel")?
            .such_that(!ty.holds(Holds::RUNTIME_ARRAY), "points to a runtime array")?
            .such_that(
                !(is_aggregate && ty.holds(Holds::STORAGE_ONLY)),
                "points to an aggregate of storage-only numbers",
            )?
            .strictly(|| !holds_resources, "points to several resources or stage variables")
    }

    /// It may be read, and no other invocation writes it meanwhile.
    pub fn readable(self) -> Result<Self, Refusal> {
        let is_write_only =
            self.class == Output && self.in_any_stage(|s| s == ExecutionModel::MeshEXT);
        self.movable()?
            .such_that(!is_write_only, "is write-only")?
            .strictly(|| !is_decorated(self.pointer, Decoration::NonReadable), "is write-only")?
            .if_it_runs(|| !self.may_race(), "may be written by another invocation")
    }

    fn may_race(self) -> bool {
        use ExecutionModel::*;
        let root = self.pointer.root_pointer();
        let is_shared = match self.class {
            Function | Private | Input | UniformConstant | PushConstant => false,
            Output => self.in_any_stage(|stage| {
                !matches!(stage, Vertex | TessellationEvaluation | Geometry | Fragment)
            }),
            Uniform if root.op() == Op::Variable => self.is_in_buffer_block(),
            Workgroup | StorageBuffer => true,
            _ => return true,
        };
        is_shared && (root.op() != Op::Variable || may_be_written(self.cx, root))
    }

    /// Whether it points into the older form of a storage buffer.
    pub fn is_in_buffer_block(self) -> bool {
        self.pointer.root_pointer().ty().and_then(Type::pointee).is_some_and(Type::is_buffer_block)
    }

    /// It may be written, and no other invocation sees that.
    pub fn writable(self) -> Result<Self, Refusal> {
        let is_writable = match self.class {
            Function | Private | Workgroup | Output | StorageBuffer => true,
            // spirv-fuzz treats a pointer to a part of a BufferBlock as read-only.
            Uniform => self.pointee.is_buffer_block(),
            _ => false,
        };
        let is_marked = self.cx.has_decoration(self.pointer, Decoration::NonWritable);
        self.such_that(
            is_writable && !is_marked && !self.pointee.holds(Holds::OPAQUE),
            "is read-only",
        )?
        .strictly(|| !is_decorated(self.pointer, Decoration::NonWritable), "is read-only")?
        .movable()?
        .if_it_runs(|| matches!(self.class, Function | Private), "is seen by others")
    }

    /// It points inside its variable. A pointer may be formed outside the guard of its accesses.
    pub fn in_bounds(self) -> Result<Self, Refusal> {
        let is_inside = || {
            let unproven = lineage(self.pointer).find(|&link| match link.op() {
                Op::Variable | Op::CopyObject => false,
                // In these classes an argument is a whole variable.
                Op::FunctionParameter => !matches!(self.class, Function | Private),
                op => !(op.is_access_chain() && has_bounded_indices(self.cx, link)),
            });
            unproven.is_none_or(|link| {
                [self.pointer, link].iter().any(|&p| is_accessed_anyway(self.cx, p, self.point))
            })
        };
        self.if_it_runs(is_inside, "may be out of bounds")
    }
}

/// The most scalars that a proposer moves at once. Compilers spell such moves out.
pub const MAX_LEAVES: u32 = 64;

impl Proposer<'_> {
    /// Searches the pointers that new code may name just before `point`.
    pub(super) fn find_place_at<'s, T>(
        &'s self,
        point: Inst<'s>,
        mut accept: impl FnMut(Place<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.find_value(point, |value| accept(Place::at(self.cx(), value, point)?))
    }

    /// [`Proposer::find_place_at`] at a few points. A search of all would be quadratic.
    pub(super) fn find_place<'s, T>(
        &'s self,
        mut accept: impl FnMut(Place<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut points = (0..4).filter_map(|_| self.find_point(Ok).ok());
        let found = points.find_map(|point| self.find_place_at(point, &mut accept).ok());
        found.or_refuse("no pointer fits")
    }

    /// Refuses a pointee that is too large to move at once, or that the compiler cannot move.
    pub(super) fn worth_moving<'s>(&self, place: Place<'s>) -> Result<Place<'s>, Refusal> {
        let holds_atomic = !self.may_use(Features::MIXED_ATOMIC_ACCESS)
            && !place.pointee.is_scalar()
            && accesses(place.pointer.root_pointer()).any(|u| u.user.op().is_atomic());
        place.such_that(place.pointee.leaves() <= MAX_LEAVES && !holds_atomic, "is unwieldy")
    }
}
