//! A store into a part of a new variable, and a load from there.
//!
//! Nothing else names the variable, and the parts off the path may stay undefined: they are moved
//! at most, and never looked at.

use super::{
    parts::{Index, MAX_PATH},
    rewrite::{Detour, Outlet, Rewrite, Start},
};
use crate::transform::{
    declare::variable_of,
    memory::{interface::may_have_effects, place::MAX_LEAVES},
    prelude::*,
};

/// The most scalars in a new variable.
pub const MAX_VARIABLE_LEAVES: u32 = 4096;

/// The storage classes that each invocation has to itself.
pub const OWN_CLASSES: &[StorageClass] = &[StorageClass::Function, StorageClass::Private];

/// A variable that may be declared for the code of one function.
#[derive(Clone, Copy)]
pub struct Host {
    pub pointee: Id,
    pub class: StorageClass,
    pointer: Id,
    initializer: u32,
    function: FuncRef,
}

impl Host {
    pub fn check<'m>(
        cx: Context<'m>,
        (pointer, initializer): (u32, u32),
        classes: &[StorageClass],
        point: Inst<'m>,
    ) -> Result<Self, Refusal> {
        let pointer = cx.ty(pointer)?;
        let class = pointer.storage_class().filter(|class| classes.contains(class));
        let (class, pointee) =
            class.zip(pointer.pointee()).or_refuse("the storage class is wrong")?;
        variable_of(cx, pointer.id().get(), class, initializer)?;
        require(pointee.leaves() <= MAX_VARIABLE_LEAVES, "the variable is too large")?;
        let function = point.function().or_refuse("the place is outside any function")?;
        if class != StorageClass::Function {
            may_leave_function(cx, function)?;
        }
        let (pointer, function) = (pointer.id(), function.handle());
        Ok(Host { pointee: pointee.id(), class, pointer, initializer, function })
    }

    pub fn declare(self, id: u32, edit: &mut Edit<'_>) {
        edit.add_variable((self.pointer, id), self.class, self.initializer, Some(self.function));
    }

    /// The type of a pointer to a part.
    pub fn pointer_to(self, part: Type<'_>) -> Result<Type<'_>, Refusal> {
        part.def().module().pointer_type(self.class, part).or_refuse("a pointer type is missing")
    }
}

/// Refuses a function whose data cannot be kept in a global variable.
pub fn may_leave_function<'m>(cx: Context<'m>, function: Function<'m>) -> Result<(), Refusal> {
    // Once a livesafe function is inlined, a new call of it may come between the copied store and load.
    require(!cx.facts.is_livesafe(function), "a later call could overwrite the variable")?;
    may_have_effects(cx, function)
}

/// The element of a shared array that belongs to the invocation.
#[derive(Clone, Copy)]
pub struct OwnElement<'m> {
    /// How many indices come before its own.
    pub depth: usize,
    pub invocations: u32,
    /// The variable that holds its index, and that index's type.
    pub index: (Id, Type<'m>),
}

/// A route that is ready to go in.
pub struct Routing {
    pub host: Host,
    variable: u32,
    rewrite: Rewrite,
}

impl Routing {
    pub fn apply(self, edit: &mut Edit<'_>) {
        self.host.declare(self.variable, edit);
        self.rewrite.apply(edit);
    }
}

/// The indices from a variable to the part, and the type at each depth.
struct Trail<'m> {
    host: Host,
    variable: Id,
    indices: Vec<Index>,
    types: Vec<Type<'m>>,
    /// Above this depth, other invocations have parts too.
    own_depth: usize,
}

impl<'m> Trail<'m> {
    /// Writes access chains. Gives the last pointer, its pointee, and the rest of the path.
    fn follow(
        &self,
        chains: &[u32],
        code: &mut Expansion<'_>,
    ) -> Result<(Id, Type<'m>, Vec<u32>), Refusal> {
        require(chains.len() <= MAX_PATH, "there are too many chains")?;
        let (mut pointer, mut depth) = (self.variable, 0usize);
        for &length in chains {
            let indices = self.indices[depth..].get(..length as usize);
            let indices = indices.or_refuse("the chains are longer than the path")?;
            depth += indices.len();
            let chain =
                Instruction::value(Op::AccessChain, self.host.pointer_to(self.types[depth])?, 0);
            pointer = code.push(chain.ids([pointer]).ids(indices.iter().map(|index| index.id)));
        }
        require(depth >= self.own_depth, "it would touch the parts of other invocations")?;
        require(self.types[depth].leaves() <= MAX_LEAVES, "it would move too much at once")?;
        let rest: Option<_> = self.indices[depth..].iter().map(|index| index.literal).collect();
        Ok((pointer, self.types[depth], rest.or_refuse("a computed index needs a chain")?))
    }
}

impl MemoryRoute {
    pub(super) fn all_fresh_ids(&self) -> Vec<u32> {
        [&[self.variable_fresh_id], &self.fresh_ids[..]].concat()
    }

