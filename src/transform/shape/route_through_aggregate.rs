//! Routes a value through a part of a new Function or Private vector, matrix, array or struct.

use super::memory_route::Routing;
use crate::transform::prelude::*;

impl Transformation for RouteThroughAggregate {
    const ROLE: Role = Role::new(Family::Shape, 9);
    type Site = Routing;

    fn fresh_ids(&self) -> Vec<u32> {
        self.route.iter().flat_map(MemoryRoute::all_fresh_ids).collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        self.route.iter_mut().for_each(|route| route.complete(cx, None, fresh));
    }

    fn check(&self, cx: Context<'_>) -> Result<Routing, Refusal> {
        self.route.as_ref().or_refuse("the route is missing")?.check(cx, None)
    }

    fn apply(&self, routing: Routing, edit: &mut Edit<'_>) {
        routing.apply(edit);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let start = p.find_detour(|detour| {
            let ty = detour.value.ty;
            ty.fits_variable(StorageClass::Function) && (1..=16).contains(&ty.leaves())
        })?;
        let (whole, path) = p.any_nest(start.ty, p.between(1, 3))?;
        let route = p.memory_route(start, (p.any_own_class(start.point), whole), &path, None)?;
        p.apply(Self { route: Some(route) })
    }
}
