//! Routes a value through Workgroup memory. Each invocation keeps to its own element of an array,
//! so there is no race and no need for a barrier.
//!
//! Any entry point may come to call the code, so all must be compute shaders that the array suits.

use super::memory_route::{OwnElement, Routing, may_leave_function};
use crate::{
    ir::{EntryPoint, Section},
    transform::prelude::*,
};
use spirv::{BuiltIn, ExecutionMode, ExecutionModel};

/// The Workgroup memory that every Vulkan device has.
const MAX_BYTES: u64 = 16_384;

pub struct Site {
    routing: Routing,
    index_variable: Id,
    /// The type of that variable, if it is new.
    index_pointer: Option<Id>,
}

impl Transformation for RouteThroughWorkgroup {
    const ROLE: Role = Role::new(Family::Shape, 5);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let route = self.route.iter().flat_map(MemoryRoute::all_fresh_ids);
        route.chain([self.index_variable_fresh_id]).collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        if let (Ok((own, _)), Some(route)) = (self.own_element(cx), &mut self.route) {
            route.complete(cx, Some(own), fresh);
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let route = self.route.as_ref().or_refuse("the route is missing")?;
        require(route.initializer_id == 0, "a Workgroup variable takes no initialiser")?;
        let (own, index_pointer) = self.own_element(cx)?;
        let routing = route.check(cx, Some(own))?;
        has_room_for(cx, cx.ty(routing.host.pointee)?)?;
        Ok(Site { routing, index_variable: own.index.0, index_pointer })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let variable = site.index_variable;
        if let Some(pointer) = site.index_pointer {
            edit.add_variable((pointer, variable), StorageClass::Input, Id::NONE, None);
            let built_in = [Decoration::BuiltIn as u32, BuiltIn::LocalInvocationIndex as u32];
            let decoration = Instruction::new(Op::Decorate).ids([variable]).literals(built_in);
            edit.append_to(Section::Annotations, decoration);
        }
        let lacking =
            edit.entry_points().filter(|entry| entry.interface().all(|id| id != variable));
        for entry in lacking.map(|entry| entry.inst().handle()).collect::<Vec<_>>() {
            edit.push_operand(entry, Operand::Id(variable));
        }
        site.routing.apply(edit);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let invocations = most_invocations(p.cx())?;
        let start = p.find_detour(|detour| {
            let (ty, function) = (detour.value.ty, detour.point.function());
            ty.fits_variable(StorageClass::Workgroup)
                && (1..=16).contains(&ty.leaves())
                && function.is_some_and(|function| may_leave_function(p.cx(), function).is_ok())
        })?;
        let (element, inner) = match p.chance(50) {
            true => p.any_nest(start.ty, p.between(1, 2))?,
            false => (start.ty, Vec::new()),
        };
        let array = p.array_type(element, invocations + p.between(0, 1))?;
        let (whole, outer) = if p.chance(35) { p.any_nest(array, 1).ok() } else { None }
            .unwrap_or((array, Vec::new()));
        has_room_for(p.cx(), p.cx().ty(whole)?)?;
        if index_variable(p.cx())?.is_none() {
            let uint = p.int_type(32, false)?;
            p.pointer_type(StorageClass::Input, uint)?;
        }
        let (own_depth, path) = (outer.len(), [outer, vec![0], inner].concat());
        let route =
            p.memory_route(start, (StorageClass::Workgroup, whole), &path, Some(own_depth))?;
        p.apply(Self {
            route: Some(route),
            own_depth: own_depth as u32,
            index_variable_fresh_id: p.fresh(),
        })
    }
}

impl RouteThroughWorkgroup {
    /// Also gives the type of the index's variable, if that must be declared.
    fn own_element<'m>(&self, cx: Context<'m>) -> Result<(OwnElement<'m>, Option<Id>), Refusal> {
        let (depth, invocations) = (self.own_depth as usize, most_invocations(cx)?);
        let existing = index_variable(cx)?;
        let pointer = match existing {
            Some(variable) => variable.ty(),
            None => (cx.module.int_type(32, false))
                .and_then(|uint| cx.module.pointer_type(StorageClass::Input, uint)),
        };
        let (pointer, ty) =
            pointer.zip(pointer.and_then(Type::pointee)).or_refuse("a pointer type is missing")?;
        let variable = existing.map_or(self.index_variable_fresh_id.into(), Id::from);
        let own = OwnElement { depth, invocations, index: (variable, ty) };
        Ok((own, existing.is_none().then_some(pointer.id())))
    }
}