    pub(super) fn complete<'m>(
        &mut self,
        cx: Context<'m>,
        own: Option<OwnElement<'m>>,
        fresh: &mut dyn FnMut() -> u32,
    ) {
        self.fresh_ids =
            Rewrite::ids(&self.fresh_ids, fresh, |code| Ok(self.write(cx, own, code)?.1));
    }

    /// With `own` the variable is in Workgroup memory, and without it in one of [`OWN_CLASSES`].
    pub(super) fn check<'m>(
        &self,
        cx: Context<'m>,
        own: Option<OwnElement<'m>>,
    ) -> Result<Routing, Refusal> {
        let mut code = Expansion::new(&self.fresh_ids);
        let (host, outlet) = self.write(cx, own, &mut code)?;
        Ok(Routing { host, variable: self.variable_fresh_id, rewrite: Rewrite::new(outlet, code)? })
    }

    fn write<'m>(
        &self,
        cx: Context<'m>,
        own: Option<OwnElement<'m>>,
        code: &mut Expansion<'_>,
    ) -> Result<(Host, Outlet<'m>), Refusal> {
        let detour = Detour::at(cx, self.operand)?;
        let classes = if own.is_some() { &[StorageClass::Workgroup] } else { OWN_CLASSES };
        let host =
            Host::check(cx, (self.pointer_type_id, self.initializer_id), classes, detour.point)?;
        let trail = self.trail(cx, (host, detour), own, code)?;

        let (pointer, ty, rest) = trail.follow(&self.store_chains, code)?;
        let mut stored = detour.value.id();
        if !rest.is_empty() {
            let old = code.emit(Op::Load, ty, &[pointer]);
            stored = code.insert_at(ty, stored, old, &rest);
        }
        code.store(pointer, stored);
        let (pointer, ty, rest) = trail.follow(&self.load_chains, code)?;
        let loaded = code.emit(Op::Load, ty, &[pointer]);
        Ok((host, Outlet::Through(detour, code.extract_at(detour.value.ty, loaded, &rest))))
    }

    fn trail<'m>(
        &self,
        cx: Context<'m>,
        (host, detour): (Host, Detour<'m>),
        own: Option<OwnElement<'m>>,
        code: &mut Expansion<'_>,
    ) -> Result<Trail<'m>, Refusal> {
        require(self.path.len() <= MAX_PATH, "the path is too long")?;
        let mut ty = cx.ty(host.pointee)?;
        let (mut indices, mut types, mut subscripts) = (Vec::new(), vec![ty], self.path.iter());
        loop {
            let index;
            if let Some(own) = own.filter(|own| own.depth == indices.len()) {
                // Two invocations may not write one vector, even in different lanes.
                let part = ty.part(own.invocations - 1).filter(|_| ty.def().op() == Op::TypeArray);
                ty = part.or_refuse("there is no array with an element for each invocation")?;
                index =
                    Index { id: code.emit(Op::Load, own.index.1, &[own.index.0]), literal: None };
            } else if let Some(subscript) = subscripts.next() {
                (index, ty) = subscript.write(cx, (ty, detour.point), code)?;
            } else {
                break;
            }
            indices.push(index);
            types.push(ty);
        }
        require(ty == detour.value.ty, "the part has another type than the value")?;
        let own_depth = own.map_or(0, |own| own.depth.saturating_add(1));
        Ok(Trail { host, variable: self.variable_fresh_id.into(), indices, types, own_depth })
    }
}

impl Proposer<'_> {
    /// Function or Private, for a variable that code at `point` uses.
    pub(super) fn any_own_class(&self, point: InstRef) -> StorageClass {
        let function = self.cx().module.inst(point).function();
        match self.chance(50) && function.is_some_and(|f| may_leave_function(self.cx(), f).is_ok())
        {
            true => StorageClass::Private,
            false => StorageClass::Function,
        }
    }

    /// A route along `path` in a new variable of type `whole`. The invocation's own index takes the
    /// place of the one at `own_depth`.
    pub(super) fn memory_route(
        &mut self,
        start: Start,
        (class, whole): (StorageClass, Id),
        path: &[u32],
        own_depth: Option<usize>,
    ) -> Result<MemoryRoute, Refusal> {
        let mut route = MemoryRoute { operand: start.operand, ..MemoryRoute::default() };
        // The chains reach at least as deep as `least`.
        let (mut types, mut least) = (vec![whole], 0);
        for (depth, &index) in path.iter().enumerate() {
            let ty = self.cx().ty(types[depth])?;
            types.push(ty.part(index).or_refuse("the indices select no part")?.id());
            let mut needs_chain = ty.leaves() > MAX_LEAVES || own_depth == Some(depth);
            if own_depth != Some(depth) {
                let subscript =
                    self.subscript(index, !ty.is_struct() && self.chance(45), start.point)?;
                needs_chain |= subscript.source_id != 0;
                route.path.push(subscript);
            }
            least = if needs_chain { depth as u32 + 1 } else { least };
        }
        route.store_chains = self.chains(class, &types, least)?;
        route.load_chains = self.chains(class, &types, least)?;
        if class != StorageClass::Workgroup && self.chance(40) {
            route.initializer_id = self.constant_or_null(whole)?.get();
        }
        route.pointer_type_id = self.pointer_type(class, whole)?.get();
        Ok(MemoryRoute { variable_fresh_id: self.fresh(), ..route })
    }

    /// The lengths of chains that go through `types`, at least to the one at `least`.
    fn chains(
        &mut self,
        class: StorageClass,
        types: &[Id],
        least: u32,
    ) -> Result<Vec<u32>, Refusal> {
        let deepest = types.len() as u32 - 1;
        let end = if self.chance(55) { deepest } else { self.between(least, deepest) };
        let (mut depth, mut chains) = (0, Vec::new());
        while depth < end {
            let length = if self.chance(50) { end - depth } else { self.between(1, end - depth) };
            depth += length;
            self.pointer_type(class, types[depth as usize])?;
            chains.push(length);
        }
        Ok(chains)
    }
}
