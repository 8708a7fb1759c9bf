//! Routes a value through a variable whose type looks like one that the module has, but has no
//! decorations. A compiler that merges types by their shape confuses the two.

use super::memory_route::{MAX_VARIABLE_LEAVES, Routing};
use crate::transform::{memory::place::MAX_LEAVES, prelude::*};

/// Keeps the walks over a type short.
const MAX_DEPTH: u32 = 8;

impl Transformation for RouteThroughTwin {
    const ROLE: Role = Role::new(Family::Shape, 6);
    type Site = Routing;

    fn fresh_ids(&self) -> Vec<u32> {
        self.route.iter().flat_map(MemoryRoute::all_fresh_ids).collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        self.route.iter_mut().for_each(|route| route.complete(cx, None, fresh));
    }

    fn check(&self, cx: Context<'_>) -> Result<Routing, Refusal> {
        let routing = self.route.as_ref().or_refuse("the route is missing")?.check(cx, None)?;
        let (original, twin) =
            (may_have_twin(cx.ty(self.original_type_id)?)?, routing.host.pointee);
        let is_twin = original.id() != twin && is_bare_copy(cx.ty(twin)?, original);
        is_twin.then_some(routing).ok_or(Refusal::of(twin, "is no undecorated twin"))
    }

    fn apply(&self, routing: Routing, edit: &mut Edit<'_>) {
        routing.apply(edit);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        // Types with a layout are those that a compiler knows more about than their shape.
        let search = |wanted: Holds| {
            p.find_type(|ty| {
                require(wanted.is_empty() || ty.holds(wanted), "it is for another round")?;
                Ok(may_have_twin(ty)?.id())
            })
        };
        let wanted = p.one_of([Holds::BLOCK, Holds::BLOCK, Holds::LAYOUT, Holds::empty()]);
        let original = search(wanted).or_else(|_| search(Holds::empty()))?;
        let twin = declare_twin(p, original, true)?;

        let whole = p.cx().ty(twin)?;
        let (start, path) = p.find(0..4, |_| {
            let path = p.path_into(whole);
            let part = whole.walk(&path).filter(|part| part.leaves() <= MAX_LEAVES).map(Type::id);
            Ok((p.find_detour(|detour| Some(detour.value.ty.id()) == part)?, path))
        })?;
        let route = p.memory_route(start, (p.any_own_class(start.point), twin), &path, None)?;
        p.apply(Self { route: Some(route), original_type_id: original.get() })
    }
}

fn is_aggregate(ty: Type<'_>) -> bool {
    ty.is_struct() || ty.def().op() == Op::TypeArray
}

fn may_have_twin(ty: Type<'_>) -> Result<Type<'_>, Refusal> {
    let is_data = !ty.holds(!(Holds::BOOL | Holds::FLOAT | Holds::LAYOUT | Holds::BLOCK));
    let is_small = (1..=MAX_VARIABLE_LEAVES).contains(&ty.leaves()) && ty.depth() <= MAX_DEPTH;
    (is_aggregate(ty) && is_data && is_small)
        .then_some(ty)
        .ok_or(Refusal::of(ty, "can have no twin"))
}

/// The members of a struct, or the element of an array once.
fn inner_types(ty: Type<'_>) -> impl Iterator<Item = Type<'_>> {
    ty.parts().take(if ty.is_struct() { usize::MAX } else { 1 })
}

/// Parts without scalars are refused, so that the number of scalars bounds the work.
fn is_bare_copy(copy: Type<'_>, original: Type<'_>) -> bool {
    let outline = |ty: Type<'_>| (ty.def().op(), ty.part_count());
    match is_aggregate(original) {
        false => copy.id() == original.id(),
        true => {
            original.leaves() > 0
                && outline(copy) == outline(original)
                && copy.def().module().decorations(copy).is_empty()
                && inner_types(copy).zip(inner_types(original)).all(|(a, b)| is_bare_copy(a, b))
        }
    }
}

/// A type that [`is_bare_copy`], and that is another than the original if it `must_differ`.
fn declare_twin(p: &mut Proposer<'_>, original: Id, must_differ: bool) -> Result<Id, Refusal> {
    let ty = p.cx().ty(original)?;
    if !is_aggregate(ty) {
        return Ok(original);
    }
    let (is_struct, length) = (ty.is_struct(), may_have_twin(ty)?.part_count().unwrap_or(1));
    let inner: Vec<_> = inner_types(ty).map(Type::id).collect();
    let inner = inner.into_iter().map(|part| declare_twin(p, part, false));
    let inner = inner.collect::<Result<Vec<_>, _>>()?;
    let twin = if is_struct { p.struct_type(&inner)? } else { p.array_type(inner[0], length)? };
    if twin != original || !must_differ {
        Ok(twin)
    } else if is_struct {
        p.define(|fresh_id| AddTypeStruct { fresh_id, member_type_id: words(inner) })
    } else {
        let (element_type_id, size_id) = (inner[0].get(), p.int32(length, false)?.get());
        p.define(|fresh_id| AddTypeArray { fresh_id, element_type_id, size_id })
    }
}