/// The globals that are a built-in, or have a member that is.
fn built_ins(cx: Context<'_>, wanted: BuiltIn) -> impl Iterator<Item = Inst<'_>> {
    let named = cx.module.section(Section::Annotations).flat_map(|inst| inst.get().operand_ids());
    let mut found: Vec<_> = named
        .filter(|&id| {
            let mut decorations = cx.module.decorations(id).into_iter();
            decorations
                .any(|d| d.decoration() == Some(Decoration::BuiltIn) && d.value() == wanted as u32)
        })
        .collect();
    found.sort_unstable();
    found.dedup();
    found
        .into_iter()
        .filter_map(|id| cx.module.def(id))
        .filter(|def| def.section() == Some(Section::Globals))
}

/// The variable for LocalInvocationIndex. An entry point may have one at most.
fn index_variable(cx: Context<'_>) -> Result<Option<Inst<'_>>, Refusal> {
    let mut all = built_ins(cx, BuiltIn::LocalInvocationIndex);
    let first = all.next();
    let is_simple = all.next().is_none() && first.is_none_or(|first| first.op() == Op::Variable);
    require(is_simple, "LocalInvocationIndex is not one variable").map(|()| first)
}

/// The size of the largest workgroup, which is at least 1.
fn most_invocations(cx: Context<'_>) -> Result<u32, Refusal> {
    let explicit = cx.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR);
    require(!explicit, "Workgroup variables must be blocks here")?;
    let constants = |inst: Inst<'_>, first: usize| -> Option<Vec<u32>> {
        (first..first + 3).map(|slot| inst.def_at(slot)?.constant_u32()).collect()
    };
    let of_mode = |entry: EntryPoint<'_>| match entry.mode(ExecutionMode::LocalSize) {
        Some(mode) => Some(Some(mode.words_from(2).collect())),
        None => entry.mode(ExecutionMode::LocalSizeId).map(|mode| constants(mode, 2)),
    };
    let is_compute = cx.entry_points().all(|e| e.model() == Some(ExecutionModel::GLCompute));
    require(is_compute, "a stage has no Workgroup memory")?;
    let overrides = built_ins(cx, BuiltIn::WorkgroupSize).map(|size| constants(size, 0));
    let count = |sides: Option<Vec<u32>>| sides?.into_iter().try_fold(1, u32::checked_mul);
    let counts: Option<Vec<_>> =
        overrides.chain(cx.entry_points().filter_map(of_mode)).map(count).collect();
    let most = counts.and_then(|counts| counts.into_iter().max());
    most.filter(|&most| (1..=MAX_BYTES).contains(&most.into()))
        .or_refuse("a workgroup's size is unknown")
}

fn has_room_for<'m>(cx: Context<'m>, new: Type<'m>) -> Result<(), Refusal> {
    let is_shared =
        |v: &Inst<'_>| v.op() == Op::Variable && v.word(0) == StorageClass::Workgroup as u32;
    let others = cx.module.globals().filter(is_shared).filter_map(|v| v.ty()?.pointee());
    // A device may order the variables as it likes, so each may need padding.
    let room = |ty: Type<'_>| {
        let is_known = ty.is_plain() && ty.depth() <= 32 && u64::from(ty.leaves()) <= MAX_BYTES;
        is_known.then(|| layout(ty)).map(|(size, alignment)| size + alignment)
    };
    let total: Option<u64> = others.chain([new]).map(room).sum();
    require(total.is_some_and(|total| total <= MAX_BYTES), "Workgroup memory could run out")
}

/// The size and alignment under the storage buffer layout, by which Vulkan counts Workgroup memory.
fn layout(ty: Type<'_>) -> (u64, u64) {
    let count = u64::from(ty.part_count().unwrap_or(1));
    match ty.element() {
        _ if ty.leaves() == 0 => (0, 1),
        _ if ty.is_struct() => {
            let (end, alignment) =
                ty.parts().map(layout).fold((0u64, 1), |(end, most), (size, own)| {
                    (end.next_multiple_of(own) + size, own.max(most))
                });
            (end.next_multiple_of(alignment), alignment)
        }
        Some(element) => {
            let (size, alignment) = layout(element);
            match ty.is_vector() {
                true => (size * count, size * count.next_power_of_two()),
                false => (size.next_multiple_of(alignment) * count, alignment),
            }
        }
        None => {
            let size = u64::from(ty.width().unwrap_or(32).div_ceil(8)).max(1);
            (size, size)
        }
    }
}
